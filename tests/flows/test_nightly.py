import json
import re
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from medgloss.annotation.annotator import Annotator
from medgloss.errors import MedglossError

TERMS = '[sources.terminology.terms]\npath = "../terms.csv"\n'
FOLDER = TERMS + '[sources.corpus.notes]\npath = "../inbox"\n'
MENTIONS = "SELECT doc_id, concept_id FROM mentions ORDER BY ALL"
LAST_RUN = "SELECT {} FROM runs ORDER BY run_id DESC LIMIT 1"


def settle(user, text):
    user.write("medgloss-workspace/medgloss.toml", text)


def notes(text, ids):
    return [{"id": f"n{n}", "text": text} for n in ids]


def stale(user):
    stages = json.loads(user("status --json"))["stages"]
    return {each["stage"]: each["why"] for each in stages if each["stale"]}


def test_each_night_reads_only_what_has_arrived(user):
    settle(user, FOLDER)
    user.write("inbox/b.jsonl", [*notes("Gout.", range(3)), {"id": "blank", "text": " "}])
    assert "1 file" in user("nightly --dry-run")
    assert not (user.folder / "medgloss-workspace/medgloss-store").exists()
    assert "Annotated 3 documents" in user("nightly")

    # The later file wins although its name comes first, and the earlier file's reject stays.
    user.write("inbox/a.jsonl", notes("Asthma.", [2, 3]))
    assert stale(user)["ingest"] == "files changed"
    assert "2 documents (" in user("nightly")
    expected = [("n0", "D1"), ("n1", "D1"), ("n2", "D2"), ("n3", "D2")]
    assert user.sql(MENTIONS) == expected
    assert user.sql(LAST_RUN.format("documents_added, documents_changed, documents_rejected")) == [(1, 1, 0)]
    assert user.sql("SELECT file FROM rejects") == [("inbox/b.jsonl",)]

    assert "4 unchanged" in user("nightly --force ingest")
    assert user.sql(MENTIONS) == expected
    user.write("inbox/b.jsonl", notes("Gout.", range(2)))
    (user.folder / "inbox/a.jsonl").unlink()
    user("nightly")
    assert user.sql(MENTIONS) == expected
    assert user.sql("SELECT * FROM rejects") == []

    (user.folder / "inbox/b.jsonl").touch()
    script = "import sys, medgloss.cli as c\ntry: c.main()\n"
    script += "finally: assert not {'prefect', 'torch'} & {*sys.modules}"
    subprocess.run([sys.executable, "-c", script, "nightly"], check=True)
    assert user("nightly --dry-run") == "Nothing is stale.\n"


def test_a_bad_night_fails_and_leaves_the_previous_results(user):
    settle(user, FOLDER)
    user.write("inbox/1.jsonl", notes("Gout, asthma and aspirin.", range(50)))
    user("nightly")
    good = user.sql(MENTIONS)

    user.write("inbox/2.jsonl", notes("Gout.", range(50, 54)) + notes("", range(54, 60)))
    for _ in range(2):
        assert "6 of 10 records were rejected" in user.fails("nightly")
        assert user.sql(MENTIONS) == good
        assert user.sql("SELECT count(*) FROM rejects") == [(6,)]
        assert user.sql(LAST_RUN.format("status")) == [("failed",)]

    user.write("inbox/2.jsonl", notes("PD94bWwgdmVyc2lvbj0", range(50, 70)))
    assert "from 3.0 to 0.0 in the 20 documents" in user.fails("nightly")
    assert user.sql("SELECT count(*) FROM documents") == [(50,)]
    assert user.sql("SELECT * FROM rejects") == []

    (user.folder / "inbox/2.jsonl").unlink()
    user.write("terms.csv", "concept_id,name\nD1,gout\n")
    assert "from 3.0 to 1.0 in the corpus" in user.fails("nightly")
    assert user.sql(MENTIONS) == good
    user("nightly --accept")
    assert len(user.sql(MENTIONS)) == 50
    assert "fell from" in user.sql(LAST_RUN.format("warnings[1]"))[0][0]


def test_a_night_that_broke_off_is_resumed_and_still_faces_its_guards(user, monkeypatch):
    settle(user, FOLDER)
    user.write("inbox/1.jsonl", notes("Gout.", range(3)))
    user("nightly")
    good = user.sql(MENTIONS)
    user.write("inbox/1.jsonl", notes("Nothing.", range(3)))

    def break_off(*_):
        raise MedglossError("Broken off.")

    with monkeypatch.context() as patch:
        patch.setattr(Annotator, "annotate", break_off)
        assert "Broken off" in user.fails("nightly")
    assert user.sql(MENTIONS) == good
    assert "unfinished" in user("status")
    assert "fell from 1.0 to 0.0" in user.fails("nightly")
    assert user.sql(MENTIONS) == good


def test_a_mirror_deletes_but_never_empties(user):
    settle(user, FOLDER + "mirror = true\nquiet_days = 1e-7\n")
    user.write("inbox/1.jsonl", notes("Gout.", range(10)))
    user.write("inbox/2.jsonl", notes("Gout.", [10]))
    user("nightly")
    (user.folder / "inbox/2.jsonl").unlink()
    user.write("inbox/1.jsonl", notes("Gout.", range(9)) + notes("", [9]))
    assert "1 deleted" in user("nightly")
    user.write("inbox/1.jsonl", notes("Gout.", range(2)))
    assert "8 of 10 documents would be deleted" in user.fails("nightly")

    (user.folder / "inbox/1.jsonl").unlink()
    time.sleep(0.01)
    user("nightly")
    assert "gone quiet" in user.sql(LAST_RUN.format("warnings[1]"))[0][0]
    (user.folder / "inbox").rmdir()
    assert "no such file" in user.fails("nightly")
    assert user.sql("SELECT count(*) FROM documents") == [(10,)]


