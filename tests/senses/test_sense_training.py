from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from medgloss.errors import MedglossError
from medgloss.senses import ridge
from medgloss.senses.course import Course
from medgloss.senses.lessons import Lessons
from medgloss.senses.model import load_senses
from medgloss.senses.options import SenseOptions
from medgloss.senses.training import train_senses
from tests.senses import world

FEW = [("Troponin after an *MI*.", "infarct"), ("A murmur of *MI*.", "leak")]


def train(examples, folder, **settings):
    options = SenseOptions(**{"method": "lexical"} | settings)
    return train_senses(examples, world.marked(), world.glossary(), options, folder)


def test_the_summary_accounts_for_every_instance(tmp_path):
    odd = [
        ("An *MI*.", None),
        ("*MI* again.", "absent"),
        ("The *atrium*.", "chamber"),
        ("A *cold*.", "virus"),
    ]
    summary = train(world.marked(*FEW, FEW[0], *odd), tmp_path)
    assert (summary.n_instances, summary.n_examples) == (7, 3)
    assert (summary.n_without_gold, summary.n_gold_missing, summary.n_unambiguous) == (1, 1, 1)
    assert (summary.n_repeated, summary.n_missing_concepts, summary.n_terms_with_one_sense) == (1, 1, 1)
    assert summary.dev_accuracy is None


def test_terms_with_one_sense_each_are_refused(tmp_path):
    with pytest.raises(MedglossError, match="2 have a term with only one sense"):
        train(world.marked(("The *atrium*.", "chamber"), ("A *chill*.", "chill")), tmp_path)


def test_labels_of_another_terminology_are_refused(tmp_path):
    with pytest.raises(MedglossError, match="2 have one that the terminology lacks"):
        train(world.marked(("An *MI*.", "C1"), ("*MI* again.", "C2")), tmp_path)


def test_one_labelled_sense_a_term_trains_only_methods_that_read_the_terminology(tmp_path, encoder):
    one_sided = world.examples(3, seed=0, concepts=("infarct", "virus"))
    assert train(one_sided, tmp_path / "lexical").n_terms_with_one_sense == 2
    with pytest.raises(MedglossError, match="No term has examples of two senses"):
        train(one_sided, tmp_path / "rce", method="rce", encoder=encoder)


@pytest.mark.parametrize("rows", [FEW[:1], FEW, [("*MI*", "infarct")], [("急性*MI*患者", "infarct"), FEW[1]]])
def test_the_smallest_sets_give_a_working_model(tmp_path, rows):
    examples = world.marked(*rows)
    train(examples, tmp_path)
    scores = load_senses(tmp_path).score(examples.texts, examples.instances, world.glossary())
    assert scores["score"].sum() == pytest.approx(len(rows))


def test_training_twice_gives_the_same_model(tmp_path):
    for name in "ab":
        train(world.examples(8, seed=0), tmp_path / name, method="mean", dimensions=8)
    for path in (tmp_path / "a").iterdir():
        assert path.read_bytes() == (tmp_path / "b" / path.name).read_bytes(), path.name


def test_held_out_scores_equal_those_of_a_classifier_fitted_without_the_example():
    examples = world.examples(4, seed=0, concepts=("virus", "chill"))
    course = Course(examples, world.marked(), world.glossary(), seed=0)
    lessons = course.two_views
    held_out = ridge.fit_ridge(course.clues, lessons)[1]

    others = Lessons(lessons.cases, lessons.views[:, 1:], lessons.answers[1:])
    refitted = ridge.fit_ridge(course.clues, others)[0]

    direct = refitted.scores(course.clues, np.repeat(lessons.views[0, 0], 2), np.arange(2))
    assert held_out[:2] == pytest.approx(direct, abs=1e-4)


@pytest.mark.parametrize("untrained", [[], ["joints"]])
def test_wrong_development_labels_make_the_scores_less_sure(tmp_path, untrained):
    examples, dev = world.examples(8, seed=0), world.examples(20, seed=1, concepts=("virus", "chill"))
    offered = dev.instances.with_columns(candidates=pl.lit(["virus", "chill", *untrained]))
    noisy = replace(dev, instances=offered, gold=pl.concat([dev.gold[:16].reverse(), dev.gold[16:]]))
    train_senses(examples, noisy, world.glossary(), SenseOptions(method="lexical"), tmp_path)
    scores = load_senses(tmp_path).score(dev.texts, dev.instances, world.glossary())
    assert scores.group_by("instance").agg(pl.max("score"))["score"].mean() == pytest.approx(0.6, abs=0.1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "svm"}, "Choose one of combined"),
        ({"threshold": 1.5}, "--threshold must be from 0 to 1"),
        ({"threshold": float("nan")}, "--threshold must be from 0 to 1"),
        ({"concept_embedding": False}, "Only --method rce"),
        ({"method": "bilstm", "predict": "concept"}, "need --method rce"),
    ],
)
def test_bad_options_are_refused(settings, message):
    with pytest.raises(MedglossError, match=message):
        SenseOptions(**settings)
