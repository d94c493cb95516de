"""`medgloss sql`."""

import csv
import json
import re
import shutil
import sys
from itertools import chain
from typing import Annotated, Any, Literal

import duckdb
import typer

from medgloss.cli.parameters import DEFAULT_WORKSPACE, WorkspaceFlag
from medgloss.errors import MedglossError
from medgloss.storage.workspace import Workspace
from medgloss.storage.writer import ensure_published

_TABLE_ROWS = 1_000
_OFFLINE: dict[str, Any] = {"autoinstall_known_extensions": False}
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


def sql(
    query: Annotated[str, typer.Argument(help="A query, such as 'SELECT * FROM mentions' or 'SHOW TABLES'.")],
    format: Annotated[
        Literal["table", "csv", "jsonl"], typer.Option(help=f"A table shows at most {_TABLE_ROWS:,} rows.")
    ] = "table",
    workspace: WorkspaceFlag = DEFAULT_WORKSPACE,
) -> None:
    """Query the workspace's database, read-only."""
    opened = Workspace(workspace)
    ensure_published(opened)
    try:
        with duckdb.connect(opened.database, read_only=True, config=_OFFLINE) as database:
            if format != "table":
                _write_rows(database.execute(query), format)
            elif (result := database.sql(query)) is not None:
                width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 1_000_000
                result.show(max_rows=_TABLE_ROWS, max_width=width)
    except duckdb.Error as error:
        raise MedglossError(str(error)) from None


def _write_rows(result: duckdb.DuckDBPyConnection, format: str) -> None:
    columns = [name for name, *_ in result.description]
    rows = chain.from_iterable(iter(lambda: result.fetchmany(10_000), []))
    if format == "csv":
        csv.writer(sys.stdout).writerows(map(_as_text, row) for row in chain([columns], rows))
    else:
        for row in rows:
            print(json.dumps(dict(zip(columns, row, strict=True)), ensure_ascii=False, default=str))


def _as_text(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
