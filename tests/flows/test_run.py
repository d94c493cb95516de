import datetime
import json
import os
import random
import sqlite3
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

MENTIONS = "SELECT corpus, doc_id, start_char, end_char, text, concept_id FROM mentions ORDER BY ALL"
DOCUMENTS = "SELECT corpus, doc_id, text, patient_id FROM documents ORDER BY ALL"
ANNOTATED = "SELECT documents_annotated FROM runs ORDER BY run_id DESC LIMIT 1"
NOTES = "id,text,date,patient_id,ward\n007,Gout and asthma.,2026-01-31,p1,north\n008,On aspirin.,,p2,south\n"


def test_documents_go_in_and_mentions_come_out(user):
    user.write("notes.csv", NOTES)
    out = user("run notes.csv --terminology terms.csv")
    assert "Corpus notes: 2 documents (2 new)" in out and "3 mentions" in out
    assert user.sql("SELECT doc_id, date, patient_id, ward FROM documents ORDER BY 1") == [
        ("007", datetime.date(2026, 1, 31), "p1", "north"),
        ("008", None, "p2", "south"),
    ]
    assert user.sql("SELECT text, concept_id, concept_name, label, run_id FROM mentions ORDER BY 2") == [
        ("aspirin", "C1", "aspirin", "Drug", 1),
        ("Gout", "D1", "gout", "Disease", 1),
        ("asthma", "D2", "asthma", "Disease", 1),
    ]
    assert json.loads(user("status --json"))["corpora"][0]["to_annotate"] == 0


def test_the_demo_uses_the_default_terminology_until_another_is_loaded(user):
    assert "HP:0002315" in user("demo")
    assert user.sql(
        "SELECT count(*) FROM mentions WHERE lower(text) IN ('left', 'mild')", "medgloss-demo"
    ) == [(0,)]
    assert "no longer used" in user("--workspace medgloss-demo ingest terminology terms.csv")
    user("annotate -w medgloss-demo")
    assert user.sql("SELECT DISTINCT terminology FROM mentions", "medgloss-demo") == [("terms",)]


def test_light_commands_start_neither_prefect_nor_torch(user):
    user.write("notes.csv", NOTES)
    user("run notes.csv --terminology terms.csv")
    Path("notes.csv").touch()
    lines = ["--help", "status", "models", "annotate", "run notes.csv --terminology terms.csv"]
    script = f"""
import sys
from medgloss.cli.app import app
for words in [["sql", "FROM mentions"], *map(str.split, {lines})]:
    app(words, standalone_mode=False)
print(sorted({{"prefect", "torch"}} & set(sys.modules)))
"""
    out = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True).stdout
    assert "Annotated 0 documents. 2 were up to date." in out
    assert out.endswith("[]\n")
    assert user.sql("SELECT flow, documents_annotated FROM runs") == [("run", 2), ("annotate", 0), ("run", 0)]


def test_only_what_changed_is_annotated(user):
    user.write("notes.csv", NOTES)
    user("run notes.csv --terminology terms.csv")
    user.write(
        "notes.csv", NOTES.replace("north", "east").replace("On aspirin", "No drugs") + "009,Gout.,,,\n"
    )
    out = user("run notes.csv")
    assert "1 new" in out and "2 changed" in out
    assert user.sql(ANNOTATED) == [(2,)]
    assert user.sql(
        "SELECT DISTINCT doc_id, ward, run_id FROM mentions JOIN documents USING (doc_id) ORDER BY 1"
    ) == [
        ("007", "east", 1),
        ("009", None, 2),
    ]

    user.write("terms.csv", "concept_id,name\nG,gout\n")
    user("ingest terminology terms.csv")
    user("annotate")
    assert user.sql("SELECT concept_id, count(*) FROM mentions GROUP BY 1") == [("G", 2)]
    user.write("medgloss-workspace/medgloss.toml", '[annotate]\nignored_names = ["gout"]')
    user("annotate")
    assert user.sql(MENTIONS) == []
    user("annotate --force")
    assert user.sql(ANNOTATED) == [(3,)]


