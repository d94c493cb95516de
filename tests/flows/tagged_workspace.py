"""A workspace with a tiny trained tagger, made once in a session and copied for each test."""

import shutil

from tests.flows.test_training import tagged
from tests.tiny_encoders import write_encoder

MENTIONS = "SELECT doc_id, start_char, end_char, label, concept_id FROM mentions ORDER BY ALL"
# A word of every note.
SECRET = "Zyxomatic"

_made = {}


def tagged_workspace(user, tmp_path_factory):
    """Give the user the workspace, still without documents, and notes.jsonl. Return the notes' mentions."""
    notes = [{"id": each["id"], "text": f"{each['text']} {SECRET} aspirin."} for each in tagged(30, 200)]
    user.write("notes.jsonl", notes)
    if not _made:
        examples = tagged(60)
        user.write("train.jsonl", examples)
        write_encoder(user.folder / "tiny", [each["text"] for each in examples])
        user("ingest terminology terms.csv -w made")
        user("ingest labels train.jsonl --dataset set --split train -w made")
        user("train tagger --dataset set --encoder tiny --epochs 20 --learning-rate 3e-3 -w made")
        shutil.rmtree("tiny")
        _made["folder"] = shutil.copytree("made", tmp_path_factory.mktemp("tagged") / "workspace")
        user.write("made/medgloss.toml", "workers = 1")
        user("run notes.jsonl -w made")
        _made["mentions"] = user.sql(MENTIONS, "made")
        assert {row[3] for row in _made["mentions"]} == {"Illness", "Drug"}
    shutil.copytree(_made["folder"], "medgloss-workspace")
    return _made["mentions"]
