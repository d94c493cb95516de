import csv

import pytest

import medgloss
from medgloss.flows.annotate import run

TERMS = """\
concept_id,name,synonyms,semantic_type,parents,xrefs
DM,Diabetes Mellitus,diabetes,Disease,,
DM1,"Diabetes Mellitus, Type 1",type 1 diabetes,Disease,DM,ICD10:E10
DM2,"Diabetes Mellitus, Type 2",type 2 diabetes,Disease,DM,ICD10:E11
DMG,"Diabetes, Gestational",gestational diabetes,Disease,DM,
DI,Diabetes Insipidus,,Disease,,
CRC,Colorectal Neoplasms,,Disease,,
CC,Colonic Neoplasms,colon cancer,Disease,CRC,
HF,Heart Failure,,Disease,,
HT,Hypertension,,Disease,,
MS1,Multiple Sclerosis,MS,Disease,,
MS2,Mitral Stenosis,MS,Disease,,
PEN,Penicillins,penicillin,Chemical,,
AMX,Amoxicillin,,Chemical,PEN,
MET,Metformin,,Chemical,,
LIS,Lisinopril,,Chemical,,
"""

DIABETIC = "He has type 2 diabetes and heart failure. Allergic to penicillin."
# Each night's corpus and notes. The second corrects n1's date and n5's text, and the third uses n2 again.
NIGHTS = [
    ("clinic", [("n1", "p2", "2026-03-10", DIABETIC), ("n5", "p4", "2026-04-09", "She has diabetes.")]),
    (
        "clinic",
        [
            ("n1", "p2", "2026-01-10", DIABETIC),
            (
                "n2",
                "p1",
                "2026-03-02",
                "Her type 2 diabetes is controlled on metformin. Hypertension, on lisinopril.",
            ),
            ("n3", "p3", "2026-01-20", "Allergic to penicillin. His father had colon cancer."),
            ("n4", "p3", "2026-04-03", "Type 1 diabetes. Started amoxicillin today."),
            (
                "n5",
                "p4",
                "2026-04-09",
                "No diabetes. Her mother has type 2 diabetes. No family history of colon cancer. "
                "She has diabetes insipidus.",
            ),
            (
                "n6",
                "p5",
                "2026-06-01",
                "Possible type 2 diabetes. Multiple sclerosis (MS) is stable. Return if heart failure.",
            ),
            (
                "n7",
                "p2",
                "2026-07-05",
                "He is not on metformin. Hypertension and heart failure, on lisinopril. MS was noted.",
            ),
        ],
    ),
    (
        "letters",
        [
            (
                "n2",
                "p6",
                "2026-05-01",
                "History of gestational diabetes. Mitral stenosis (MS) is mild. She has colon cancer.",
            ),
            ("n8", "p6", "2026-08-01", "Mitral stenosis is unchanged, and the MS needs no repair."),
        ],
    ),
]


@pytest.fixture(scope="session")
def clinic(prefect_api, tmp_path_factory):
    """A folder with terms.csv and the default workspace, which no test changes."""
    folder = tmp_path_factory.mktemp("the clinic's notes")
    (folder / "terms.csv").write_text(TERMS)
    for corpus, notes in NIGHTS:
        with (folder / "notes.csv").open("w", newline="") as file:
            csv.writer(file).writerows([("id", "patient_id", "date", "text"), *notes])
        run(folder / "medgloss-workspace", [folder / "notes.csv"], [folder / "terms.csv"], corpus)
    return folder


@pytest.fixture
def workspace(clinic):
    return medgloss.open_workspace(clinic / "medgloss-workspace")
