"""`medgloss models`."""

import io
import json
import pickle
import random
import shutil
import stat
import zipfile
from pathlib import Path

import httpx
import polars as pl

from medgloss.storage import bundles
from medgloss.storage.manifest import Model
from medgloss.storage.models import add_model, record_metrics
from medgloss.storage.writer import writing
from medgloss.tagging.options import METHODS
from tests.flows.processes import Processes, slow
from tests.flows.tagged_workspace import MENTIONS, SECRET, tagged_workspace
from tests.flows.test_training import CLUES, example
from tests.tiny_encoders import write_encoder

ACTIVE = "SELECT model_id FROM models WHERE active ORDER BY 1"


def register(*models, may_activate=True):
    """Records of taggers, as (language, development set, score)."""
    with writing("medgloss-workspace", "train", create=True) as writer:
        for language, dev_set, score in models:
            folder = writer.workspace.new_folder("tagger").name
            facts = {"language": language, "dev_set": dev_set, "dev_score": score, "folder": folder}
            model = Model(step="tagger", method="softmax", options={"seed": 0, "epochs": score * 10}, **facts)
            add_model(writer.manifest, model, may_activate=may_activate)
            scored = {"step": "tagger", "dataset": "set", "split": "test"}
            record_metrics(writer.manifest, {"f1": score / 2}, model_id=model.model_id, **scored)


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def readable(path):
    """All that a bundle holds, with its tables decoded."""
    return b"".join(
        str(pl.read_parquet(io.BytesIO(content)).rows()).encode() if name.endswith(".parquet") else content
        for name, content in members(path).items()
    )


def test_rollback_retraces_the_activations(user):
    register(("en", "a", 0.5), may_activate=False)
    assert user.sql(ACTIVE) == []
    assert "No such tagger model is active" in user.fails("models rollback tagger")
    register(("en", "a", 0.6), ("en", "a", 0.7), ("zh", "b", 0.1))
    user("models activate tagger-1")
    user("models activate tagger-1")
    assert "--language" in user.fails("models rollback tagger")
    for restored in ("tagger-3", "tagger-2"):
        user("models rollback tagger --language en")
        assert user.sql(ACTIVE) == [(restored,), ("tagger-4",)]
    assert "no earlier one" in user.fails("models rollback tagger --language en")


def test_compare_shows_what_differs(user):
    register(("en", "a", 0.5), ("en", "a", 0.6), ("en", "b", 0.9))
    compared = json.loads(user("models compare tagger-1 tagger-2 --json"))
    assert [
        (each["--epochs"], each["tagger on set test: f1"], each["active"]) for each in compared.values()
    ] == [
        (5, 0.25, False),
        (6, 0.3, True),
    ]
    assert "--seed" not in compared["tagger-1"]
    assert "sets differ" not in user("models compare tagger-1 tagger-2")
    assert "sets differ" in user("models -w medgloss-workspace compare tagger-1 tagger-3")
    assert "two or more" in user.fails("models compare tagger-1 tagger-1")


def test_a_tagger_travels_without_its_wordings_and_runs_offline(user, tmp_path_factory, prefect_api):
    expected = tagged_workspace(user, tmp_path_factory)
    assert "left out" in user("models export tagger-1")
    user("models export tagger-1 --with-words --out whole.zip")
    assert b"sore knee" in readable("whole.zip") and b"sore knee" not in readable("tagger-1.zip")
    assert Path("whole.zip").stat().st_mode & 0o077 == 0
    assert "tagger-2" in user("models import whole.zip")
    assert "tagger-1 is now active" in user("models import tagger-1.zip -w other")

    with Processes(user.folder) as processes:
        line = "-m medgloss run notes.jsonl --terminology terms.csv -w other"
        assert processes.start(*line.split(), PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL="INFO").wait() == 0
    assert user.sql(MENTIONS, "other") == expected
    assert processes.traced("loopback") and processes.traced("outside") == []
    newest = {"logs": "TIMESTAMP_DESC", "flow_runs": "START_TIME_DESC", "artifacts": "CREATED_DESC"}
    kept = [httpx.post(f"{prefect_api}/{kind}/filter", json={"sort": by}).text for kind, by in newest.items()]
    assert "annotate_shard" in processes.output() and "mentions written" in kept[-1]
    assert SECRET not in processes.output() + "".join(kept)


def label_senses(user):
    """A terminology, a labelled set, and its texts as notes.jsonl. Gives the texts."""
    rng = random.Random(0)
    examples = [
        example(f"s{n}", f"Case {n}: MS with {' '.join(rng.sample(CLUES[gold], 3))}.", "MS", "MS", gold)
        for n, gold in enumerate(list(CLUES) * 20)
    ]
    user.write("senses.jsonl", examples)
    user.write("notes.jsonl", [{"id": each["id"], "text": each["text"]} for each in examples])
    user("ingest labels senses.jsonl --dataset set")
    user("ingest terminology terms.csv")
    return [each["text"] for each in examples]


def test_models_made_of_words_need_the_option_and_then_run_elsewhere(user):
    label_senses(user)
    user("train senses --dataset set --method lexical")
    user("run notes.jsonl")
    user("train word2vec --dimensions 8 --epochs 1")
    for model in ("senses-1", "word2vec-1"):
        assert "--with-words" in user.fails(f"models export {model}")
        assert not Path(f"{model}.zip").exists()
        user(f"models export {model} --with-words")
        user(f"models import {model}.zip -w other")
    user("run notes.jsonl --terminology terms.csv -w other")
    for query in (MENTIONS, "FROM word_vectors ORDER BY word"):
        assert user.sql(query, "other") == user.sql(query) != []


