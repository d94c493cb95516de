"""Abbreviations that a document defines, and their uses through that document."""

import numpy as np
import polars as pl

from medgloss.text.definitions import definitions_in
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


def find_definitions(texts: list[str], sentences: pl.DataFrame) -> pl.DataFrame:
    """Each "long form (SF)" or "SF (long form)" that lies within a sentence."""
    starts = sentences["start_char"].to_list()
    bounds = np.searchsorted(sentences["doc"].to_numpy(), np.arange(len(texts) + 1)).tolist()
    rows = [
        (doc, *found)
        for doc, text in enumerate(texts)
        for found in definitions_in(text, starts[bounds[doc] : bounds[doc + 1]])
    ]
    return pl.DataFrame(rows, schema=DEFINITIONS, orient="row")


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
