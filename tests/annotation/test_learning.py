import random

import polars as pl
import pytest

from medgloss.annotation.annotator import Annotator
from medgloss.frames import TAGGED
from medgloss.learning.parts import held_out, tagged_part
from medgloss.learning.senses import learn_senses
from medgloss.learning.silver import most_varied
from medgloss.learning.survey import Survey
from medgloss.linking.learnt import Learnt
from medgloss.senses.model import load_senses
from medgloss.text.batch import TextBatch
from medgloss.text.spans import SPAN, apart_from


def survey(terminology, texts):
    return Survey.of(pl.Series(texts), terminology, Annotator([terminology]))


def annotate(annotator, text, *spans):
    rows = [(0, text.index(span), text.index(span) + len(span), "Illness", 0.9) for span in spans]
    tagged = pl.DataFrame(rows, TAGGED, orient="row") if spans else None
    mentions = annotator.annotate(TextBatch(pl.Series([text])), tagged).mentions
    return mentions.select("text", "concept_id").rows()


DEFINED = ["Acute heart failure (AHF) was seen.", "She had acute heart failure (AHF)."]


@pytest.mark.parametrize(
    ("texts", "is_adopted"),
    [
        (DEFINED, True),
        (DEFINED[:1], False),
        ([*DEFINED, "An antihaemophilic factor (AHF) was given."], False),
        ([*DEFINED, *(f"Ward AHF has {number} beds." for number in range(50))], False),
    ],
)
def test_a_short_form_is_adopted_only_if_it_is_mostly_defined_alike(terminology, texts, is_adopted):
    found = survey(terminology, texts)
    assert found.adopted.table.rows() == [("AHF", "ahf")] * is_adopted
    assert found.mentions.filter(text="AHF").height <= 2


def test_an_adopted_short_form_is_found_with_no_ambiguous_term_to_learn(terminology, tmp_path):
    assert learn_senses(survey(terminology, DEFINED), None, tmp_path, seed=0)["n_ambiguous_terms"] == 0
    senses = {"en": load_senses(tmp_path)}
    assert annotate(Annotator([terminology], senses=senses), "Two AHFs, not ahf.") == [("AHFs", "ahf")]
    tagging = Annotator(
        [terminology], learnt={"terms": {"en": Learnt.of(None, terminology, given={})}}, senses=senses
    )
    assert annotate(tagging, "It was AHF.", "AHF") == [("AHF", "ahf")]


def test_synonyms_alone_teach_a_term_that_no_document_defines(terminology, tmp_path):
    rng = random.Random(0)
    clues = {
        "multiple sclerosis": "nerve brain relapse myelin",
        "mitral stenosis": "valve murmur atrium echo",
    }
    texts = [
        f"Case {number} of {term}: {' and '.join(rng.sample(words.split(), 2))}."
        for number in range(12)
        for name, words in clues.items()
        for term in (name, "MS")
    ]
    report = learn_senses(survey(terminology, texts), None, tmp_path, seed=0)
    assert (report["n_examples_by_definition"], report["n_examples_by_synonym"]) == (0, 20)
    annotator = Annotator([terminology], senses={"en": load_senses(tmp_path)})
    assert annotate(annotator, "A murmur of the valve, so MS.") == [("MS", "stenosis")]
    assert annotate(annotator, "Myelin loss in the brain, so MS.") == [("MS", "ms")]


def test_a_supplementing_tagger_takes_nothing_from_the_dictionary(terminology):
    learnt = Learnt.of(None, terminology, given={}, supplements=True)
    annotator = Annotator([terminology], learnt={"terms": {"en": learnt}})
    found = annotate(
        annotator, "Bad gout, anemia, sore knee and milk- rash.", "Bad gout", "sore knee", "milk-"
    )
    assert found == [("gout", "gout"), ("anemia", "anemia"), ("sore knee", None)]


def test_every_name_gets_a_sentence_before_any_gets_two(terminology):
    found = survey(terminology, ["Gout. Gout. Gout. Pain.", "Gout. Anemia."])
    chosen = most_varied(found.sentences, found.mentions, characters=17)
    assert chosen.rows() == [(0, 0, 5), (0, 18, 23), (1, 6, 13)]


@pytest.mark.parametrize("seed", range(3))
def test_parts_share_no_sentence_and_keep_their_spans(terminology, seed):
    rng = random.Random(seed)
    texts = [
        " ".join(rng.choices(["Bad gout.", "All well.", "Pain, anemia."], k=rng.randint(1, 9)))
        for _ in range(20)
    ]
    found = survey(terminology, texts)
    spans = found.mentions.with_columns(label="text")
    parts = [tagged_part(found.texts, each, spans, "en") for each in held_out(found.sentences, 2)]
    assert sum(len(part.sentences) for part in parts) == len(found.sentences)
    assert sum(len(part.spans) for part in parts) == len(spans)
    for part in parts:
        assert all(
            part.texts[doc][start:end] == label for doc, start, end, label in pl.DataFrame(part.spans).rows()
        )


@pytest.mark.parametrize("seed", range(3))
def test_spans_apart_are_those_that_share_no_character(seed):
    rng = random.Random(seed)
    starts = [[(rng.randrange(3), rng.randrange(60)) for _ in range(25)] for _ in range(2)]
    own, others = ([(doc, start, start + rng.randint(1, 9)) for doc, start in each] for each in starts)
    apart = [a for a in own if not any(a[0] == b[0] and a[1] < b[2] and b[1] < a[2] for b in others)]
    frames = (pl.DataFrame(each, SPAN, orient="row") for each in (own, others))
    assert sorted(apart_from(*frames).rows()) == sorted(apart)
