import polars as pl
import pytest

from medgloss.annotation.annotator import Annotator
from medgloss.frames import LABELS, TAGGED
from medgloss.linking.examples import gold_links
from medgloss.linking.label_types import label_types
from medgloss.linking.learnt import Learnt
from medgloss.text.batch import TextBatch


def link(terminology, text, *spans, types=("Disease",), taught="", gold=()):
    """The mentions, where a tagger has found each of `spans` as an Illness."""
    rows = [(0, text.rindex(span), text.rindex(span) + len(span), "Illness", 0.9) for span in spans]
    labels = [
        {"doc": 0, "start_char": taught.rindex(span), "end_char": taught.rindex(span) + len(span)}
        | {"text": span, "label": "Illness", "concept_ids": ids, "concept_names": None}
        for span, ids in [("", None), *gold]
    ]
    schema = {name: (LABELS | TAGGED)[name] for name in labels[0]}
    links = gold_links(TextBatch(pl.Series([taught])), pl.DataFrame(labels, schema))
    annotator = Annotator(
        [terminology], learnt={"terms": {"en": Learnt.of(links, terminology, given={"Illness": types})}}
    )
    found = annotator.annotate(TextBatch(pl.Series([text])), pl.DataFrame(rows, TAGGED, orient="row"))
    return found.mentions.select("text", "label", "concept_id", "method").rows()


@pytest.mark.parametrize(
    ("span", "concept_id", "method"),
    [
        ("Heart failure", "hf", "name"),
        ("cold", "cold", "name"),
        ("severe thrombocytopenia", "thrombo", "ngram"),
        ("thrombocytopoenia", "thrombo", "name"),
        ("hyperkalemic paralysis", None, "unlinked"),
        ("sore knee", None, "unlinked"),
        ("lithium", None, "unlinked"),
    ],
)
def test_spans_link_within_their_types(terminology, span, concept_id, method):
    assert link(terminology, f"It was {span}.", span) == [(span, "Illness", concept_id, method)]


def test_a_label_with_no_types_links_to_any(terminology):
    assert link(terminology, "On lithium.", "lithium", types=()) == [
        ("lithium", "Illness", "lithium", "name")
    ]


def test_the_dictionary_keeps_only_other_types_outside_the_spans(terminology):
    found = link(terminology, "Gout, lithium, and knee pain.", "knee pain")
    assert found == [("lithium", "Drug", "lithium", "name"), ("knee pain", "Illness", None, "unlinked")]


def test_a_text_with_no_spans_keeps_its_other_types(terminology):
    assert link(terminology, "Gout and lithium.") == [("lithium", "Drug", "lithium", "name")]


def test_a_defined_short_form_links_as_its_long_form(terminology):
    found = link(terminology, "Mitral stenosis (MS) is rare. MS worsens.", "MS")
    assert found == [("MS", "Illness", "stenosis", "definition")]


@pytest.mark.parametrize(
    ("span", "concept_id", "method"),
    [
        ("podagra", "gout", "learnt"),
        ("weak pump", "hf", "learnt"),
        ("WP", None, "unlinked"),
        ("fits", None, "unlinked"),
        ("anemia", "anemia", "name"),
    ],
)
def test_training_teaches_the_wordings_that_it_agrees_on(terminology, span, concept_id, method):
    taught = "Podagra, fits, anemia and a weak pump (WP)."
    gold = [("Podagra", ["OMIM:1"]), ("WP", ["hf"]), ("fits", ["hf"]), ("fits", ["ms"]), ("anemia", ["hf"])]
    found = link(terminology, f"It was {span}.", span, taught=taught, gold=gold)
    assert found == [(span, "Illness", concept_id, method)]


def test_types_are_given_else_learnt_else_named(terminology):
    gold_ids = {"Illness": ["MESH:hf", "OMIM:1"], "drugs": [], "Other": ["absent"], "Set": ["hf"]}
    types = label_types(gold_ids, terminology, given={"Set": ["Finding"]})
    assert types == {"Illness": ["Disease"], "drugs": ["Drug"], "Other": [], "Set": ["Finding"]}