def test_any_sequence_of_ingests_equals_a_fresh_build(user):
    rng = random.Random(0)
    user.write("medgloss-workspace/medgloss.toml", "shard_characters = 200\nretention_hours = 0")
    user("ingest terminology terms.csv")
    state = {}
    for _ in range(7):
        ids = rng.sample(range(8), rng.randint(1, 5))
        for id_ in ids:
            text = rng.choice(["Gout.", "Mild asthma.", "Aspirin for gout."])
            state[id_] = {"id": f"d{id_}", "text": text, "patient_id": rng.choice("pq")}
        user.write("part.jsonl", [state[id_] for id_ in ids])
        user(f"{rng.choice(['run', 'ingest corpus'])} part.jsonl --corpus notes")
    user("annotate")
    user.write("all.jsonl", state.values())
    user("run all.jsonl --corpus notes --terminology terms.csv -w fresh")
    assert len(user.sql(MENTIONS)) >= len(state)
    assert (user.sql(MENTIONS), user.sql(DOCUMENTS)) == (
        user.sql(MENTIONS, "fresh"),
        user.sql(DOCUMENTS, "fresh"),
    )


def pubmed(*articles, deleted=()):
    cited = "".join(
        f'<PubmedArticle><MedlineCitation><PMID Version="{version}">{pmid}</PMID><Article>'
        f"<ArticleTitle>{title}</ArticleTitle></Article></MedlineCitation></PubmedArticle>"
        for pmid, version, title in articles
    )
    gone = "".join(f'<DeleteCitation><PMID Version="1">{pmid}</PMID></DeleteCitation>' for pmid in deleted)
    return f"<PubmedArticleSet>{cited}{gone}</PubmedArticleSet>"


@pytest.mark.parametrize("commands", [["run files"], ["run files/1.xml", "run files/2.xml"]])
def test_pubmed_updates_revise_and_delete(user, commands):
    user.write("files/1.xml", pubmed((1, 1, "Gout."), (2, 1, "Gout."), (3, 2, "Gout.")))
    user.write("files/2.xml", pubmed((1, 1, "Asthma."), (3, 1, "Asthma."), deleted=[2, 3, 4]))
    for command in commands:
        user(f"{command} --terminology terms.csv")
    assert [(row[0], row[1], row[4]) for row in user.sql(MENTIONS)] == [
        ("pubmed", "1", "Asthma"),
        ("pubmed", "3", "Gout"),
    ]
    assert len(user.sql(DOCUMENTS)) == 2


def test_bad_records_are_rejected_and_the_rest_stored(user):
    lines = [
        '{"id": "a", "text": "Gout."}',
        "{broken",
        '{"id": "a", "text": "Asthma."}',
        '{"id": "a", "text": "Gout."}',
    ]
    user.write("notes.jsonl", "\n".join(lines))
    assert "Rejected: 2 records" in user("ingest corpus notes.jsonl")
    assert user.sql("SELECT doc_id, text FROM documents") == [("a", "Gout.")]
    rejects = user.sql("SELECT file, place, reason FROM rejects ORDER BY place")
    assert [place for _, place, _ in rejects] == ["line 2", "line 3"]
    assert rejects[1][0].endswith("notes.jsonl") and "a different text" in rejects[1][2]
    user.write("notes.jsonl", lines[0])
    user("ingest corpus notes.jsonl")
    assert user.sql("FROM rejects") == []


def test_a_copy_with_a_blank_field_yields_to_a_fuller_one(user):
    user.write("papers.csv", "id,title,abstract\n1,On gout,\n1,On gout,Aspirin helps.\n")
    assert "Rejected" not in user("ingest corpus papers.csv")
    ((text,),) = user.sql("SELECT text FROM documents")
    assert text.startswith("On gout") and text.endswith("Aspirin helps.")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("cut.xml", pubmed((5, 1, "Gout."))[:-30], "cut.xml"),
        ("empty.csv", "id,text\n1,\n", "Every record was rejected"),
    ],
)
def test_a_failed_ingest_leaves_the_workspace_as_it_was(user, name, content, cause):
    user.write("notes.csv", NOTES)
    user("run notes.csv --terminology terms.csv")
    before = user.sql(MENTIONS), user.sql(DOCUMENTS), user.sql("FROM concepts")
    user.write(name, content)
    user.write("terms.csv", "concept_id,name\nG,gout\n")
    assert cause in user.fails(f"run {name} --terminology terms.csv")
    assert (user.sql(MENTIONS), user.sql(DOCUMENTS), user.sql("FROM concepts")) == before
    assert user.sql("SELECT status FROM runs") == [("completed",), ("failed",)]


