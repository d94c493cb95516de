"""Each sentence marks its mentions as [text|concept]; an empty concept is a mention with none."""

import random
import re

import polars as pl
import pytest

from medgloss.annotation.annotator import Annotator
from medgloss.annotation.dictionary import dictionary_mentions
from medgloss.frames import MENTIONS
from medgloss.terminology.terms import find_terms
from medgloss.text.batch import TextBatch

MARK = re.compile(r"\[([^|\]]+)\|(\w*)\]")

KINDS = {
    "letter case": "[GOUT|gout], then [Heart Failure|hf].",
    "plurals": "Two [metastases|metastasis] and [anemias|anemia] with [pains|pain].",
    "British spelling": "Mild [anaemia|anemia].",
    "hyphens": "A [heart-failure|hf] clinic for [non Hodgkin lymphoma|nhl] or [nonhodgkin lymphoma|nhl].",
    "digits": "[IL2|il2], [IL-2|il2] and [interleukin-2|il2], but not IL-23 or IL2R.",
    "possessives": "[Addison’s disease|addison] and [Graves disease|graves].",
    "accents": "[Meniere disease|meniere] or [Me\u0301nie\u0300re's disease|meniere].",
    "Greek letters": "Carriers of [α-thalassemia|thal] and [α thalassaemia|thal].",
    "inverted names": "[Colonic neoplasms|colon], mostly [colon cancer|colon].",
    "longest name": "Admitted in [acute heart failure|ahf].",
    "a letter in a name": "[Hepatitis A|hepa] and [hepatitis|hep] C.",
    "whole words": "Painting in Spain, and gouty ragout.",
    "sentence ends": "It spared the heart. Failure came later.",
    "wrapped lines": "Signs of [heart\r\nfailure|hf] remain.",
    "an acronym that is a word": "She was sad, and has [SAD|sad].",
    "a class and no concept": "The disease spread.",
    "Chinese": "患者有[慢性胃炎|chronic]，其母有[胃炎|gastritis]史及[gout|gout]。",
    "offsets": "İİ 👩‍⚕️ ß\r\n\r\n\t[gout|gout] \u200b[pain|pain]",
    "a long token": "[Gout|gout] " + "x{}\\" * 3000 + " [pain|pain].",
    "a long document": "All is well. " * 5000 + "[Gout|gout].",
    "a definition is carried": "[Acute heart failure|ahf] ([AHF|ahf]) is grave. [AHF|ahf] recurs.",
    "a definition beats the terminology": "High flow (HF) oxygen was given. HF helped.",
    "a definition picks a sense": "[Mitral stenosis|stenosis] ([MS|stenosis]), not [multiple sclerosis|ms].",
    "the document settles a sense": "She has [multiple sclerosis|ms]. Her [MS|ms] is quiet.",
    "nothing settles a sense": "Her [MS|] is quiet.",
    "nothing": "",
}


def parse(marked):
    text, mentions = "", []
    parts = MARK.split(marked)
    for before, word, concept in zip(parts[::3], parts[1::3], parts[2::3], strict=False):
        text += before + word
        mentions.append((len(text) - len(word), len(text), word, concept or None))
    return text + parts[-1], mentions


def annotate(texts, *terminologies):
    return Annotator(terminologies).annotate(TextBatch(pl.Series(texts, dtype=pl.String)))


def listed(mentions):
    return mentions.select("start_char", "end_char", "text", "concept_id").rows()


@pytest.mark.parametrize("kind", KINDS)
def test_kind(kind, terminology):
    text, expected = parse(KINDS[kind])
    mentions = annotate([text], terminology).mentions
    assert listed(mentions) == expected
    assert mentions.schema == MENTIONS


def test_a_texts_mentions_do_not_depend_on_its_batch(terminology):
    cases = [parse(marked) for marked in [*KINDS.values(), "It ends at the heart", "failure opens it"]]
    random.Random(0).shuffle(cases)
    mentions = annotate([text for text, _ in cases], terminology).mentions
    assert [listed(mentions.filter(doc=doc)) for doc in range(len(cases))] == [found for _, found in cases]


def test_mentions_in_random_text_are_slices_that_never_overlap(terminology):
    rng = random.Random(1)
    pieces = [
        "gout",
        "heart",
        "failure",
        "acute",
        "(AHF)",
        "HF",
        "胃炎",
        "慢性",
        "İ",
        "😀",
        "\n",
        "-",
        "'s",
        ".",
        "\0",
    ]
    texts = ["".join(rng.choice(pieces) + rng.choice(["", " "]) for _ in range(40)) for _ in range(300)]
    mentions = annotate(texts, terminology).mentions
    assert len(mentions) > 1000
    reached = {}
    for doc, start, end, text in mentions.select("doc", "start_char", "end_char", "text").rows():
        assert texts[doc][start:end] == text
        assert start >= reached.get(doc, 0)
        reached[doc] = end


def test_an_ambiguous_mention_lists_its_candidates(terminology):
    found = annotate(["Her MS is quiet."], terminology)
    assert found.mentions.select("method", "score").rows() == [("ambiguous", None)]
    assert found.candidates.select("concept_id", "score").rows() == [("ms", 0.5), ("stenosis", 0.5)]


def test_a_labelled_spelling_counts_where_only_its_acronym_would(terminology):
    batch = TextBatch(pl.Series(["Sad and sad, with Hf and hf."]))
    found = [
        dictionary_mentions(batch, find_terms(batch.tokens), terminology.index, ignored=(), labelled=labelled)
        for labelled in ((), ("sad", "Hf", "hf"))
    ]
    assert [sorted(each["start_char"]) for each in found] == [[], [0, 8, 18]]


def test_a_second_terminology_takes_no_mention_away(terminology, make_terminology):
    other = make_terminology("concept_id,name\nX1,gout\nX2,severe pain\n", "other")
    mentions = annotate(["Gout with severe pain."], terminology, other).mentions
    assert mentions.select("text", "concept_id", "terminology").rows() == [
        ("Gout", "X1", "other"),
        ("Gout", "gout", "terms"),
        ("severe pain", "X2", "other"),
        ("pain", "pain", "terms"),
    ]
