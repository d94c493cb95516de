"""Filters, tables, and the care taken over the place that is written to."""

import csv
import stat
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from benchmarks.given import store_annotated
from medgloss.errors import MedglossError
from medgloss.export import brat, selection
from medgloss.export.options import FORMATS
from tests.outputs.notes import Notes, mention


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ("--concept D1", ["D11", "D1", "D1"]),
        ("--concept D1 --affirmed --min-score 0.6", ["D11"]),
        ("--concept rash --concept C1", ["D4", "C1"]),
        ("--since 2026-03-01 --until 2026-03-31 --label Drug", ["C1"]),
        ("--patient PAT-B --affirmed", ["D3", "D4", "D2"]),
        ("--corpus clinic --id visit-x9 --id 9", ["D2"]),
    ],
)
def test_filters(exported, filters, expected):
    assert exported(*filters.split())["concept_id"].to_list() == expected


def test_a_sample_is_of_whole_documents_that_match(exported):
    sample = exported("--sample", "1", "--label", "Disease")
    assert sample.equals(exported("--id", sample["doc_id"][0], "--label", "Disease"))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--corpus clinik", "no corpus named 'clinik'. It has: clinic"),
        ("--label drug", "no label named 'drug'"),
        ("--concept gout", 'No concept has the id or name "gout"'),
        ("--since 01/02/2026", "is not a date"),
        ("--since 2026-02-01 --until 2026-01-01", "is after"),
        ("--min-score 80", "from 0 to 1"),
        ("--format xmi", "is unknown"),
        ("--number-notes", "need --format omop"),
    ],
)
def test_a_wrong_option_writes_nothing(medgloss, clinic, tmp_path, words, message):
    with pytest.raises(MedglossError, match=message):
        medgloss(clinic, "export", "--out", "x.csv", *words.split())
    assert list(tmp_path.iterdir()) == []


def test_csv_is_safe_in_a_spreadsheet_and_parquet_is_exact(medgloss, clinic, exported):
    assert "9 mentions in 4 documents" in medgloss(clinic, "export", "--out", "x.csv")
    rows, exact = list(csv.DictReader(Path("x.csv").read_text().splitlines())), exported()
    assert list(rows[0]) == exact.columns
    assert [rows[-1][name] for name in ("text", "patient_id", "date")] == ["'=Fever", "PAT-B", "2026-04-01"]
    assert (exact["text"][-1], exact["date"].dtype, exact["negated"].sum()) == ("=Fever", pl.Date, 1)


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_is_private_and_may_be_empty(medgloss, terms, clinic, tmp_path, format):
    nothing = ("--since", "2030-01-01")
    assert "0 mentions in 0 documents" in medgloss(
        clinic, "export", "--format", format, "-o", "new/x", *nothing
    )
    if format != "omop":
        assert "0 mentions in 1 document" in medgloss(
            clinic, "export", "--format", format, "-o", "y", "--id", "9"
        )
    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.rglob("*")} == {0o600, 0o700}


def test_a_file_is_replaced_only_by_force(medgloss, clinic, write):
    path = write("x.csv", "mine")
    with pytest.raises(MedglossError, match="exists"):
        medgloss(clinic, "export", "--out", path)
    assert path.read_text() == "mine"
    medgloss(clinic, "export", "--out", path, "--force")
    assert path.read_text().startswith("corpus,")
    for part in ("medgloss.duckdb", "medgloss-store/manifest.json"):
        with pytest.raises(MedglossError, match="part of the workspace"):
            medgloss(clinic, "export", "--format", "csv", "--out", clinic / part, "--force")


def test_a_folder_is_replaced_only_if_it_is_an_export(medgloss, clinic, write, tmp_path):
    words = ("export", "--format", "brat", "--out", "x")
    (tmp_path / "x").mkdir()
    medgloss(clinic, *words)
    with pytest.raises(MedglossError, match="may have corrected"):
        medgloss(clinic, *words)
    medgloss(clinic, *words, "--force", "--id", "8")
    assert {path.name for path in tmp_path.rglob("*")} == {"x", "8.txt", "8.ann", "annotation.conf"}
    mine = write("x/ideas.txt", "mine")
    with pytest.raises(MedglossError, match="not an export's"):
        medgloss(clinic, *words, "--force")
    assert mine.read_text() == "mine"


def test_a_failed_export_leaves_the_earlier_one(medgloss, clinic, tmp_path, monkeypatch):
    def fail(_):
        raise OSError(28, "No space left on device")

    medgloss(clinic, "export", "--format", "brat", "--out", "x", "--id", "8")
    before = sorted(tmp_path.rglob("*"))
    monkeypatch.setattr(brat, "_settings", fail)
    with pytest.raises(MedglossError, match="x: cannot be written: No space left"):
        medgloss(clinic, "export", "--format", "brat", "--out", "x", "--force")
    assert sorted(tmp_path.rglob("*")) == before


def test_documents_that_await_annotation_are_pointed_out(medgloss, tmp_path):
    root = Notes(tmp_path / "workspace").store([Notes.note("new", "1", "Gout.")], annotate=False).root
    assert "Not annotated yet" in medgloss(root, "export", "--out", "x.jsonl")


def test_affirmed_is_refused_while_assertion_is_unknown(medgloss, tmp_path):
    old = Notes.note("old", "1", "Gout.", [mention("Gout.", "Gout", "D8", negated=None)])
    with pytest.raises(MedglossError, match="needs assertion"):
        medgloss(Notes(tmp_path / "workspace").store([old]).root, "export", "--out", "x.csv", "--affirmed")


def test_neither_prefect_nor_torch_is_imported():
    modules = "medgloss.cli.export, medgloss.cli.report, medgloss.export.write, medgloss.report.page"
    check = f"import sys, {modules}; assert not {{'prefect', 'torch'}} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", check], check=True)


def test_an_export_larger_than_its_memory_goes_through_the_disk(medgloss, tmp_path, monkeypatch):
    n_documents, n_each, words = 6_000, 100, "a long name for a fever"
    text = f"{words}, " * n_each
    spans = pl.DataFrame(
        [mention(text, (at, at + len(words)), "D1", words * 4) for at in range(0, len(text), 25)]
    )
    documents = pl.select(
        doc_id=pl.int_range(n_documents).cast(pl.String),
        text=pl.format(text + "{}", pl.int_range(n_documents)),
    )

    def mentions_of(stored):
        return stored.select(doc=pl.int_range(pl.len())).join(spans, how="cross")

    store_annotated(tmp_path / "workspace", {"notes": [documents]}, mentions_of)
    monkeypatch.setattr(selection, "_MEMORY", "80MB")
    monkeypatch.setattr(selection, "_THREADS", 1)
    medgloss(tmp_path / "workspace", "export", "--format", "pubtator", "--out", "all.txt")
    assert Path("all.txt").read_text().count("\tD1") == n_documents * n_each
