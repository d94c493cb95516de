"""The section that each mention stands in, by the source's structure or under a heading."""

import polars as pl

from medgloss.assertion.headings import section_names
from medgloss.assertion.lexicon import Lexicon
from medgloss.frames import DOCUMENTS

_START = pl.col("start_char")
_PLACE = pl.col("doc").cast(pl.Int64) * 2**32 + _START


def sections_of(
    mentions: pl.DataFrame, headings: pl.DataFrame, given: pl.Series | None, lexicon: Lexicon
) -> pl.DataFrame:
    """Each mention's `section`, the `flag` that it implies there, and its heading as that flag's `cue`.

    Mentions are in text order. `given` holds the sections of each text's source.
    """
    given = pl.Series(dtype=DOCUMENTS["sections"]) if given is None else given
    parts = given.to_frame("part").with_row_index("doc").explode("part").drop_nulls().unnest("part")
    parts = parts.with_columns(closes="end_char", named=section_names(parts["label"], lexicon))
    part = _last_to_open(mentions, parts).select("label", "named", since=_START.fill_null(0))
    placed = _last_to_open(mentions, headings).hstack(part).with_columns(at=mentions["start_char"])

    label, at = pl.col("label"), pl.col("at")
    # A heading's section ends with the part of the source that holds it.
    under = pl.col("section").is_not_null() & _START.ge(pl.col("since"))
    holding = pl.when(at.is_between("end_char", "holds", closed="left")).then("section")
    flagging = pl.when(under).then(holding).otherwise("named")
    is_generic = label.str.to_lowercase().is_in(lexicon.generic_labels).fill_null(True)
    return placed.select(
        section=pl.when(under & is_generic).then("section").otherwise(label),
        flag=flagging.replace_strict(lexicon.implied, default=None, return_dtype=pl.String),
        cue=pl.when(under).then("text").otherwise(label),
    )


def _last_to_open(mentions: pl.DataFrame, sections: pl.DataFrame) -> pl.DataFrame:
    """For each mention, the row of the last section to open before it, or NULLs if that one has closed."""
    opened = sections.with_columns(place=_PLACE).sort("place", maintain_order=True)
    inside = (pl.col("of") == pl.col("doc")) & (pl.col("at") < pl.col("closes"))
    found = mentions.select(place=_PLACE, of="doc", at=_START).join_asof(opened, on="place")
    return found.select(pl.when(inside).then(name).alias(name) for name in sections.columns)
