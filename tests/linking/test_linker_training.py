import itertools
import random

import numpy as np
import polars as pl
import pytest
from scipy.optimize import check_grad

from medgloss.annotation.annotator import Annotator
from medgloss.errors import MedglossError
from medgloss.frames import TAGGED
from medgloss.linking import vectors
from medgloss.linking.choice import Choices
from medgloss.linking.dense import WIDTH
from medgloss.linking.learnt import Learnt
from medgloss.linking.methods import train_linker
from medgloss.linking.model import CascadeModel
from medgloss.linking.options import LinkerOptions
from medgloss.linking.vectors import VectorIndex, build_vectors
from medgloss.text.batch import TextBatch
from tests.linking.answers import answers, pairs
from tests.linking.conftest import TABLE
from tests.tiny_encoders import write_encoder

TAUGHT = [
    ("wheezy chest", ["asthma"]),
    ("MS", ["stenosis"]),
    ("tykerb", ["lapatinib"]),
    ("twin trouble", ["htn", "asthma"]),
    ("severe pneumonia", []),
]
SITES = "knee hip wrist elbow ankle shoulder thumb skull rib jaw heel spine".split()
SLANG = {"fracture": "snapped", "dislocation": "popped", "contusion": "bruised", "laceration": "gashed"}


@pytest.fixture(scope="module")
def train(tmp_path_factory):
    def train_on(terminology, rows, dev=()):
        folder, scratch = tmp_path_factory.mktemp("model"), tmp_path_factory.mktemp("scratch")
        report = train_linker(
            pairs(rows), pairs(dev), terminology, LinkerOptions(), folder, scratch, held_out=True
        )

        def at_work(terminology):
            model, out = CascadeModel.load(folder), tmp_path_factory.mktemp("vectors")
            build_vectors(terminology.ngrams, model.embeddings, out)
            return model.cascade(terminology, VectorIndex.open(out))

        return at_work, report

    return train_on


@pytest.fixture(scope="module")
def taught(train, terms):
    at_work, report = train(terms, TAUGHT, [("losec", ["omeprazole"])])
    assert report["accuracy"] == 0
    return at_work


def test_every_label_is_learnt_and_outvotes_a_name(taught, terms):
    assert answers(
        taught(terms),
        ["Wheezy chests", "very wheezy chest", "MS", "twin trouble", "severe pneumonia", "losec"],
    ) == {
        "Wheezy chests": ("asthma", "learnt"),
        "very wheezy chest": ("asthma", "ngram"),
        "MS": ("stenosis", "learnt"),
        "twin trouble": ("asthma htn", "learnt"),
        "severe pneumonia": None,
        "losec": ("omeprazole", "learnt"),
    }


def test_a_model_serves_a_later_release(taught, make_terminology):
    later = TABLE.replace("lapatinib,Lapatinib,lapatinib ditosylate", "aaa,Lorlatinib,")
    found = answers(taught(make_terminology(later)), ["wheezy chest", "tykerb", "lorlatinib"])
    assert list(found.values()) == [("asthma", "learnt"), None, ("aaa", "name")]


def test_annotate_finds_learnt_wordings_and_keeps_nested_spans(taught, terms):
    learnt = Learnt.of(None, terms, given={}, linker=taught(terms))
    annotator = Annotator([terms], learnt={terms.name: {"en": learnt}})
    text = "A wheezy chest (WC), MS, insulin, and breast and ovarian cancer."
    start = text.index("breast")
    spans = pl.DataFrame(
        [(0, start, len(text) - 1, "Illness", 0.9), (0, start, start + 6, "Site", 0.9)], TAGGED, orient="row"
    )

    def found(tagged):
        return (
            annotator.annotate(TextBatch(pl.Series([text])), tagged)
            .mentions.select("text", "concept_id")
            .rows()
        )

    common = [
        ("wheezy chest", "asthma"),
        ("WC", "asthma"),
        ("MS", "stenosis"),
        ("insulin", "insulin"),
        ("breast", "organ"),
    ]
    assert found(None) == [*common, ("ovarian cancer", "ovary")]
    assert found(spans) == [*common, *(("breast and ovarian cancer", each) for each in ("breast", "ovary"))]


