import pytest

from tests.annotation.conftest import make_terminology  # noqa: F401

TABLE = """\
concept_id,name,synonyms,semantic_type
breast,Breast Neoplasms,,Disease
ovary,Ovarian Neoplasms,,Disease
tumor,Neoplasms,,Disease
organ,Breast,,Anatomy
neck,Head and Neck Neoplasms,,Disease
htn,Hypertension,high blood pressure,Disease
asthma,Asthma,,Disease
pneumonia,Pneumonia,,Disease
dm1,"Diabetes Mellitus, Type 1",,Disease
dysphagia,Dysphagia,,Disease
hypok,Hypokalemic Paralysis,,Disease
hodgkin,Hodgkin Lymphoma,,Disease
c6,Complement 6 Deficiency,,Disease
c7,Complement 7 Deficiency,,Disease
md,Myotonic Dystrophy,,Disease
ms,Multiple Sclerosis,MS|disseminated sclerosis,Disease
stenosis,Mitral Stenosis,MS,Disease
lapatinib,Lapatinib,lapatinib ditosylate,Drug
omeprazole,Omeprazole,,Drug
prednisone,Prednisone,,Drug
ethanol,Ethanol,,Drug
sulfate,Zinc Sulfate,,Drug
insulin,Insulin,,Drug
47.0,阑尾切除术,,Procedure
47.0900,阑尾切除术,,Procedure
51.2200,胆囊切除术,,Procedure
51.2300,腹腔镜下胆囊切除术,,Procedure
"""


@pytest.fixture(scope="session")
def terms(make_terminology):  # noqa: F811
    return make_terminology(TABLE)
