import random

import polars as pl
import pytest

from benchmarks.storage_faults import die_at, in_new_process
from benchmarks.storage_runs import configure, rows, write_notes
from medgloss.cli.delete import delete
from medgloss.errors import MedglossError
from medgloss.flows.ingest import ingest_corpus, ingest_labels
from medgloss.flows.preprocess import preprocess
from medgloss.readers.id_lists import read_ids
from medgloss.storage.copies import find_copies
from medgloss.storage.manifest import Model
from medgloss.storage.models import add_model
from medgloss.storage.snapshots import restore, take_snapshot
from medgloss.storage.workspace import Workspace
from medgloss.storage.writer import ensure_published, writing

SECRET = "Zorblat quux (ZQ) came with gout, and ZQ is to come again in a week."
IDS = "SELECT doc_id FROM documents ORDER BY 1"


def holding(root, *words):
    """The kinds of file in which any of the words occurs, with Parquet decoded."""
    found = set()
    for path in filter(lambda path: path.is_file(), root.rglob("*")):
        text = path.read_bytes().decode("latin-1")
        if path.suffix == ".parquet":
            text += str(pl.read_parquet(path).rows())
        if any(word in text.lower() for word in words):
            found.add(path.name)
    return found


def labelled(id_, text):
    return {"id": id_, "text": text, "spans": [{"start": 0, "end": text.index(" "), "label": "Word"}]}


def test_deleting_by_document_and_by_patient(ingest, capsys, write):
    notes = {"1": ("Gout.", "p"), "2": ("Asthma.", "p"), "3": ("Gout.", "q"), "4": ("Gout.", "r")}
    ingest(notes)
    ingest_corpus(ingest.root, [write("other.csv", "id,text\n4,Another text.\n")])
    for wrong, cause in (({"document": ["4"]}, "--corpus"), ({"patient": ["nobody"]}, "No current document")):
        with pytest.raises(MedglossError, match=cause):
            delete(workspace=ingest.root, **wrong)
    delete(
        document=["4"], patients_from=write("ids.txt", "p\nnobody\n"), corpus="notes", workspace=ingest.root
    )
    assert "deleted 3 documents.\nNothing matched 1 of 3 ids." in capsys.readouterr().out
    assert rows(ingest.root, "SELECT doc_id FROM mentions") == [("3",)]
    assert ingest(notes).counts == {"notes": {"new": 3, "unchanged": 1}}


def test_a_purge_leaves_no_trace_and_keeps_the_patient_out(ingest, tmp_path, capsys):
    root, workspace = ingest.root, Workspace(ingest.root)
    others = {f"d{number}": (f"Asthma {number}.", "other") for number in range(20)}
    ingest(others | {"secret-id": (f"Earlier. {SECRET}", "secret-mrn"), "misfiled": ("Gout.", "secret-mrn")})
    take_snapshot(workspace, "study")
    backup = take_snapshot(workspace, "backup", tmp_path / "backup")
    notes = others | {"secret-id": (SECRET, "secret-mrn"), "misfiled": ("Gout.", "other")}
    ingest(notes)
    ingest(notes, {"Z": "quux", "D1": "gout"})
    preprocess(root)
    examples = [labelled("a", SECRET.replace(",", " ,")), labelled("secret-id", "An unrelated text.")]
    ingest_labels(root, [write_notes(tmp_path / "labels.jsonl", examples)], "set")
    with writing(root, "train") as writer:
        folder = writer.workspace.new_folder("tagger")
        (folder / "words.txt").write_text("zorblat")
        add_model(
            writer.manifest,
            Model(step="linker", language="en", method="", dataset="set", folder=folder.name, options={}),
        )
    for path in (
        workspace.report,
        workspace.checkpoints / "run" / "state",
        workspace.temporary / "query-1" / "spill",
    ):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(SECRET)
    tables = "documents abbreviations tokens texts labels".split()
    assert holding(root, "zorblat") >= {f"{name}.parquet" for name in tables}
    assert holding(root, "secret-id") >= {"mentions.parquet", "changes.parquet", "keys.parquet"}

    delete(patient=["secret-mrn"], purge=True, workspace=root)
    out = capsys.readouterr().out
    assert "purged 1 document." in out and "purged 1 text." in out and str(backup.root) in out
    assert "linker-1: trained on the labelled set set" in out
    assert holding(root, "zorblat", "secret-mrn") == {"words.txt"}
    assert holding(root, "secret-id") == {"texts.parquet", "labels.parquet"}
    assert rows(root, "SELECT text FROM labelled_texts") == [("An unrelated text.",)]
    assert rows(root, "SELECT doc_id, patient_id FROM mentions JOIN documents USING (doc_id)") == [
        ("misfiled", "other")
    ]
    assert len(rows(workspace.snapshots / "study", IDS)) == 20
    delete(model=["linker-1"], purge=True, workspace=root)

    again = notes | {"later": ("Zorblat again.", "secret-mrn"), "secret-id": (SECRET, None)}
    assert ingest(again).counts == {"notes": {"unchanged": 21, "purged": 2}}
    assert ingest_corpus(root, [tmp_path / "notes.jsonl"], "renamed").counts["renamed"]["purged"] == 2
    ingest_labels(root, [tmp_path / "labels.jsonl"], "set")
    restore(backup, root)
    assert holding(root, "zorblat", "secret-mrn") == set()

    delete(patient=["secret-mrn"], lift=True, workspace=root)
    assert ingest(again).counts["notes"]["new"] == 3


