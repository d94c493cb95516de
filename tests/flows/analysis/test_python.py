import re
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import medgloss
from medgloss.storage.writer import writing

PAGE = Path(__file__).parents[3] / "docs" / "python.md"


@pytest.fixture
def copy(workspace, tmp_path):
    return medgloss.open_workspace(shutil.copytree(workspace.path, tmp_path / "copy"))


def test_the_page_prints_what_it_says_without_prefect_or_torch(clinic, monkeypatch):
    code = "".join(re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.S))
    before = "import sys, medgloss; assert 'polars' not in sys.modules\n"
    after = "assert not {'prefect', 'torch'} & sys.modules.keys()"
    monkeypatch.delenv("MEDGLOSS_WORKSPACE", raising=False)
    printed = subprocess.check_output([sys.executable, "-c", before + code + after], cwd=clinic, text=True)
    assert printed.splitlines() == re.findall(r"^# (.*)", code, re.M)


def test_strings_get_what_annotate_stored_however_they_are_batched(clinic, workspace, copy):
    documents = workspace.sql("SELECT corpus, doc_id, text FROM documents")
    with (copy.path / "medgloss.toml").open("w") as settings:
        settings.write("shard_characters = 250")
    keys = documents.select("corpus", "doc_id", doc=pl.int_range(pl.len(), dtype=pl.Int32))
    for found in (
        copy.annotate(documents["text"]),
        medgloss.annotate(documents["text"], clinic / "terms.csv"),
    ):
        for view in ("mentions", "abbreviations", "sense_candidates"):
            stored = workspace.view(view).join(keys, on=["corpus", "doc_id"])
            stored = stored.select(pl.exclude("corpus", "doc_id", "run_id", "rank"))
            assert len(stored)
            assert_frame_equal(getattr(found, view), stored, check_row_order=False, check_column_order=False)


def test_a_workspaces_settings_apply(copy):
    (copy.path / "medgloss.toml").write_text('[annotate]\nignored_names = ["metformin"]')
    assert copy.annotate("Metformin and lisinopril").mentions["text"].to_list() == ["lisinopril"]


def test_missing_texts_keep_the_positions_of_the_rest(workspace):
    found = workspace.annotate([None, "", "😀 metformin", " "])
    assert [each.mentions.select("start_char", "end_char").rows() for each in found] == [
        [],
        [],
        [(2, 11)],
        [],
    ]
    assert found[-2].text == "😀 metformin"
    assert workspace.annotate([]).mentions.schema == found.mentions.schema


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        (["a", float("nan")], {}, r"texts\[1\] has the type float"),
        (["ab\udc80"], {}, "lone surrogate at character 2"),
        (["a" * 10_000_001], {}, "longer than the limit"),
        (pl.DataFrame({"text": ["a"]}), {}, "one column"),
        (["a"], {"profile": "quick"}, "fast, standard"),
        (["a"], {"corpus": "clinics"}, "It has: clinic, letters"),
    ],
    ids=range(6),
)
def test_bad_input_is_refused(workspace, texts, options, message):
    with pytest.raises(medgloss.MedglossError, match=message):
        workspace.annotate(texts, **options)


def test_a_workspace_with_no_terminology_says_what_to_run(tmp_path):
    with pytest.raises(medgloss.MedglossError, match="There is no workspace"):
        medgloss.open_workspace(tmp_path)
    with writing(tmp_path, "ingest corpus", create=True):
        pass
    with pytest.raises(medgloss.MedglossError, match="medgloss ingest terminology"):
        medgloss.open_workspace(tmp_path).annotate("fever")


def test_a_changed_terminology_file_is_read_again(write):
    path = write("terms.csv", "concept_id,name\n1,gout\n")
    assert medgloss.annotate("gout, asthma", path).mentions["text"].to_list() == ["gout"]
    write("terms.csv", "concept_id,name\n2,asthma\n,gout\n")
    with pytest.warns(UserWarning, match="left out of terms: 1"):
        assert medgloss.annotate("gout, asthma", [str(path)]).mentions["text"].to_list() == ["asthma"]
    with pytest.raises(medgloss.MedglossError, match="no such file"):
        medgloss.annotate("gout", path.with_name("other.csv"))


def test_each_call_sees_the_latest_run_while_other_connections_are_open(copy):
    query = "SELECT count(*) FROM runs"
    with copy.connect() as held, duckdb.connect(copy.path / "medgloss.duckdb", read_only=True):
        with writing(copy.path, "annotate"):
            assert copy.sql(query).item() == 3
        assert copy.sql(query).item() == 4
        assert held.execute(query).fetchall() == [(3,)]


def test_parameters_and_names_stay_text(workspace):
    text = "'; DROP VIEW mentions; --"
    assert workspace.sql("SELECT ? AS text", parameters=[text]).item() == text
    with pytest.raises(medgloss.MedglossError, match="no view named"):
        workspace.view(text)
    with pytest.raises(medgloss.MedglossError, match="has no document"):
        workspace.document(text)


def test_a_document_is_shown_highlighted(workspace):
    with pytest.raises(medgloss.MedglossError, match="clinic, letters"):
        workspace.document("n2")
    letter = workspace.document("n2", "letters")
    assert letter.mentions["text"].to_list() == [
        "gestational diabetes",
        "Mitral stenosis",
        "MS",
        "colon cancer",
    ]
    assert letter._repr_html_().count("<mark") == 4
    many = workspace.annotate(["<script>metformin"] * 11)._repr_html_()
    assert (many.count("<mark"), "<script" in many, "first 10 of 11" in many) == (10, False, True)
    long = workspace.annotate("metformin" + " " * 100_000 + "lisinopril")[0]
    assert (long._repr_html_().count("<mark"), long.html().count("<mark")) == (1, 2)