def test_a_linker_needs_the_option_only_once_labels_have_taught_it(user):
    slang = [example(f"t{n}", f"Day {n}: podagra.", "podagra", "Illness", "D1") for n in range(20)]
    user.write("labels.jsonl", slang)
    user.write("asked.csv", "term\npodagra\n")
    user("ingest terminology terms.csv")
    user("ingest labels labels.jsonl --dataset set")
    user("train linker")
    user("models export linker-1")
    assert "linker-2 is now active" in user("train linker --dataset set")
    assert "--with-words" in user.fails("models export linker-2")
    user("models export linker-2 --with-words")
    for model in ("linker-1", "linker-2"):
        assert f"{model} is now active" in user(f"models import {model}.zip -w other")
    user("link asked.csv --out linked.csv --terminology terms.csv -w other")
    assert pl.read_csv("linked.csv")["concept_id"].to_list() == ["D1"]


@slow
def test_every_method_runs_elsewhere_without_its_encoder(user):
    write_encoder(user.folder / "tiny", label_senses(user))
    user.write("tiny/notes.txt", SECRET)
    user("run notes.jsonl")
    user("train word2vec --dimensions 8 --epochs 1")
    user("run notes.jsonl --terminology terms.csv -w other")
    small = "--generator-layers 1 --generator-width 48 --generator-epochs 2 --reranker-layers 1"
    trainings = [
        *((f"senses --method {each} --encoder tiny", True) for each in ("combined", "rce")),
        ("senses --method text --predict concept --encoder tiny", True),
        *((f"senses --method {each} --dimensions 8", True) for each in ("bilstm", "mean")),
        *((f"tagger --method {each} --encoder tiny --epochs 1", False) for each in METHODS[1:]),
        ("tagger --encoder word2vec --epochs 1", True),
        (f"linker --method generate-rerank --encoder tiny {small}", False),
    ]
    exported = []
    for training, needs_words in trainings:
        user(f"train {training} --dataset set")
        [(model,)] = user.sql("SELECT model_id FROM models ORDER BY run_id DESC LIMIT 1")
        assert not needs_words or "--with-words" in user.fails(f"models export {model}")
        user(f"models export {model}" + " --with-words" * needs_words)
        assert SECRET.encode() not in readable(f"{model}.zip")
        user(f"models deactivate {model}")
        exported.append(model)
    shutil.rmtree("tiny")
    for model in exported:
        user(f"models import {model}.zip -w other")
        for workspace in ("medgloss-workspace", "other"):
            user(f"models activate {model} -w {workspace}")
            assert "Annotated 40 documents" in user(f"annotate -w {workspace}")
        assert user.sql(MENTIONS, "other") == user.sql(MENTIONS), model
        assert user.sql(MENTIONS) or not model.startswith("senses")


def described(files, **changes):
    description = json.loads(files["medgloss-model.json"])
    listed = [name for name in files if name != "medgloss-model.json"]
    return files | {"medgloss-model.json": json.dumps(description | {"files": listed} | changes)}


def test_a_bad_bundle_is_refused_and_leaves_nothing(user, tmp_path_factory, monkeypatch):
    tagged_workspace(user, tmp_path_factory)
    user("models export tagger-1")
    good, whole = members("tagger-1.zip"), Path("tagger-1.zip").read_bytes()
    link = zipfile.ZipInfo("vocab.txt")
    link.external_attr = stat.S_IFLNK << 16
    index = json.dumps({"weight_map": {"bias": "../other/model.safetensors"}})
    archives = [
        (described(good | {"pytorch_model.bin": pickle.dumps([1])}), "pickle"),
        (good | {"model.safetensors": pickle.dumps([1])}, "model.safetensors is damaged"),
        (described(good | {"../outside.json": "{}"}), "leads out"),
        (described(good | {str(user.folder / "outside.json"): "{}"}), "leads out"),
        (good | {link: "../outside.json"}, "leads out"),
        (described(good | {"model.safetensors.index.json": index}), "outside its folder"),
        (
            good | {"config.json": '{"transformers_weights": "../other.safetensors"}'},
            "sets transformers_weights",
        ),
        (described(good | {"modeling.py": "pass"}), "no part of a tagger"),
        (good | {"gold_links.parquet": b"PAR1"}, "gold_links.parquet is damaged"),
        ({name: good[name] for name in good if name != "config.json"}, "not those"),
        (good | {"medgloss-model.json": "[1"}, "damaged"),
        (described(good, format=99), "newer medgloss"),
        ({"notes.txt": "Gout."}, "has no medgloss-model.json"),
        (good | dict.fromkeys(map(str, range(bundles.MAX_FILES)), ""), "too large"),
    ]
    flipped = whole[: len(whole) // 2] + bytes([whole[len(whole) // 2] ^ 1]) + whole[len(whole) // 2 + 1 :]
    cases = [
        (whole[:-50], "cut off"),
        (flipped, "damaged"),
        (b"", "damaged"),
        (pickle.dumps([1]), "not a zip"),
    ]
    for files, cause in archives:
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        cases.append((packed.getvalue(), cause))
    for content, cause in cases:
        Path("bad.zip").write_bytes(content)
        assert cause in user.fails("models import bad.zip")
    monkeypatch.setattr(bundles, "MAX_BYTES", 1000)
    assert "too large" in user.fails("models import tagger-1.zip -w new")
    assert user.sql("SELECT model_id FROM models") == [("tagger-1",)]
    assert not [*Path().rglob("outside.json"), *Path().glob("new"), *Path().rglob("data/model-*")]
