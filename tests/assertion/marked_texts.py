"""Texts whose mentions are marked inline: «fever» is affirmed, and «fever|nh» negated and historical."""

import re

import polars as pl

from medgloss.assertion.flags import with_assertions
from medgloss.text.batch import TextBatch

LETTERS = {
    "n": "negated",
    "u": "uncertain",
    "h": "historical",
    "f": "family",
    "y": "hypothetical",
    "a": "allergy",
}
_MARK = re.compile(r"«|(?:\|([a-z]*))?(?:@([A-Za-z ]+))?»")
_SCHEMA = {
    "doc": pl.Int32,
    "start_char": pl.Int32,
    "end_char": pl.Int32,
    "text": pl.String,
    "semantic_type": pl.String,
    "expected": pl.String,
}


def read(marked_texts):
    """The plain texts and their mentions. Marks may nest, and «aspirin@Drug» gives a semantic type."""
    texts, rows = [], []
    for doc, marked in enumerate(marked_texts):
        text, opened, at = "", [], 0
        for mark in _MARK.finditer(marked):
            text, at = text + marked[at : mark.start()], mark.end()
            if mark[0] == "«":
                opened.append(len(text))
            else:
                start = opened.pop()
                rows.append((doc, start, len(text), text[start:], mark[2], "".join(sorted(mark[1] or ""))))
        texts.append(text + marked[at:])
    return texts, pl.DataFrame(rows, _SCHEMA, orient="row")


def asserted(*marked_texts, sections=None, options=None):
    """The mentions with their assertions, and the letters of the flags that were `found`."""
    texts, mentions = read(marked_texts)
    found = with_assertions(mentions, TextBatch(pl.Series(texts, dtype=pl.String)), sections, options)
    letters = (pl.when(flag).then(pl.lit(letter)) for letter, flag in sorted(LETTERS.items()))
    return found.with_columns(found=pl.concat_str(letters, ignore_nulls=True))


def faults(*marked_texts, options=None):
    wrong = asserted(*marked_texts, options=options).filter(pl.col("found") != pl.col("expected"))
    return [(marked_texts[doc], *rest) for doc, *rest in wrong.select("doc", "text", "found", "cue").rows()]
