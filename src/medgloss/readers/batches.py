"""Rows of a table, gathered into batches of bounded size."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import polars as pl

from medgloss import frames
from medgloss.readers import limits


class Reject(NamedTuple):
    """A record that cannot be read. The reason never quotes its text."""

    place: str
    reason: str


class Row(NamedTuple):
    """A record's place, its cells in the order of the columns, and roughly how many characters they hold."""

    place: str
    cells: Sequence[Any]
    size: int


@dataclass(frozen=True)
class TableBatch:
    """Some rows of a table, where each stood (`line 7`), and the rows refused among them."""

    rows: pl.DataFrame
    places: pl.Series
    rejects: pl.DataFrame


def rejects_frame(file: str, rejects: Iterable[Reject] = ()) -> pl.DataFrame:
    """One file's rejects as a `frames.REJECTS` frame."""
    return pl.DataFrame([(file, *reject) for reject in rejects], frames.REJECTS, orient="row")


def batch_rows(
    file: str, schema: Mapping[str, pl.DataType], records: Iterable[Row | Reject]
) -> Iterator[TableBatch]:
    """Gather records into batches. There is always at least one, so that the columns are known."""
    rows: list[Row] = []
    rejects: list[Reject] = []
    size = 0
    for record in records:
        if size >= limits.BATCH_CHARS or len(rows) + len(rejects) >= limits.BATCH_ROWS:
            yield _batch(file, schema, rows, rejects)
            rows, rejects, size = [], [], 0
        if isinstance(record, Reject):
            rejects.append(record)
        else:
            rows.append(record)
            size += record.size
    yield _batch(file, schema, rows, rejects)


def _batch(
    file: str, schema: Mapping[str, pl.DataType], rows: list[Row], rejects: list[Reject]
) -> TableBatch:
    columns = zip(*(row.cells for row in rows), strict=True) if rows else [()] * len(schema)
    series = {
        name: pl.Series(name, cells, dtype)
        for (name, dtype), cells in zip(schema.items(), columns, strict=True)
    }
    places = pl.Series("place", [row.place for row in rows], pl.String)
    return TableBatch(pl.DataFrame(series), places, rejects_frame(file, rejects))


def slices(rows: pl.DataFrame) -> Iterator[slice]:
    """Cut a frame into runs of rows that each fit a batch. There is always at least one."""
    sizes = pl.zeros(rows.height, pl.Int64, eager=True) + limits.BATCH_CHARS // limits.BATCH_ROWS
    for column in rows.iter_columns():
        if column.dtype == pl.String:
            sizes += column.str.len_bytes().fill_null(0)
    start = 0
    for length in ((sizes.cum_sum() - sizes) // limits.BATCH_CHARS).rle().struct.field("len").to_list() or [
        0
    ]:
        yield slice(start, start + length)
        start += length
