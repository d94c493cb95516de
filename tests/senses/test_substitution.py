import polars as pl
import pytest
from polars.testing import assert_frame_equal

from medgloss import frames
from medgloss.errors import MedglossError
from medgloss.senses.options import SubstituteOptions
from medgloss.senses.substitution import substitute
from tests.senses import world

INVENTORY = pl.DataFrame(
    [(key, name, name != each[0]) for key, each in world.CONCEPTS.items() for name in each[:2]],
    ["concept_id", "name", "preferred"],
    orient="row",
)


def documents(*texts):
    return pl.DataFrame({"doc_id": [f"d{number}" for number in range(len(texts))], "text": texts})


def made(*texts, **settings):
    return substitute([documents(*texts)], INVENTORY, SubstituteOptions(**{"min_examples": 1} | settings))


def test_long_forms_give_way_and_become_the_labels():
    found = made(
        "🙂 Myocardial infarction (MI) is common. Myocardial-infarctions kill.",
        "Mitral insufficiency dilates the right atrium.",
        "Rheumatoid arthritis hurts.",
    )
    assert (found.texts.schema, found.labels.schema) == (frames.LABELLED_TEXTS, frames.LABELS)
    assert found.texts.select("text", "source_id").rows() == [
        ("🙂 MI is common. MI kill.", "d0"),
        ("MI dilates the right atrium.", "d1"),
        ("Mitral insufficiency dilates the RA.", "d1"),
        ("RA hurts.", "d2"),
    ]
    assert found.labels.select("start_char", "end_char", "text", "concept_ids").rows() == [
        (2, 4, "MI", ["infarct"]),
        (0, 2, "MI", ["leak"]),
        (33, 35, "RA", ["chamber"]),
        (0, 2, "RA", ["joints"]),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "It was myocardial. Infarction followed.",
        "An infarction myocardial.",
        "Myocardial infarction with mitral insufficiency.",
        "A myocardial infarction.",
        "",
        None,
    ],
)
def test_what_is_no_new_example_of_one_sense_is_left_out(text):
    found = made("A myocardial infarction.", "A mitral insufficiency.", text)
    assert found.texts["source_id"].to_list() == ["d0", "d1"]


def test_the_commonest_abbreviations_are_counted_before_sampling_and_batches_do_not_matter():
    counts = {
        "right atrium": 20,
        "rheumatoid arthritis": 2,
        "myocardial infarction": 6,
        "mitral insufficiency": 6,
    }
    corpus = documents(*(f"Case {number} of {name}." for name, n in counts.items() for number in range(n)))
    options = SubstituteOptions(abbreviations=1, min_examples=2, max_examples=3)

    found = substitute([corpus], INVENTORY, options)

    assert sorted(found.labels["concept_ids"].list.first()) == ["chamber"] * 3 + ["joints"] * 2
    assert "abbreviations left out as less common: 1" in found.notes
    assert_frame_equal(substitute(corpus.reverse().iter_slices(5), INVENTORY, options).texts, found.texts)


def test_what_cannot_make_a_set_is_explained():
    with pytest.raises(MedglossError, match="No abbreviation has two senses"):
        made("A myocardial infarction.", "Nothing.")
    with pytest.raises(MedglossError, match="No abbreviation has two senses"):
        made("Nothing.")
    with pytest.raises(MedglossError, match="no documents"):
        substitute([], INVENTORY, SubstituteOptions())
    with pytest.raises(MedglossError, match="no abbreviation with two or more long forms"):
        substitute([documents("Text.")], INVENTORY[:2], SubstituteOptions())