def test_a_crash_keeps_finished_shards_and_shows_no_text(user, monkeypatch, prefect_api):
    from prefect.logging.handlers import APILogHandler

    from medgloss.tasks import shards

    user.write("medgloss-workspace/medgloss.toml", "shard_characters = 1\nworkers = 1")
    user.write("notes.csv", "id,text\n1,Gout.\n2,Confidential asthma.\n3,Aspirin.\n")
    real = shards.TextBatch
    with monkeypatch.context() as patch:
        patch.setattr(
            shards, "TextBatch", lambda texts: real(texts) if "Gout" in texts[0] else int("Confidential")
        )
        message = user.fails("run notes.csv --terminology terms.csv")
    APILogHandler().flush()
    kept = [
        httpx.post(f"{prefect_api}/{kind}/filter", json={"limit": 50, "sort": sort}).text
        for kind, sort in (("logs", "TIMESTAMP_DESC"), ("flow_runs", "START_TIME_DESC"))
    ]
    assert all("Unexpected ValueError" in text and "Confidential" not in text for text in (message, *kept))
    assert "Confidential" not in "".join(user.capture.readouterr())
    assert user.sql("SELECT doc_id FROM mentions") == [("1",)]
    user("run notes.csv --terminology terms.csv")
    assert user.sql(ANNOTATED) == [(2,)]


def test_sources_whose_columns_clash_share_one_view(user):
    user.write("a.jsonl", [{"id": 1, "text": "Gout.", "Age": 40, 'odd "name"': "x"}])
    user.write("b.jsonl", [{"id": 1, "text": "Gout.", "age": "old", "corpus": "mine", "doc_key": "k"}])
    user("ingest corpus a.jsonl b.jsonl")
    assert user.sql('SELECT corpus, age, "odd ""name""" FROM documents ORDER BY 1') == [
        ("a", "40", "x"),
        ("b", "old", None),
    ]


def test_a_query_is_ingested_and_its_url_is_not_kept(user):
    with sqlite3.connect("secret-name.db") as database:
        database.execute("CREATE TABLE notes AS SELECT 1 AS id, 'Gout.' AS text")
    line = "ingest corpus --database sqlite:///secret-name.db --query 'SELECT * FROM notes'"
    assert "--corpus" in user.fails(line)
    assert "1 new" in user(f"{line} --corpus ehr")
    assert "1 unchanged" in user(f"{line} --corpus ehr")
    stored = [path for path in Path("medgloss-workspace").rglob("*") if path.is_file()]
    assert not any(b"secret-name" in path.read_bytes() for path in stored)


def test_sql_keeps_text_as_text_and_changes_nothing(user):
    user.write("notes.jsonl", [{"id": "1", "text": "=1+1"}])
    user("ingest corpus notes.jsonl")
    assert user("sql 'SELECT text, -1 AS n FROM documents' --format csv").split() == ["text,n", "'=1+1,-1"]
    assert json.loads(user("sql 'SELECT text FROM documents' --format jsonl")) == {"text": "=1+1"}
    assert "read-only" in user.fails("sql 'DROP VIEW mentions'")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("run absent.csv", "absent.csv: no such file"),
        ("run terms.csv -w terms.csv", "it is a file"),
        ("run terms.csv -w why?", "question mark"),
        ("annotate", "There is no workspace"),
        ("sql 'SELECT 1'", "There is no workspace"),
        ("ingest corpus terms.csv --format docx", "--format cannot be"),
        ("ingest corpus terms.csv --corpus ''", "is empty"),
    ],
)
def test_mistakes_are_named_and_make_no_workspace(user, line, cause):
    assert cause in user.fails(line)
    assert os.listdir() == ["terms.csv"]  # noqa: PTH208


@pytest.mark.parametrize("workspace", ["notes", "notes/inner", "it's [odd] * x=1"])
def test_a_workspace_may_lie_anywhere_and_is_never_input(user, workspace):
    user.write("notes/a.txt", "Gout.")
    line = f'run notes --terminology terms.csv --workspace "{workspace}"'
    assert "Rejected" not in user(line)
    assert "Corpus notes: unchanged" in user(line)
    assert user.sql("SELECT doc_id, concept_id FROM mentions JOIN documents USING (doc_id)", workspace) == [
        ("a", "D1")
    ]
