import random

import polars as pl
import pytest

from medgloss.text.sentences import split_sentences
from medgloss.text.spans import without_overlaps
from medgloss.text.tokens import _PIECE, tokenize

PIECES = [
    *"aZ9 .,(-'\n\r\t",
    "é",
    "e\u0301",
    "😀",
    "İ",
    "β",
    "肺",
    "。",
    "\u200b",
    "\xad",
    "\xa0",
    "\0",
    "'s",
    "word",
]


def random_texts(seed):
    rng = random.Random(seed)
    return ["".join(rng.choices(PIECES, k=rng.choice([0, 1, 5, 60]))) for _ in range(150)]


def sentences(text):
    return [text[start:end] for _, start, end in split_sentences(pl.Series([text])).rows()]


@pytest.mark.parametrize("seed", range(3))
def test_tokens_are_slices_that_leave_only_white_space(seed):
    texts = random_texts(seed)
    tokens = tokenize(pl.Series(texts))
    words = tokens.vocabulary["word"].gather(tokens.entry)
    left = [list(text) for text in texts]
    for doc, start, end, word in zip(tokens.doc, tokens.start, tokens.end, words, strict=True):
        assert texts[doc][start:end] == word
        left[doc][start:end] = [" "] * len(word)
    assert set("".join(map("".join, left))) <= set(" \n\r\t\u200b\xad\xa0")


@pytest.mark.parametrize("seed", range(3))
def test_cutting_texts_into_runs_changes_no_token(seed):
    texts = pl.Series([None, *random_texts(seed), "it's a  b \n c\u200b d 's e "])
    tokens = tokenize(texts)
    pieces = tokens.vocabulary.select(pl.col("gap") + pl.col("word")).to_series().gather(tokens.entry)
    assert pieces.to_list() == [each for own in texts.fill_null("").str.extract_all(_PIECE) for each in own]


@pytest.mark.parametrize("seed", range(3))
def test_a_texts_sentences_do_not_depend_on_its_batch(seed):
    texts = random_texts(seed)[:40]
    together = split_sentences(pl.Series(texts))
    for doc, text in enumerate(texts):
        assert together.filter(doc=doc).drop("doc").equals(split_sentences(pl.Series([text])).drop("doc"))


@pytest.mark.parametrize(
    "expected",
    [
        ["Dr. Gray saw E. coli in 2.5 ml, i.e. a lot.", "It grew."],
        ['He said "stop."', "Then (as in Fig. 2) it ended!", "Why?"],
        ["The dose was raised.", "p53 stayed low."],
        ["Pulse: 80\n", "Rash: none\n", "Plan"],
        ["The pain spread to the\nleft arm and\nJaw."],
        ["咳嗽三天。", "无发热。"],
    ],
)
def test_sentences(expected):
    text = "".join(part + " " * part.isascii() * (not part.endswith("\n")) for part in expected)
    assert sentences(text) == [part.strip() for part in expected]


@pytest.mark.parametrize("seed", range(5))
def test_overlaps_are_settled_as_a_plain_loop_would(seed):
    rng = random.Random(seed)
    rows = [(rng.randrange(4), start := rng.randrange(60), start + rng.randint(1, 8)) for _ in range(80)]
    kept = []
    for doc, start, end in rows:
        if not any(doc == d and start < e and s < end for d, s, e in kept):
            kept.append((doc, start, end))
    schema = dict.fromkeys(["doc", "start_char", "end_char"], pl.Int32)
    assert without_overlaps(pl.DataFrame(rows, schema=schema, orient="row")).rows() == kept