def test_a_purge_finds_a_deleted_text_whose_row_names_no_patient(ingest):
    others = {f"d{number}": (f"Asthma {number}.", "q") for number in range(12)}
    configure(ingest.root, shard_characters=800, retention_hours=0)
    ingest({"1": (SECRET, None)} | others)
    ingest({"1": (SECRET, "p")})
    delete(document=["1"], workspace=ingest.root)
    assert holding(ingest.root, "zorblat")
    delete(patient=["p"], purge=True, workspace=ingest.root)
    assert not holding(ingest.root, "zorblat")


def purge(root):
    delete(document=["1"], purge=True, workspace=root)


def test_a_purge_that_is_killed_is_finished_by_the_next_reader(ingest, tmp_path):
    ingest({"1": SECRET, "2": "Asthma."})
    workspace, log = Workspace(ingest.root), tmp_path / "log"
    take_snapshot(workspace, "study")
    process = in_new_process(
        die_at, random.Random(0).randrange(80, 110), 0, ingest.root, log, purge, ingest.root
    )
    process.join()
    assert process.exitcode and workspace.purging_file.exists() and holding(ingest.root, "zorblat")
    ensure_published(workspace)
    assert not holding(ingest.root, "zorblat") and not workspace.purging_file.exists()
    assert rows(ingest.root, IDS) == rows(workspace.snapshots / "study", IDS) == [("2",)]


def test_labelled_copies_are_found_whatever_their_form():
    texts = {
        "passage": ("x", None, "came with gout , and ZQ is to come again"),
        "holder": ("x", None, f"Title. {SECRET.upper()} More."),
        "substituted": ("x", "notes/7", "Nothing alike."),
        "edited": ("7", None, SECRET.replace("gout", "asthma")),
        "same id only": ("7", None, "A text about something else."),
        "common words": ("x", None, "came with gout"),
    }
    frame = pl.DataFrame(list(texts.values()), ["doc_id", "source_id", "text"], orient="row")
    found = find_copies(
        frame, pl.DataFrame({"request": ["r"], "corpus": "notes", "doc_id": "7", "text": SECRET})
    )
    assert [name for name, (*_, text) in texts.items() if text in found["text"]] == list(texts)[:4]


@pytest.mark.parametrize(
    "content",
    [
        "007\nb 2\n",
        '\ufeff"007"\r\n\r\n b 2 ,,\r\n',
        "Opt-outs\nPatient ID\n007\nb 2",
        "name;patient_id\nx;007\ny;b 2\n",
        "007\nb 2".encode("utf-16"),
        '{"patient_id": "007"}\n{"patient_id": "b 2"}',
    ],
)
def test_lists_of_ids_as_people_save_them(write, content):
    assert read_ids(write("ids.txt", content), ["patient_id"]) == ["007", "b 2"]


@pytest.mark.parametrize(
    ("content", "cause"), [("\n", "holds no ids"), ("a,b\nc,d\n", "no column patient_id")]
)
def test_a_list_that_is_unclear_is_refused(write, content, cause):
    with pytest.raises(MedglossError, match=cause):
        read_ids(write("ids.txt", content), ["patient_id"])
