import random
import shutil
from dataclasses import replace

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from medgloss.errors import MedglossError
from medgloss.evaluation.senses import score_senses
from medgloss.senses import model as model_module
from medgloss.senses.instances import best_senses
from medgloss.senses.model import load_senses
from medgloss.senses.options import METHODS
from tests.senses import world

TEST = world.examples(10, seed=3)


def scores(folder, examples=TEST, glossary=None, **settings):
    model = load_senses(folder, threads=1, **settings)
    return model.score(examples.texts, examples.instances, glossary or world.glossary())


def chosen(folder, examples=TEST, threshold=0, **settings):
    best = best_senses(scores(folder, examples, **settings), len(examples.gold), threshold=threshold)
    return best["concept_id"]


@pytest.mark.parametrize("method", METHODS)
def test_each_method_learns_the_senses(trained, method):
    folder = trained(method, predict="concept") if method == "text" else trained(method)
    assert (chosen(folder) == TEST.gold).mean() >= 0.8
    totals = scores(folder).group_by("instance").agg(pl.sum("score"))["score"]
    assert totals.to_list() == pytest.approx([1] * len(TEST.gold))


@pytest.mark.parametrize("method", METHODS)
def test_no_label_leaks(trained, method):
    folder = trained(method, predict="concept") if method == "text" else trained(method)
    rng = random.Random(0)
    reordered = [rng.sample(each, len(each)) for each in TEST.instances["candidates"].to_list()]
    gold = TEST.gold.shuffle(seed=0)
    # Callers' frames carry the labels in further columns.
    honest = replace(TEST, instances=TEST.instances.with_columns(gold=TEST.gold))
    shuffled = replace(
        TEST, instances=TEST.instances.with_columns(candidates=pl.Series(reordered), gold=gold)
    )

    found = scores(folder, shuffled)

    assert_frame_equal(found, scores(folder, honest), check_exact=True)
    assert score_senses(TEST.gold, gold, found, threshold=0).accuracy < 0.4


@pytest.mark.parametrize("method", ["combined", "rce", "mean"])
def test_scores_do_not_depend_on_the_batch(trained, method, monkeypatch):
    together = scores(trained(method))
    monkeypatch.setattr(model_module, "_CHUNK_CHARACTERS", 3000)
    assert_frame_equal(scores(trained(method)), together, abs_tol=1e-5)


@pytest.mark.parametrize(
    "settings",
    [
        {"predict": "concept"},
        {"clean_text": True},
        {"type_embedding": False, "relation_embedding": False, "term_embedding": False},
    ],
)
def test_variants_of_rce_learn(trained, settings):
    assert (chosen(trained("rce", **settings)) == TEST.gold).mean() >= 0.8


def test_only_the_concept_embedding_parts_senses_of_one_type(trained):
    def gaps(folder):
        found = scores(folder).pivot("concept_id", index="instance", values="score")
        return (found["infarct"] - found["leak"]).abs().max()

    assert gaps(trained("rce", concept_embedding=False)) < 1e-6
    assert gaps(trained("rce")) > 0.5


@pytest.mark.parametrize("method", ["combined", "lexical", "rce", "weighted"])
def test_an_unseen_term_is_scored_from_the_terminology(trained, method):
    unseen = world.examples(3, seed=4, concepts=("joints", "chamber"))
    assert chosen(trained(method), unseen).to_list() == unseen.gold.to_list()


def test_an_unseen_sense_of_a_trained_term_can_win(trained):
    new = {"index": ("MI", "mitotic index", "Finding", "tumour nuclei mitoses grading biopsy")}
    asked = world.marked(("Grading the tumour biopsy: mitoses in nuclei give a mitotic *MI*.", "index"))
    instances = asked.instances.with_columns(candidates=pl.lit(["infarct", "leak", "talk", "index"]))
    found = scores(
        trained("lexical"), replace(asked, instances=instances), world.glossary(world.CONCEPTS | new)
    )
    assert found["concept_id"][0] == "index"


@pytest.mark.parametrize("term", ["MI", "RA"])
def test_a_context_that_says_nothing_gets_no_concept(trained, term):
    blank = world.marked((f"See *{term}* below.", None))
    assert chosen(trained("lexical"), blank, load_senses(trained("lexical")).threshold).to_list() == [None]


def test_one_sense_holds_through_a_document(trained):
    text = "Troponin rose after the MI, and a coronary stent was placed. A murmur followed the MI."
    starts = [text.index("MI"), text.rindex("MI")]
    instances = pl.DataFrame(
        {
            "doc": 0,
            "start_char": starts,
            "end_char": [at + 2 for at in starts],
            "candidates": [world.TRAINED[:3]] * 2,
        }
    )
    both = replace(TEST, texts=pl.Series([text]), instances=instances)
    first, second = scores(trained("combined"), both).partition_by("instance", include_key=False)
    assert_frame_equal(first, second)
    assert_frame_equal(
        scores(trained("combined"), replace(both, instances=instances[1:])).drop("instance"), first
    )


def test_senses_seen_in_training_are_candidates_if_the_terminology_has_them(trained):
    asked = world.marked(
        ("Frost, snow and freezing *Colds* in winter.", "chill"), ("Frost and *sleet*.", None)
    )
    assert chosen(trained("lexical"), asked).to_list() == ["chill", None]
    without = world.glossary({key: each for key, each in world.CONCEPTS.items() if key != "chill"})
    assert scores(trained("lexical"), asked, without)["concept_id"].to_list() == ["virus"]


def test_without_a_transformer_a_model_is_the_lexical_one(trained, tmp_path):
    folder = shutil.copytree(
        trained("combined"), tmp_path / "model", ignore=shutil.ignore_patterns("encoder")
    )
    assert load_senses(folder, transformer=False).method == "lexical"
    assert chosen(folder, transformer=False).to_list() == chosen(trained("lexical")).to_list()


def test_no_instances_give_no_scores(trained):
    assert scores(trained("combined"), world.marked()).is_empty()


@pytest.mark.parametrize("name", ["model.json", "lexicon.safetensors", "senses.parquet"])
def test_a_damaged_model_is_named(trained, tmp_path, name):
    folder = shutil.copytree(trained("lexical"), tmp_path / "model")
    (folder / name).write_bytes((folder / name).read_bytes()[:20])
    with pytest.raises(MedglossError, match=r"Cannot load the sense model in .*model"):
        load_senses(folder)
