import itertools
import shutil

import numpy as np
import polars as pl
import pytest
from safetensors.numpy import load_file

from medgloss.errors import MedglossError
from medgloss.neural.checkpoint import Checkpoint
from medgloss.neural.pieces import Pieces
from medgloss.tagging import lines
from medgloss.tagging.checks import check_training
from medgloss.tagging.options import TaggerOptions
from medgloss.tagging.tagger import Tagger
from medgloss.tagging.tags import span_keys
from medgloss.tagging.training import train_tagger
from medgloss.word2vec.vectors import WordVectors
from tests.tagging.marked import parse
from tests.tiny_encoders import write_encoder

FRAMES = ["Pain in the [{0}|Part] too.¶No [[{0}|Part] {1}|Disease].", "A [[{0}|Part] {1}|Disease] came."]
NESTED = parse(
    [
        frame.format(*names)
        for frame, *names in itertools.product(FRAMES, ["lung", "β-cell"], ["cyst", "tear"])
    ]
)
FLAT = parse(
    ["We gave [zinc|Drug] for [lung cyst|Disease].¶No [gout|Disease] came.", "A [β-zinc|Drug] too."] * 2
)
LABEL_FILE = (
    "label,name,definition\nPart,body part,An organ.\nDisease,,What ails.\nDrug,medicine,What heals.\n"
)


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return str(write_encoder(tmp_path_factory.mktemp("encoder"), [*NESTED.texts, *FLAT.texts, LABEL_FILE]))


@pytest.fixture
def train(encoder, tmp_path, write):
    def run(texts, *, described=False, word2vec=None, **settings):
        file = str(write("labels.csv", LABEL_FILE)) if described else None
        defaults = {
            "encoder": encoder,
            "epochs": 20,
            "patience": 20,
            "learning_rate": 1e-2,
            "label_file": file,
        }
        train_tagger(
            texts, texts, TaggerOptions(**defaults | settings), tmp_path / "tagger", word2vec=word2vec
        )
        return tmp_path / "tagger"

    return run


@pytest.fixture(autouse=True)
def quick_heads(monkeypatch):
    monkeypatch.setattr("medgloss.tagging.training._HEAD_RATE", 2e-2)
    monkeypatch.setattr("medgloss.tagging.head_learner._LEAST_BATCH_TOKENS", 40)
    monkeypatch.setattr("medgloss.neural.training._MOST_CHECKS", 1)


def found(folder, texts, **settings):
    return span_keys(Tagger.load(folder, threads=1, **settings).tag(texts.texts, texts.sentences))


@pytest.mark.parametrize(
    ("texts", "settings"),
    [
        (NESTED, {}),
        (NESTED, {"method": "mrc", "label_knowledge": True, "described": True}),
        (NESTED, {"method": "span", "described": True, "fusion": "concat", "frozen_labels": True}),
        (FLAT, {"method": "crf", "bilstm": True, "attention": True, "layers": 1}),
        (FLAT, {"method": "crf", "described": True, "fusion": "gated-concat", "published": True}),
        (FLAT, {"label_knowledge": True, "fusion": "product", "definitions": False}),
    ],
)
def test_each_design_learns_and_runs_from_its_folder(train, texts, settings):
    folder = train(texts, **settings)
    for precision in ("fp32", "bf16"):
        assert found(folder, texts, precision=precision) == span_keys(texts.spans)
    assert not found(folder, parse([" \u200b"]))


@pytest.mark.parametrize(
    ("architecture", "wanted"),
    [("bert", [0, 9, 9, 2, 5, 6, 2, 0, 9, 9, 2, 7, 2]), ("xlnet", [9, 9, 2, 5, 6, 2, 0, 9, 9, 2, 7, 2, 0])],
)
def test_a_question_stands_before_each_text(tmp_path, architecture, wanted):
    tokeniser = Checkpoint.find(write_encoder(tmp_path, ["a"], architecture)).tokeniser(max_tokens=8)
    ids = np.array([5, 6, 7])
    tokens = tokeniser.cover(Pieces(ids, ids, ids, np.array([2, 1]))).tokens
    asked, moved = tokeniser.ask(np.array([9, 9]), tokens)
    assert (asked.values.tolist(), asked.lengths.tolist()) == (wanted, [7, 6])
    assert np.array_equal(asked.values[moved], tokens.values)


def test_the_lower_layers_of_xlnet_carry_a_bilstm_crf(train, tmp_path):
    texts = parse(["We gave [zinc|Drug] for [lung cyst|Disease] too", "No [gout|Disease] came"])
    xlnet = write_encoder(tmp_path / "xlnet", texts.texts, "xlnet")
    folder = train(texts, method="crf", bilstm=True, encoder=str(xlnet), layers=1, epochs=15)
    assert found(folder, texts) == span_keys(texts.spans)
    assert not any("layer.1" in name for name in load_file(folder / "model.safetensors"))


def test_word2vec_is_an_embedder_that_the_folder_keeps(train, tmp_path):
    matrix = np.random.default_rng(0).normal(size=(3, 16)).astype(np.float32)
    matrix[2] = matrix[0]
    WordVectors(pl.Series(["zinc", "cyst", "tin"]), np.array([3, 2, 1]), matrix).save(tmp_path / "vectors")
    folder = train(
        FLAT, method="crf", bilstm=True, encoder="word2vec", word2vec=tmp_path / "vectors", learning_rate=1e-4
    )
    shutil.rmtree(tmp_path / "vectors")
    unseen = parse(["We gave [tin|Drug] for [lung cyst|Disease]."])
    assert found(folder, unseen) == span_keys(unseen.spans)


def test_a_sentence_longer_than_windows_and_lines_is_learnt_to_its_end(train, monkeypatch):
    monkeypatch.setattr(lines, "_LINE_WORDS", 25)
    texts = parse(["we gave [zinc|Drug] for [lung cyst|Disease] too " * 14])
    assert found(train(texts, method="crf", epochs=10), texts) == span_keys(texts.spans)


def test_the_dataset_chooses_the_head_and_the_encoder(encoder, monkeypatch):
    def method(texts, **settings):
        return check_training(texts, texts, TaggerOptions(encoder=encoder, **settings)).method

    stray = parse(["[[lung|Part] cyst|Disease]", *["[gout|Disease]"] * 60])
    assert [method(FLAT), method(NESTED), method(NESTED, flatten=True)] == ["softmax", "span", "softmax"]
    assert method(stray, method="softmax") == "softmax"
    monkeypatch.setattr("medgloss.tagging.checks.ENCODERS", {"zh": encoder})
    chinese = type(FLAT)(FLAT.texts, FLAT.sentences, FLAT.spans, "zh")
    assert check_training(chinese, chinese, TaggerOptions()).encoder == encoder


@pytest.mark.parametrize(
    ("dev", "settings", "message"),
    [
        (NESTED, {"method": "crf"}, "8 of the 20 training spans are nested.*--flatten"),
        (NESTED, {"method": "softmax"}, "flat head"),
        (parse([""]), {}, "development split has no text"),
        (NESTED, {"layers": 3}, "--layers is 3.*has 2"),
        (NESTED, {"encoder": "word2vec"}, "medgloss train word2vec"),
        (NESTED, {"encoder": "./no/such/folder"}, "not a folder"),
        (NESTED, {"label_knowledge": True}, "'Disease' has no definition"),
    ],
)
def test_what_cannot_be_trained_is_refused_at_once(encoder, dev, settings, message):
    with pytest.raises(MedglossError, match=message):
        check_training(NESTED, dev, TaggerOptions(**{"encoder": encoder} | settings))
