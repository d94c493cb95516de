"""Spans with the short forms in them written out, as their documents define them."""

import polars as pl

from medgloss.text.batch import TextBatch
from medgloss.text.spans import SPAN


def expanded(batch: TextBatch, spans: pl.DataFrame) -> pl.DataFrame:
    """Spans that have a `text`, with their `string`, and whether the whole span is a `defined` short form."""
    uses = batch.uses.select("doc", "long_form", first="start_char", last="end_char")
    # Uses are sorted, so those inside a span are one run of rows.
    uses = uses.with_columns(place=_place("first")).sort("place", "last")
    low, high = (uses["place"].search_sorted(spans.select(_place(edge)).to_series()) for edge in SPAN[1:])
    strings, defined = spans["text"].to_list(), [False] * len(spans)
    rows = uses.select("first", "last", "long_form").rows()
    for row, (start, end, *run) in enumerate(
        zip(spans["start_char"], spans["end_char"], low, high, strict=True)
    ):
        text, limit = strings[row], end
        for first, last, long_form in reversed(rows[slice(*run)]):
            if last <= limit:
                # In "multiple sclerosis (MS) relapse" the long form is there already.
                words = (
                    ""
                    if long_form.lower() in strings[row].lower() and last - first < end - start
                    else long_form
                )
                text, limit = text[: first - start] + words + text[last - start :], first
                defined[row] = (first, last) == (start, end)
        strings[row] = text
    return spans.with_columns(
        string=pl.Series(strings, dtype=pl.String), defined=pl.Series(defined, dtype=pl.Boolean)
    )


def _place(edge: str) -> pl.Expr:
    return pl.col("doc").cast(pl.Int64) * 2**32 + pl.col(edge)
