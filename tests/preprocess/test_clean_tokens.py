import sys

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nltk.stem import WordNetLemmatizer

from medgloss.errors import MedglossError
from medgloss.frames import TOKENS
from medgloss.preprocess.options import PreprocessOptions
from medgloss.preprocess.tokens import clean_tokens
from medgloss.preprocess.wordnet import ShippedWordNet, lemmatise
from medgloss.readers import limits


def tokens_of(text, **options):
    return " ".join(clean_tokens(pl.Series([text]), PreprocessOptions(**options))["token"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("RESULTS: The kidneys of the mice showed lesions.", "kidney mouse lesion"),
        ("AIDS, MS, ALS and pus", "aids ms als pus"),
        ("no fever, not ALL, Down syndrome", "no fever not all down syndrome"),
        ("vitamin D and T cells", "vitamin d t cell"),
        ("A case of hepatitis A. I saw type I", "case hepatitis a saw type i"),
        ("US or us, WHO or who", "us who"),
        ("a mass, the masses, less diabetes, two doses", "mass mass less diabetes two dose"),
        ("Crohn's disease, Crohn’s disease, doesn't", "crohn disease crohn disease not"),
        ("IL-2/β-blockers (5 µg) ﬁbrosis", "il 2 β blocker 5 μg fibrosis"),
        ("Sjögren Sjo\u0308gren", "sjögren sjögren"),
        ("患者的糖尿病和高血压，CT检查", "患者 糖尿病 高血压 ct 检查"),
    ],
)
def test_tokens(text, expected):
    assert tokens_of(text) == expected


def test_users_add_and_protect_words():
    text = "Patients with results, IT and it, US, hepatitis A"
    assert tokens_of(text) == "patient us hepatitis a"
    assert tokens_of(text, stop_words=("Patient", "us", "a")) == "hepatitis"
    assert (
        tokens_of(text, protected_words=("patients", "results", "IT")) == "patients results it us hepatitis a"
    )


@pytest.mark.parametrize("word", ["heart failure", "COVID-19", ""])
def test_a_word_that_cannot_match_is_refused(word):
    with pytest.raises(MedglossError, match="would never match"):
        PreprocessOptions(stop_words=(word,))


def test_rows_carry_their_text_position_and_offsets():
    tokens = clean_tokens(pl.Series(["😀 the fevers", None, "", "of", "é coughs"]), PreprocessOptions())
    assert tokens.schema == TOKENS
    assert tokens.rows() == [(0, 0, 6, 12, "fever"), (4, 0, 0, 1, "é"), (4, 1, 2, 8, "cough")]


@pytest.mark.parametrize("texts", [[], [""], [None], [" ."]])
def test_nothing_gives_an_empty_frame(texts):
    assert clean_tokens(pl.Series(texts, dtype=pl.String), PreprocessOptions()).equals(TOKENS.to_frame())


PIECES = [
    "cells",
    "the",
    "A",
    "I",
    " ",
    " ",
    "-",
    "'",
    "’s",
    "\n",
    "é",
    "\u0301",
    "😀",
    "𠀀",
    "肺炎",
    "的",
    "7",
]


@settings(derandomize=True, deadline=None, max_examples=120)
@given(st.lists(st.lists(st.sampled_from(PIECES) | st.characters(codec="utf-8")).map("".join), max_size=4))
def test_offsets_are_ordered_and_a_batch_equals_its_texts_alone(texts):
    options = PreprocessOptions()
    tokens = clean_tokens(pl.Series(texts, dtype=pl.String), options)
    for doc, text in enumerate(texts):
        rows = tokens.filter(pl.col("doc") == doc).drop("doc").rows()
        assert rows == clean_tokens(pl.Series([text]), options).drop("doc").rows()
        reached = 0
        for index, (position, start, end, token) in enumerate(rows):
            assert position == index and reached <= start < end <= len(text)
            assert token.split() == [token]
            if text[start:end].isascii():
                assert token == "not" or token[0] == text[start].lower()
            reached = end


def test_a_series_of_several_batches_keeps_its_row_numbers():
    texts = pl.Series(["fevers", "the coughs"] * limits.BATCH_ROWS)
    tokens = clean_tokens(texts, PreprocessOptions())
    assert tokens["doc"].to_list() == list(range(len(texts)))
    assert tokens.row(-1) == (len(texts) - 1, 0, 4, 10, "cough")


def test_lemmas_are_nltks_own(monkeypatch):
    wordnet = ShippedWordNet()
    monkeypatch.setitem(vars(sys.modules["nltk.corpus"]), "wordnet", wordnet)
    words = [*wordnet._exception_map["n"], "women", "boxes", "calves", "studies", "viruses", "renal", "xyzs"]
    assert list(map(lemmatise, words)) == list(map(WordNetLemmatizer().lemmatize, words))
