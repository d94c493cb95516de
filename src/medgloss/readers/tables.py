"""Tables as people save them: CSV, TSV, xlsx, Parquet and JSON Lines, told apart by their content."""

import re
from collections.abc import Collection, Iterator

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from medgloss.errors import MedglossError
from medgloss.readers import limits
from medgloss.readers.batches import TableBatch, rejects_frame, slices
from medgloss.readers.delimited import read_delimited
from medgloss.readers.headers import column_names, find_column
from medgloss.readers.jsonl import json_text, read_json_table
from medgloss.readers.sources import Source
from medgloss.readers.workbooks import read_workbook

__all__ = ["TableBatch", "as_piped_text", "as_text", "find_column", "read_table", "table_kind"]

_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*["}]|\s*\[\s*\]\s*$')
_PARQUET_BATCH_ROWS = 4096


def table_kind(source: Source) -> str:
    """`parquet`, `xlsx` or `jsonl` where the content shows it, and otherwise `csv`."""
    start = source.first_bytes()
    if start.startswith(b"PAR1") and b"\0" in start:
        return "parquet"
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return "xlsx"
    if _JSON_START.match(source.head()) or source.relative.suffix.lower() in (".json", ".jsonl", ".ndjson"):
        return "jsonl"
    return "csv"


def read_table(
    source: Source, *, expected: Collection[str] = (), short_rows: bool = False, every_row: bool = False
) -> Iterator[TableBatch]:
    """A table's rows in batches of bounded size: at least one, and all with the same columns and types.

    `expected` holds column names that help to find the header below a title. Headers are as written, but
    stripped. CSV cells are text, and empty ones NULL; other formats keep their types. With `short_rows`, a
    CSV row may leave out its last cells, as people do who type a table. `every_row` keeps the empty rows,
    and those that repeat the header.
    """
    match table_kind(source):
        case "parquet":
            return _read_parquet(source)
        case "xlsx":
            return read_workbook(source, expected, every_row=every_row)
        case "jsonl":
            return read_json_table(source)
        case _:
            return read_delimited(source, expected, short_rows=short_rows, every_row=every_row)


def as_text(column: pl.Series) -> pl.Series:
    """A column as CSV would hold it: the number 7.0 reads `7`, and a list of texts has one a line."""
    if column.dtype == pl.List(pl.String):
        return column.list.join("\n")
    if column.dtype == pl.Binary:
        decoded = [None if cell is None else cell.decode(errors="backslashreplace") for cell in column]
        return pl.Series(column.name, decoded, pl.String)
    if column.dtype.is_nested() or column.dtype == pl.Duration:
        return pl.Series(column.name, map(json_text, column.to_list()), pl.String)
    text = column.cast(pl.String)
    return text.str.strip_suffix(".0") if column.dtype.is_float() else text


def as_piped_text(column: pl.Series, source: Source) -> pl.Series:
    """Like `as_text`, for tables in which `|` joins a list's values."""
    try:
        if column.dtype == pl.List:
            return column.cast(pl.List(pl.String)).list.join("|")
        return as_text(column)
    except pl.exceptions.PolarsError:
        raise MedglossError(
            f"{source.name}: the column {column.name} is not text or lists of text. Export it as text."
        ) from None


def _read_parquet(source: Source) -> Iterator[TableBatch]:
    try:
        with pq.ParquetFile(source.local(), pre_buffer=False, buffer_size=1 << 20) as file:
            names = column_names(file.schema_arrow.names)
            groups = [file.metadata.row_group(index) for index in range(file.num_row_groups)]
            row_bytes = max((g.total_byte_size // max(g.num_rows, 1) for g in groups), default=0) + 1
            # Encoded sizes understate text, hence the margin, and repeated text, hence the cap on rows.
            n_rows = min(3 * limits.BATCH_CHARS // (4 * row_bytes) + 1, _PARQUET_BATCH_ROWS)
            parts = file.iter_batches(n_rows) if file.metadata.num_rows else [file.schema_arrow.empty_table()]
            first = 1
            for part in parts:
                part.validate(full=True)
                rows = pl.DataFrame(part.rename_columns(names))
                places = "row " + pl.int_range(first, first + rows.height, eager=True).cast(pl.String)
                first += rows.height
                for run in slices(rows):
                    yield TableBatch(rows[run], places[run].alias("place"), rejects_frame(source.name))
    except (pa.ArrowException, OSError, ValueError, pl.exceptions.PolarsError):
        raise MedglossError(
            f"{source.name}: is a damaged or cut-off Parquet file. Export it again."
        ) from None
