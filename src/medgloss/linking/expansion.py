"""Spans with the short forms in them written out, as their documents define them."""

import polars as pl

from medgloss.text.batch import TextBatch
from medgloss.text.spans import SPAN
from medgloss.text.spelling import is_acronym


def expanded(batch: TextBatch, spans: pl.DataFrame) -> pl.DataFrame:
    """Spans that have a `text`, with their `string`, and whether the whole span is a `defined` short form."""
    uses = pl.concat([batch.uses.select(*SPAN, "long_form"), _apposed(batch, spans)])
    uses = uses.unique(SPAN, keep="first").select("doc", "long_form", first="start_char", last="end_char")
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
        string=pl.Series(strings, dtype=pl.String).str.replace_all(r" ?[(（][)）]", ""),
        defined=pl.Series(defined, dtype=pl.Boolean),
    )


def _apposed(batch: TextBatch, spans: pl.DataFrame) -> pl.DataFrame:
    """Uses of an acronym that is a span in brackets after a span of its kind: "myotonic dystrophy (DM)".

    Its letters do not follow the long form's, so only the spans show it to be a definition.
    """
    kind = "label" if "label" in spans else "types"
    spans = spans.select(*SPAN, "text", kind).sort(SPAN)
    text = pl.col("text")
    after = spans.with_columns(pl.col("doc", "end_char", "text", kind).shift().name.suffix("_before")).filter(
        is_acronym(text),
        ~is_acronym(pl.col("text_before")),
        pl.col("doc") == pl.col("doc_before"),
        pl.col(kind) == pl.col(f"{kind}_before"),
        pl.col("start_char") - pl.col("end_char_before") <= 2,
    )
    around = after.select("doc", "end_char_before", "start_char", "end_char").rows()
    bracketed = [
        (batch.strings[doc][a:b] + batch.strings[doc][c : c + 1]).strip() == "()" for doc, a, b, c in around
    ]
    meanings = after.filter(pl.Series(bracketed, dtype=pl.Boolean)).unique(["doc", "text"], keep="first")
    return spans.join(meanings.select("doc", "text", long_form="text_before"), on=["doc", "text"]).select(
        *SPAN, "long_form"
    )


def _place(edge: str) -> pl.Expr:
    return pl.col("doc").cast(pl.Int64) * 2**32 + pl.col(edge)