def test_synonyms_alone_teach_which_words_stand_for_each_other(train, make_terminology):
    rows = [f"{site},{site} calculus,{site} stone" for site in SITES] + [
        "gland,gland calculus,",
        "cyst,gland cyst,",
    ]
    terminology = make_terminology("\n".join(["concept_id,name,synonyms", *rows]))
    assert answers(CascadeModel().cascade(terminology), ["gland stone"]) == {"gland stone": None}
    assert answers(train(terminology, [])[0](terminology), ["gland stone"]) == {
        "gland stone": ("gland", "ngram")
    }


def test_the_reranker_carries_labels_over_to_concepts_that_they_lack(train, make_terminology):
    injuries = list(itertools.product(SLANG, SITES))
    terminology = make_terminology(
        "\n".join(["concept_id,name", *(f"{a}-{b},{a} of {b}" for a, b in injuries)])
    )
    rng = random.Random(0)
    rng.shuffle(injuries)
    unseen, seen = injuries[:6], injuries[6:]
    rows = [(f"{side} {SLANG[a]} {b}", [f"{a}-{b}"]) for side in ("left", "right", "old") for a, b in seen]
    for (a, b), (c, d) in itertools.pairwise(seen):
        rows.append((f"{SLANG[a]} {b} and {SLANG[c]} {d}", [f"{a}-{b}", f"{c}-{d}"]))
    rng.shuffle(rows)
    expected = {f"{SLANG[a]} {b}": (f"{a}-{b}", "reranked") for a, b in unseen}
    (a, b), (c, d) = seen[0], seen[9]
    expected[f"{SLANG[a]} {b} and {SLANG[c]} {d}"] = (" ".join(sorted([f"{a}-{b}", f"{c}-{d}"])), "split")
    assert not any(answers(CascadeModel().cascade(terminology), expected).values())
    cascade = train(terminology, rows)[0](terminology)
    assert cascade.joiner
    assert answers(cascade, [*expected, "lorlatinib", "?"]) == expected | {"lorlatinib": None, "?": None}
    assert answers(cascade, ["?"]) == {"?": None}


def test_the_loss_has_the_gradient_that_it_gives():
    rng = np.random.default_rng(0)
    query = np.repeat(np.arange(10), 4)
    choices = Choices(query, rng.random(40) < 0.3, query < 3)
    assert check_grad(lambda x: choices.loss(x)[0], lambda x: choices.loss(x)[1], rng.normal(size=40)) < 1e-4


def test_clusters_find_a_vector_that_is_there(monkeypatch):
    monkeypatch.setattr(vectors, "_NAMES_PER_CLUSTER", 10)
    stored = np.random.default_rng(0).normal(size=(300, WIDTH)).astype(np.float32) / np.sqrt(WIDTH)
    index = VectorIndex.in_memory(stored, np.arange(1000, 1300))
    assert len(index.centres) == 31
    assert [each.tolist() for each in index.nearest(stored, 1)] == [list(range(300)), list(range(1000, 1300))]


def test_generate_rerank_is_trained_and_scored_as_any_linker(terms, tmp_path):
    encoder = write_encoder(tmp_path / "encoder", TABLE.splitlines())
    sizes = {"generator_epochs": 8, "generator_width": 16, "generator_layers": 1, "reranker_epochs": 1}
    options = LinkerOptions(method="generate-rerank", encoder=str(encoder), min_score=0, **sizes)
    (tmp_path / "model").mkdir()
    labelled = pairs(TAUGHT)
    report = train_linker(labelled, labelled, terms, options, tmp_path / "model", tmp_path, held_out=False)
    assert report["n_mentions"] == len(TAUGHT)
    assert "generate-rerank" in report["by_method"]
    with pytest.raises(MedglossError, match="--generator-width is a setting of generate-rerank"):
        LinkerOptions(generator_width=16)
