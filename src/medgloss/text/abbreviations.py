"""Abbreviations that a document defines, and their uses through that document."""

import re
from bisect import bisect_right
from collections.abc import Iterator

import numpy as np
import polars as pl

from medgloss.text.alignment import long_form_start, spells_out
from medgloss.text.tokens import WORD, Tokens, tokenize, with_text

DEFINITIONS = pl.Schema(
    {
        "doc": pl.Int32,
        "short_form": pl.String,
        "long_form": pl.String,
        "short_start": pl.Int32,
        "long_start": pl.Int32,
    }
)

# A bracket's content, up to any remark after it, as in "(OR; 95% CI 1 to 2)". One inner pair is allowed.
# The content is looked at and not consumed, since a bracket inside it may hold a definition too.
_BRACKET = re.compile(
    r"[(\[（]\s?(?:(?:for|termed|called|abbreviated(?: as)?|hereafter|i\.e\.,?) )?"
    r"(?=((?:[^()\[\]（）;；，,:=<>%]{1,120}+|,(?=\S)|\([^()]{1,12}\)){1,8}+)[)\]）;；，,:])"
)
_SHORT_FORM = re.compile(r"(?=.*[A-Za-zα-ωΑ-Ω])[^\W_][\w\-‐‑/.+&'’,() ]{0,14}")
_NOT_SHORT_FORM = re.compile(
    r"(?:[ivx]+|[a-z]|e\.g\.?|i\.e\.?|and|or|not?|in|\d.* .*|[a-z]{4,} \w|.* .* .* .*|.*[a-z]{7}.*)"
)
_ACRONYM_BEFORE = re.compile(r"(?<![\w-])((?=\S*[A-Z]\S*[A-Z\d])[^\W_][\w\-/.+&]{1,9})\s*$")
_LONGEST_LONG_FORM = 200


def find_definitions(texts: list[str], sentences: pl.DataFrame) -> pl.DataFrame:
    """Each "long form (SF)" or "SF (long form)" that lies within a sentence."""
    starts = sentences["start_char"].to_list()
    bounds = np.searchsorted(sentences["doc"].to_numpy(), np.arange(len(texts) + 1)).tolist()
    rows = [
        (doc, *found)
        for doc, text in enumerate(texts)
        for found in _definitions(text, starts[bounds[doc] : bounds[doc + 1]])
    ]
    return pl.DataFrame(rows, schema=DEFINITIONS, orient="row")


def _definitions(text: str, sentence_starts: list[int]) -> Iterator[tuple[str, str, int, int]]:
    for bracket in _BRACKET.finditer(text):
        inside, opened = bracket[1].rstrip(), bracket.start()
        # "poly(A)" and "Ca(OH)" are single words, where Chinese sets no space before a bracket.
        if opened == 0 or (text[opened] != "（" and not text[opened - 1].isspace() and len(inside) < 3):
            continue
        begin = max(sentence_starts[bisect_right(sentence_starts, opened) - 1], opened - _LONGEST_LONG_FORM)
        before = text[begin:opened].rstrip()
        if _SHORT_FORM.fullmatch(inside) and not _NOT_SHORT_FORM.fullmatch(inside):
            start = long_form_start(inside, before)
            if start is not None:
                yield inside, before[start:], bracket.start(1), begin + start
                continue
        acronym = _ACRONYM_BEFORE.search(before, max(len(before) - 11, 0))
        if acronym and spells_out(acronym[1], inside):
            yield acronym[1], inside, begin + acronym.start(1), bracket.start(1)


def find_uses(texts: list[str], tokens: Tokens, definitions: pl.DataFrame) -> pl.DataFrame:
    """Every use of a defined short form, singular or plural, with the `long_form` in force.

    The last definition before a use holds, or the first where the use precedes them all. A single letter is
    too common to be carried.
    """
    short = pl.col("short_form")
    singular = short.str.replace(r"(\p{Lu})s$", "${1}")
    meanings = definitions.filter(short.str.len_chars() > 1).with_columns(short_form=singular)
    forms = (
        meanings.select("doc", short, form=pl.concat_list(short, short + "s"))
        .explode("form")
        .unique(["doc", "form"], maintain_order=True)
    )
    parts = tokenize(forms["form"])
    # Many forms can share a first token, but few lengths, so each place is tried a bounded number of times.
    shapes = forms.select(
        "doc",
        word=parts.vocabulary["word"].gather(parts.entry[parts.opens_document()]),
        length=pl.col("form").str.len_chars().cast(pl.Int32),
    ).unique()

    inside_word = tokens.inside_word()
    at = np.flatnonzero(tokens.where(WORD.is_in(shapes["word"].implode())) & ~inside_word[:-1])
    places = (
        pl.DataFrame({"doc": tokens.doc[at], "start_char": tokens.start[at]})
        .with_columns(word=tokens.vocabulary["word"].gather(tokens.entry[at]))
        .join(shapes, on=["doc", "word"])
        .with_columns(end_char=pl.col("start_char") + pl.col("length"))
    )
    uses = (
        with_text(places, texts)
        .filter(pl.col("text").str.len_chars() == pl.col("length"))
        .join(forms, left_on=["doc", "text"], right_on=["doc", "form"])
    )
    ends = zip(uses["doc"].to_list(), uses["end_char"].to_list(), strict=True)
    continues = pl.Series([texts[doc][end : end + 1] for doc, end in ends], dtype=pl.String)
    uses = uses.filter(~continues.str.contains(r"[\p{Latin}\p{Greek}\d]"))
    meanings = meanings.with_columns(
        since=pl.when(pl.struct("doc", "short_form").is_first_distinct()).then(0).otherwise("short_start")
    )
    return (
        uses.sort("start_char")
        .join_asof(
            meanings.sort("since"),
            left_on="start_char",
            right_on="since",
            by=["doc", "short_form"],
            check_sortedness=False,
        )
        .select("doc", "start_char", "end_char", "text", "long_form")
    )
