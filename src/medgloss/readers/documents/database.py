"""Documents from the result of a query on the user's database."""

import datetime
import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from functools import partial
from itertools import chain, islice
from typing import Any

import polars as pl
import sqlalchemy as sa

from medgloss.errors import MedglossError
from medgloss.readers.batches import Reject, Row, TableBatch, batch_rows
from medgloss.readers.documents.connections import parse_url, read_only
from medgloss.readers.documents.options import DocumentOptions
from medgloss.readers.documents.read import DocumentBatch
from medgloss.readers.documents.table import table_documents
from medgloss.readers.headers import column_names
from medgloss.readers.jsonl import DTYPES, json_text, kind_of

_FETCH_ROWS = 500
_NOT_CODE = re.compile(r"""'[^']*'|"[^"]*"|--[^\n]*|/\*.*?\*/""", re.DOTALL)
_ONE_SELECT = re.compile(r"[\s(]*(select|with|values|table)\b[^;]*[;\s]*", re.IGNORECASE)
_DTYPES = {**DTYPES, frozenset({"date"}): pl.Date(), frozenset({"datetime"}): pl.Datetime("us")}
_KINDS = {
    dtype: frozenset().union(*(k for k in _DTYPES if _DTYPES[k] == dtype)) for dtype in _DTYPES.values()
}


def read_query(url: str, query: str, options: DocumentOptions) -> Iterator[DocumentBatch]:
    """The rows of one SELECT as documents, streamed, under the corpus name `database`."""
    address = parse_url(url)
    name = f"{address.get_backend_name()} query"
    batches = partial(_read_rows, name, address, _one_select(query))
    for checked in table_documents(name, batches, options):
        yield DocumentBatch("database", *checked)


def since_watermark(url: str, query: str, column: str, mark: str | None) -> tuple[str, str | None]:
    """A query for the rows whose column is at or past `mark`, and the column's highest value now.

    Marks are SQL literals. A row with no value in the column is always read, since it can never pass one.
    """
    with read_only(parse_url(url)) as connection:
        rows = f"FROM (\n{_one_select(query)}\n) watermarked"
        # SQLite would take a quoted name that is no column for a string, were it not qualified.
        name = f"watermarked.{connection.dialect.identifier_preparer.quote(column)}"
        highest = connection.exec_driver_sql(f"SELECT max({name}) {rows}").scalar()
        if not isinstance(highest, str | int | float | Decimal | datetime.date | None):
            raise MedglossError(f"The watermark {column!r} is no time, number or text. Cast it in the query.")
        literal = sa.literal(highest).compile(connection, compile_kwargs={"literal_binds": True})
    later = query if mark is None else f"SELECT * {rows} WHERE {name} >= {mark} OR {name} IS NULL"
    return later, None if highest is None else str(literal)


def _one_select(query: str) -> str:
    if not _ONE_SELECT.fullmatch(_NOT_CODE.sub(" ", query)):
        raise MedglossError("--query must be one SELECT statement: medgloss only reads from a database.")
    return query.strip().rstrip(";")


def _read_rows(name: str, url: sa.URL, query: str) -> Iterator[TableBatch]:
    with read_only(url) as connection:
        result = connection.exec_driver_sql(query).yield_per(_FETCH_ROWS)
        columns = column_names(list(result.keys()))
        first = list(islice(result, _FETCH_ROWS))
        rows: Iterable[Sequence[Any]] = chain(first, result)
        if url.get_backend_name() == "sqlite":
            # SQLite types each value, not each column, so only a whole pass shows a column's type.
            dtypes = _dtypes(rows, len(columns))
            rows = connection.exec_driver_sql(query)
        else:
            dtypes = _dtypes(first, len(columns))
        schema = dict(zip(columns, dtypes, strict=True))
        yield from batch_rows(name, schema, (_row(f"row {n}", row, schema) for n, row in enumerate(rows, 1)))


def _dtypes(rows: Iterable[Sequence[Any]], width: int) -> list[pl.DataType]:
    """Text holds whatever has no plainer type, such as decimals, JSON and times with a zone."""
    kinds: list[set[str]] = [set() for _ in range(width)]
    for row in rows:
        for found, cell in zip(kinds, row, strict=True):
            found.add(_kind(cell))
    return [_DTYPES.get(frozenset(found - {"NoneType"}), pl.String()) for found in kinds]


def _kind(cell: Any) -> str:
    return "str" if isinstance(cell, datetime.datetime) and cell.tzinfo else kind_of(cell)


def _row(place: str, row: Sequence[Any], schema: dict[str, pl.DataType]) -> Row | Reject:
    cells = []
    for cell, (column, dtype) in zip(row, schema.items(), strict=True):
        if cell is None or isinstance(dtype, pl.String):
            try:
                cell = _text(cell)
            except UnicodeError:
                return Reject(place, f"column {column!r} holds bytes that are not UTF-8 text")
        elif _kind(cell) not in _KINDS[dtype]:
            return Reject(place, f"column {column!r} changes its type; cast it to one in the query")
        cells.append(cell)
    return Row(place, cells, sum(len(cell) if isinstance(cell, str) else 8 for cell in cells))


def _text(cell: Any) -> str | None:
    if isinstance(cell, bytes | memoryview):
        return bytes(cell).decode()
    return json_text(cell) if cell is None or isinstance(cell, str | dict | list) else str(cell)
