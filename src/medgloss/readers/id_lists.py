"""Files that list the ids of documents or patients."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from medgloss.errors import MedglossError
from medgloss.readers.headers import column_key
from medgloss.readers.sources import Source, find_sources
from medgloss.readers.tables import as_text, find_column, read_table, table_kind

_SEPARATOR = re.compile(r"[,;\t]")
_TITLE_LINES = 10


def read_ids(path: Path, names: Sequence[str]) -> list[str]:
    """The ids in a list of one a line, or in the column of a table that has one of the `names`."""
    with tempfile.TemporaryDirectory() as scratch:
        ids = [each.strip() for source in find_sources(path, Path(scratch)) for each in _read(source, names)]
    if not any(ids):
        raise MedglossError(f"{path}: holds no ids. Write one on each line.")
    return list(filter(None, ids))


def _read(source: Source, names: Sequence[str]) -> Iterator[str]:
    if table_kind(source) == "csv":
        rows = [[cell.strip().strip('"') for cell in _SEPARATOR.split(line)] for line in source.lines()]
        rows = [filled for row in rows if (filled := list(filter(None, row)))]
        keys = set(map(column_key, names))
        if all(len(row) == 1 for row in rows):
            header = [at for at, (cell,) in enumerate(rows[:_TITLE_LINES], 1) if column_key(cell) in keys]
            yield from (cell for (cell,) in rows[max(header, default=0) :])
            return
    for batch in read_table(source, expected=names):
        column = next(filter(None, (find_column(batch.rows.columns, name) for name in names)), None)
        if column is None:
            raise MedglossError(
                f"{source.name}: has no column {names[0]}. Give it that header, or write one id on each line."
            )
        if len(batch.rejects):
            raise MedglossError("{}, {}: {}. Mend it, so that no id is missed.".format(*batch.rejects.row(0)))
        yield from as_text(batch.rows[column]).drop_nulls()
