import polars as pl
import pytest

from medgloss.annotation.annotator import Annotator
from medgloss.senses.instances import best_senses
from medgloss.senses.model import load_senses
from medgloss.terminology.build import build_index
from medgloss.terminology.terminology import Terminology
from medgloss.text.batch import TextBatch
from medgloss.text.spans import SPAN
from tests.senses import world


@pytest.fixture(scope="module")
def annotator(tmp_path_factory, trained):
    """Its terminology does not list "cold" for low temperature, which only the model knows."""
    folder = tmp_path_factory.mktemp("terminology")
    for name, table in world.tables().items():
        if name == "names":
            table = table.remove(concept_id="chill", name="cold")
        table.sink_parquet(folder / f"{name}.parquet")
    build_index(folder, folder)
    return Annotator([Terminology("small", folder, folder)], senses={"en": load_senses(trained("lexical"))})


def test_annotate_gives_the_senses_that_evaluate_does(annotator):
    test = world.examples(4, seed=5, concepts=tuple(world.CONCEPTS))
    model, glossary = annotator.senses["en"], annotator.terminologies[0].glossary
    expected = best_senses(model.score(test.texts, test.instances, glossary), 28, threshold=model.threshold)

    found = annotator.annotate(TextBatch(test.texts))

    mentions = test.instances.join(found.mentions, on=SPAN, maintain_order="left")
    assert mentions["concept_id"].to_list() == expected["concept_id"].to_list() == test.gold.to_list()
    assert mentions["score"].to_list() == pytest.approx(expected["score"].to_list())
    assert found.candidates.height == test.instances["candidates"].list.len().sum()


def test_a_definition_wins_and_a_blank_context_gets_no_concept(annotator):
    texts = ["Troponin, angina and a stent after mitral insufficiency (MI). Coronary MI.", "See MI below."]
    mentions = annotator.annotate(TextBatch(pl.Series(texts))).mentions.filter(text="MI")
    assert mentions.select("concept_id", "method").rows() == [("leak", "definition")] * 2 + [
        (None, "ambiguous")
    ]


@pytest.mark.parametrize("text", ["Nothing here.", "A right atrium.", ""])
def test_a_batch_without_ambiguous_names_has_no_candidates(annotator, text):
    assert annotator.annotate(TextBatch(pl.Series([text]))).candidates.is_empty()
