import pytest

from medgloss.linking.ngrams import build_ngrams
from medgloss.readers.terminologies.options import TerminologyOptions
from medgloss.readers.terminologies.read import read_terminologies
from medgloss.terminology.build import build_index
from medgloss.terminology.terminology import Terminology

TABLE = """\
concept_id,name,synonyms,semantic_type,xrefs
gout,gout,,Disease,OMIM:1
hf,heart failure,HF,Disease,
ahf,acute heart failure,,Disease,
sad,seasonal affective disorder,SAD,Disease,
graves,Graves' disease,,Disease,
addison,Addison disease,,Disease,
meniere,Ménière disease,,Disease,
thal,alpha-thalassemia,,Disease,
nhl,non-Hodgkin lymphoma,,Disease,
metastasis,metastasis,,Disease,
anemia,anemia,,Disease,
colon,"Neoplasms, Colonic",,Disease,
hepa,hepatitis A,,Disease,
hep,hepatitis,,Disease,
hypok,hypokalemic paralysis,,Disease,
thrombo,thrombocytopenia,,Disease,
ms,multiple sclerosis,MS,Disease,
stenosis,mitral stenosis,MS,Disease,
cold,common cold,cold,Disease,
chill,cold sensation,cold,Finding,
pain,pain,,Finding,
disease,disease,,Disease,
gastritis,胃炎,,Disease,
chronic,慢性胃炎,,Disease,
il2,interleukin 2,IL-2,Drug,
lithium,lithium,,Drug,
"""


@pytest.fixture(scope="session")
def make_terminology(tmp_path_factory):
    def make(table, name="terms"):
        folder = tmp_path_factory.mktemp(name)
        (folder / "terms.csv").write_text(table, encoding="utf-8")
        for part in ("index", "ngrams"):
            (folder / part).mkdir()
        (release,) = read_terminologies(
            [folder / "terms.csv"], TerminologyOptions(), folder / "tables", folder
        )
        build_index(release.folder, folder / "index")
        terminology = Terminology(name, release.folder, folder / "index", folder / "ngrams")
        build_ngrams(release.folder, terminology.index, folder / "ngrams")
        return terminology

    return make


@pytest.fixture(scope="session")
def terminology(make_terminology):
    return make_terminology(TABLE)
