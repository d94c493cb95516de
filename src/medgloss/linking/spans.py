"""Linking spans of documents: each distinct string once, and then what each document adds."""

import polars as pl

from medgloss.linking.expansion import expanded
from medgloss.linking.links import KNOWN, Linker
from medgloss.text.batch import TextBatch

_SCORE, _CHOSEN = pl.col("score"), pl.col("chosen")
# How many times likelier a candidate is if the document names it elsewhere, or the short form names it.
_ELSEWHERE, _SHORT_FORM = 8, 30
_SURE = 0.75


def rank_spans(batch: TextBatch, spans: pl.DataFrame, linker: Linker) -> pl.DataFrame:
    """RANKED rows for spans that have a `text` and `types`. A `query` is a row number in `spans`."""
    spans = expanded(batch, spans).with_row_index("span")
    short = spans.filter(pl.col("string") != pl.col("text")).with_columns(string="text")
    queries = pl.concat([spans, short]).select("string", "types").unique(maintain_order=True)
    ranked = linker.rank(queries).with_row_index("place")
    best = ranked.filter("chosen").group_by("query").agg(best=_SCORE.min())
    queries = (
        queries.with_row_index("query")
        .join(best, on="query", how="left")
        .with_columns(pl.col("best").fill_null(0))
    )
    spans, short = (
        each.join(queries, on=["string", "types"], maintain_order="left") for each in (spans, short)
    )
    # A defined short form means its long form. Inside a longer term, as in "C9 deficiency", either may link,
    # and so may a drug's code, which means one thing everywhere.
    spans = spans.join(short.select("span", "query", "best"), on="span", how="left", suffix="_short")
    as_written = (~pl.col("defined") | pl.col("text").str.contains(r"\d{3}")) & (
        pl.col("best_short") > pl.col("best")
    )
    rows = spans.select(
        "span", "doc", "defined", query=pl.when(as_written).then("query_short").otherwise("query")
    )
    rows = rows.join(ranked, on="query")

    known = pl.col("method").is_in(KNOWN)
    of_short = (
        short.filter("defined")
        .join(ranked.filter(known), on="query")
        .select("span", "concept", short=_SHORT_FORM)
    )
    sure = (
        rows.filter(_CHOSEN, known, ~pl.col("shared"), _SCORE >= _SURE)
        .select("doc", "concept", elsewhere=_ELSEWHERE)
        .unique()
    )
    rows = rows.join(of_short, on=["span", "concept"], how="left").join(
        sure, on=["doc", "concept"], how="left"
    )
    return (
        _reweighed(rows.sort("span", "place"))
        .with_columns(query="span", method=pl.when("defined").then(pl.lit("definition")).otherwise("method"))
        .select(ranked.columns[1:])
    )


def _reweighed(rows: pl.DataFrame) -> pl.DataFrame:
    """Decide again where the linker chose among candidates, and the document speaks for one of them."""
    weight = pl.max_horizontal("short", "elsewhere").fill_null(1)
    settled = _CHOSEN & (pl.col("method").is_in([*KNOWN, "split", "generate-rerank"]) & ~pl.col("guess"))
    rows = rows.with_columns(
        open=(weight.max() > 1).over("span") & ~settled.any().over("span"), odds=_SCORE * weight
    )
    none, odds, is_open = (1 - _SCORE.sum().over("span")).clip(0), pl.col("odds"), pl.col("open")
    spoken_for = is_open & pl.col("shared") & (weight > 1)
    return rows.with_columns(
        score=pl.when(is_open)
        .then(odds / (odds.sum().over("span") + none))
        .otherwise(_SCORE)
        .round(4)
        .cast(pl.Float32),
        chosen=pl.when(is_open)
        .then((pl.int_range(pl.len()) == odds.arg_max()).over("span") & ((odds > none) | pl.col("shared")))
        .otherwise(_CHOSEN),
        method=pl.when(spoken_for).then(pl.lit("document")).otherwise("method"),
        guess=pl.col("guess") & ~(spoken_for & (spoken_for.sum().over("span") == 1)),
    ).sort("span", ~_CHOSEN, -_SCORE, maintain_order=True)
