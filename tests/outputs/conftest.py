import datetime
import signal

import polars as pl
import pytest
from typer.testing import CliRunner

from medgloss.cli.app import app
from tests.outputs.notes import Notes, mention

TERMS = """\
concept_id,name,semantic_type,parents,xrefs
D1,diabetes mellitus,Disease,,SNOMEDCT_US_2023_03_01:1001
D11,type 2 diabetes mellitus,Disease,D1,ICD10CM:X119|SNOMEDCT_US:1002
D2,fever,Sign or Symptom,,MSH:D900002
D3,retinopathy of diabetes,Disease,,ICD10CM:X11.3
D4,rash,Sign or Symptom,,MSH:D900004
C1,penicillin,Drug,,
"""


@pytest.fixture(scope="session")
def terms(tmp_path_factory):
    path = tmp_path_factory.mktemp("terms") / "terms.csv"
    path.write_text(TERMS)
    return path


@pytest.fixture(scope="session")
def clinic_notes():
    def note(doc_id, patient, month, text, *spans):
        fields = {"patient_id": patient, "date": datetime.date(2026, month, 1), "note": f"{month}0.0"}
        return Notes.note(
            "clinic", doc_id, text, [mention(text, *span[:-1], **span[-1]) for span in spans], **fields
        )

    return [
        note(
            "7",
            "PAT-A",
            1,
            "Quokka ward. Type 2 diabetes mellitus,\nno fever. Zorbling noted.",
            ("Type 2 diabetes mellitus", "D11", "type 2 diabetes mellitus", {"section": "Quokka ward"}),
            ("diabetes mellitus", "D1", "diabetes mellitus", {"score": 0.5}),
            ("fever", "D2", "fever", {"label": "Sign or Symptom", "negated": True, "cue": "no"}),
            ("Zorbling", None, None, {"score": None}),
        ),
        note(
            "8",
            "PAT-B",
            3,
            "Past diabetic retinopathy. Mother has diabetes. A rash on penicillin.",
            ("diabetic retinopathy", "D3", "retinopathy of diabetes", {"historical": True, "cue": "Past"}),
            ("diabetes", "D1", "diabetes mellitus", {"family": True, "cue": "Mother"}),
            ("rash", "D4", "rash", {"label": "Sign or Symptom"}),
            ("penicillin", "C1", "penicillin", {"label": "Drug", "allergy": True}),
        ),
        note(
            "visit-x9", "PAT-B", 4, "=Fever again.", ("=Fever", "D2", "fever", {"label": "Sign or Symptom"})
        ),
        note("9", "PAT-C", 5, "Nothing to find."),
    ]


@pytest.fixture(scope="session")
def clinic(tmp_path_factory, terms, clinic_notes):
    """A workspace that tests read and never change."""
    return Notes(tmp_path_factory.mktemp("clinic")).store(clinic_notes, terms).root


@pytest.fixture
def medgloss(tmp_path, monkeypatch):
    """Run a command in a folder of the test's own, and give its output."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def run(root, *words):
        result = CliRunner().invoke(app, [*map(str, words), "-w", str(root)], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return run


@pytest.fixture
def exported(medgloss, clinic):
    """The table of mentions that these filters leave."""

    def export(*filters):
        medgloss(clinic, "export", "--out", "mentions.parquet", "--force", *filters)
        return pl.read_parquet("mentions.parquet")

    return export