def test_a_database_is_read_from_its_watermark(user, monkeypatch):
    query = "SELECT * FROM note WHERE text NOT LIKE '%:x%' -- all"
    source = (
        f'[sources.corpus.notes]\nquery = "{query}"\nwatermark = "Seen At"\ndatabase_variable = "NOTES"\n'
    )
    settle(user, TERMS + source)
    assert "Set NOTES" in user.fails("nightly")
    monkeypatch.setenv("NOTES", "sqlite:///notes.db")

    def night(*rows):
        with closing(sqlite3.connect("notes.db")) as database, database:
            database.execute(
                'CREATE TABLE IF NOT EXISTS note (id TEXT PRIMARY KEY, text TEXT, "Seen At" TEXT)'
            )
            database.executemany("REPLACE INTO note VALUES (?, ?, ?)", rows)
        return user("nightly")

    night(("a", "Gout.", "2026-01-01"), ("b", "Gout.", "2026-01-02"))
    assert "notes: 3 documents" in night(("c", "Gout.", "2026-01-04"), ("d", "Gout.", None))
    night(("late", "Gout.", "2026-01-03"), ("b", "Asthma.", "2026-01-05"), ("a", "Asthma.", "2026-01-01"))
    assert dict(user.sql(MENTIONS)) == {"a": "D1", "b": "D2", "c": "D1", "d": "D1", "late": "D1"}
    settle(user, TERMS + source.replace("Seen At", "unknown"))
    assert "no such column" in user.fails("nightly")


def test_a_source_is_fetched_first(user, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    user.write("site/mondo.obo", "format-version: 1.2\n\n[Term]\nid: MONDO:1\nname: gout\n")
    user.write("inbox/1.jsonl", notes("Gout.", [0]))
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory="site")) as site:
        threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
        fetch = f'fetch = {{ source = "mondo", url = "http://127.0.0.1:{site.server_port}" }}'
        settle(user, FOLDER.replace('path = "../terms.csv"', fetch))
        user("nightly")
        site.shutdown()
    assert user.sql(MENTIONS) == [("n0", "MONDO:1")]


def test_one_document_that_crashes_a_model_is_rejected(user, monkeypatch):
    annotate = Annotator.annotate

    def crash_on(word):
        def crashing(self, batch, *rest):
            if any(word in text for text in batch.strings):
                raise ValueError(batch.strings)
            return annotate(self, batch, *rest)

        monkeypatch.setattr(Annotator, "annotate", crashing)

    settle(user, FOLDER)
    user.write("inbox/1.jsonl", notes("Gout.", range(2)) + notes("Secret gout.", [2]) + notes("Asthma.", [3]))
    crash_on("Secret")
    assert "rejects" in user("nightly")
    assert user.sql(MENTIONS) == [("n0", "D1"), ("n1", "D1"), ("n3", "D2")]
    [reject] = user.sql("SELECT * FROM rejects")
    assert "n2" in str(reject) and "ValueError" in str(reject) and "Secret" not in str(reject)

    crash_on("")
    assert "ValueError" in user.fails("nightly --force annotate")


def test_the_whole_dag_skips_what_is_current(user):
    words = [f"word{chr(97 + n % 26)}{chr(97 + n // 26)}" for n in range(200)]
    user.write("inbox/1.jsonl", notes("Gout. " + " ".join(words), range(6)))
    clues = {"D3": "brain lesions", "D4": "valve murmur"}
    spans = [{"start": 0, "end": 2, "label": "term", "concept_id": each} for each in clues] * 20
    user.write(
        "gold.jsonl",
        [
            {"id": n, "text": f"MS with {clues[s['concept_id']]} {n}.", "spans": [s]}
            for n, s in enumerate(spans)
        ],
    )
    dag = FOLDER + '[sources.labels.gold]\npath = "../gold.jsonl"\n[train.word2vec]\nepochs = 1\n'
    dag += '[train.senses]\ndataset = "gold"\nmethod = "lexical"\n'
    settle(user, dag)
    user("nightly --retrain")
    models = "SELECT model_id, active FROM models ORDER BY ALL"
    assert user.sql(models) == [("senses-1", False), ("word2vec-1", False)]
    assert stale(user) == {}

    user("models activate senses-1")
    user.write("inbox/2.jsonl", notes("Gout.", [9]))
    user("nightly")
    assert stale(user) == {"preprocess": "documents are new or changed", "word2vec": "the documents changed"}
    settle(user, dag + "[nightly]\nactivate = true\n[annotate]\nignored_names = []\n")
    assert stale(user)["annotate"] == "a setting changed"
    assert "Preprocessed 7 documents" in user("nightly --force preprocess")
    assert user.sql(models) == [("senses-1", True), ("word2vec-1", False), ("word2vec-2", True)]
    assert "Annotated 7 documents" in user("nightly --retrain --force index")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "List a source"),
        ("[sources.corpus.a]\n", "Give it a path"),
        ('[sources.corpus.a]\npath = "x"\ntext_column = "b"', "sources.corpus.a.text_column: .*text_columns"),
        ('[sources.corpus.a]\nfetch = "mesh"', "belongs under sources.terminology"),
        ('[sources.corpus.a]\npath = "x"\nwatermark = "b"', "needs a query"),
        ('[sources.corpus.a]\nfetch = {source = "pubmed", condition = "x"}', "is for `fetch trials`"),
        ("[train.tagger]\nepochs = 1", "dataset"),
    ],
)
def test_a_faulty_source_is_named(user, text, message):
    settle(user, text)
    assert re.search(message, user.fails("nightly"))
