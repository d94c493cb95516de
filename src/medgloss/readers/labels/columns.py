"""Labelled sets that come as tables, whose columns go by several names."""

from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from medgloss.errors import MedglossError
from medgloss.readers.batches import Reject
from medgloss.readers.labels.files import LabelFile
from medgloss.readers.tables import as_piped_text, find_column, read_table, table_kind

# For each role, the names that its column may have, the likeliest first.
Roles = Mapping[str, Sequence[str]]

# A set's guidelines often lie beside it, in files that start like a workbook.
_GUIDELINE_SUFFIXES = (".doc", ".docx", ".odt", ".ppt", ".pptx")


def find_roles(file: LabelFile, roles: Roles) -> dict[str, str]:
    """The column of each role that the file has; nothing if it is no table."""
    is_blank = table_kind(file.source) == "csv" and not file.head.strip(" \t\r\n,;|")
    if is_blank or file.source.relative.suffix.lower() in _GUIDELINE_SUFFIXES:
        return {}
    columns = next(read_table(file.source, expected=_names(roles))).rows.columns
    return {role: column for role, names in roles.items() if (column := find_column(columns, *names))}


def read_roles(
    file: LabelFile, roles: Roles, *required: str
) -> Iterator[tuple[str, dict[str, str]] | Reject]:
    """Each row's place and its cell for every role, as text that is empty where there is none."""
    found = find_roles(file, roles)
    if missing := [role for role in required if role not in found]:
        raise MedglossError(
            f"{file.source.name}: has no column {' or '.join(roles[missing[0]])}. Name one so."
        )
    for batch in read_table(file.source, expected=_names(roles)):
        yield from (Reject(place, reason) for place, reason in batch.rejects.select("place", "reason").rows())
        cells = pl.DataFrame(
            {role: as_piped_text(batch.rows[column], file.source) for role, column in found.items()}
        )
        cells = cells.with_columns(pl.lit("").alias(role) for role in roles if role not in found)
        yield from zip(batch.places, cells.fill_null("").iter_rows(named=True), strict=True)


def _names(roles: Roles) -> list[str]:
    return [name for names in roles.values() for name in names]
