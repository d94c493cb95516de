"""`medgloss sql`."""

import errno
import json
import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import TYPE_CHECKING, Annotated, Literal

import duckdb
import polars as pl
import typer

from medgloss.cli.parameters import WorkspaceFlag
from medgloss.errors import MedglossError
from medgloss.spreadsheets import write_csv
from medgloss.sql.connection import connect
from medgloss.sql.quoting import identifier
from medgloss.storage.settings import DEFAULT_WORKSPACE
from medgloss.storage.workspace import Workspace

if TYPE_CHECKING:
    import pyarrow as pa

_TABLE_ROWS = 1_000
_BATCH_ROWS = 10_000

_INTEGERS = [sign + size for sign in ("", "u") for size in ("tinyint", "smallint", "integer", "bigint")]
_CSV_CASTS = dict.fromkeys([*_INTEGERS, "boolean", "float", "double"], "")
# By way of text, a 32-bit 0.95 stays 0.95.
_JSON_CASTS = (
    _CSV_CASTS
    | dict.fromkeys(["hugeint", "list", "array", "struct", "map"], "")
    | {"float": "::VARCHAR::DOUBLE"}
)


def sql(
    query: Annotated[
        str,
        typer.Argument(
            help="A query, such as 'FROM mentions' or 'SHOW TABLES', or - to read standard input."
        ),
    ],
    format: Annotated[
        Literal["table", "csv", "json", "jsonl"],
        typer.Option(help=f"A table shows at most {_TABLE_ROWS:,} rows."),
    ] = "table",
    workspace: WorkspaceFlag = DEFAULT_WORKSPACE,
) -> None:
    """Query the workspace's database, read-only."""
    if query == "-":
        query = sys.stdin.read().removeprefix("\ufeff")
    if not query.strip():
        raise MedglossError("The query is empty. 'SHOW TABLES' lists the views.")
    with connect(Workspace(workspace)) as database:
        if (result := database.sql(query)) is None:
            return
        if format == "table":
            width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 1_000_000
            result.show(max_rows=_TABLE_ROWS, max_width=width)
        elif format == "csv":
            _print_csv(result)
        elif format == "jsonl":
            sys.stdout.writelines(f"{record}\n" for record in _records(result))
        else:
            _print_array(_records(result))


def _print_csv(result: duckdb.DuckDBPyRelation) -> None:
    try:
        write_csv(map(pl.DataFrame, _batches(result, _CSV_CASTS)), sys.stdout.buffer)
    except OSError as error:
        # Polars drops the error's number, by which a command ends quietly under `| head`.
        if os.strerror(errno.EPIPE) in str(error):
            raise BrokenPipeError(errno.EPIPE, str(error)) from None
        raise


def _print_array(records: Iterator[str]) -> None:
    sys.stdout.write("[" + next(records, ""))
    sys.stdout.writelines(f",\n{record}" for record in records)
    print("]")


def _records(result: duckdb.DuckDBPyRelation) -> Iterator[str]:
    for batch in _batches(result, _JSON_CASTS):
        for row in batch.to_pylist(maps_as_pydicts="strict"):
            record = json.dumps(row, ensure_ascii=False, default=_for_json)
            # JSON has no such numbers, so they become null.
            if "NaN" in record or "Infinity" in record:
                record = json.dumps(json.loads(record, parse_constant=lambda _: None), ensure_ascii=False)
            yield record


def _for_json(value: object) -> int | str:
    """A sum of integers reaches Arrow as a decimal."""
    return int(value) if isinstance(value, Decimal) and value.as_tuple().exponent == 0 else str(value)


def _batches(result: duckdb.DuckDBPyRelation, casts: Mapping[str, str]) -> Iterator["pa.RecordBatch"]:
    """At least one batch. Types that `casts` lacks come as text, and a repeated name gets a number."""
    names = map(identifier, result.project("*").columns)
    columns = [
        f"{name}{casts.get(kind.id, '::VARCHAR')} AS {name}"
        for name, kind in zip(names, result.types, strict=True)
    ]
    reader = result.project(", ".join(columns)).to_arrow_reader(_BATCH_ROWS)
    try:
        yield next(reader, None) or reader.schema.empty_table()
        yield from reader
    except OSError as error:
        # Arrow passes DuckDB's errors on as these.
        raise MedglossError(str(error)) from None
