"""PubTator: a title line, an abstract line, and a line for each span."""

import re
from pathlib import Path

import polars as pl
from duckdb import DuckDBPyConnection

from medgloss.export.batches import Batch, read_batches
from medgloss.export.spelling import concept_fields, one_line, printable, safe_id

_UNSAFE = re.compile(r"[%|~\x00-\x1f\ufeff]|[^\S ]|^[ {[<]| $")


def write_pubtator(database: DuckDBPyConnection, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        for batch in read_batches(database):
            file.writelines(_records(batch))


def _records(batch: Batch) -> pl.Series:
    ids = pl.Series([safe_id(each, _UNSAFE) for each in batch.documents["id"]], dtype=pl.String)
    cut = pl.lit(_title_lengths(batch))
    parts = batch.documents.select(
        title=_cell(pl.col("text").str.head(cut)), abstract=_cell(pl.col("text").str.slice(cut + 1))
    )
    lines = batch.spans.select(
        pl.format(
            "{}\t{}\t{}\t{}\t{}\t{}\n",
            ids.gather(batch.spans["doc"]),
            "start_char",
            "end_char",
            batch.quotes(parts["title"] + " " + parts["abstract"]),
            _cell(pl.col("label")),
            concept_fields(batch.spans),
        )
    )
    spans = batch.by_document(lines.to_series()).list.join("")
    return parts.select(pl.format("{}|t|{}\n{}|a|{}\n{}\n", ids, "title", ids, "abstract", spans)).to_series()


def _title_lengths(batch: Batch) -> pl.Series:
    """The title is the first line, or the whole text if a span runs on from that line.

    It ends before any trailing space, which readers strip, and which would move every later offset.
    """
    line = printable(pl.col("text")).str.extract(r"^\s*[^\r\n]*", 0).str.strip_chars_end()
    lengths = batch.documents.select(line.str.len_chars().cast(pl.Int64)).to_series()
    cut = lengths.gather(batch.spans["doc"])
    crossed = batch.spans.filter(pl.col("start_char") <= cut, pl.col("end_char") > cut)["doc"].unique()
    return lengths.scatter(crossed, batch.documents["text"].gather(crossed).str.len_chars().cast(pl.Int64))


def _cell(text: pl.Expr) -> pl.Expr:
    """Some readers take any line that holds `|t|` or `|a|` for a title or an abstract."""
    return one_line(text).str.replace_all(r"(^|\|)([at])\|", "${1}${2}¦")
