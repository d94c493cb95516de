"""Excel workbooks as tables."""

import fnmatch
import logging
import re
import zipfile
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import time

import fastexcel
import polars as pl

from medgloss.errors import MedglossError
from medgloss.readers import limits
from medgloss.readers.batches import Reject, TableBatch, rejects_frame, slices
from medgloss.readers.headers import SAMPLE_ROWS, column_key, column_names, find_header
from medgloss.readers.sources import Source
from medgloss.readers.streams import reading

# These warn of empty columns and of colour themes, and can quote the workbook.
logging.getLogger("fastexcel").setLevel(logging.ERROR)
logging.getLogger("calamine").setLevel(logging.ERROR)

_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})([0-9]{1,9})"[^>/]*><[^/]')


@dataclass(frozen=True)
class _Sheet:
    name: str
    rows: pl.DataFrame
    places: pl.Series
    n_expected: int


def read_workbook(source: Source, expected: Collection[str], *, every_row: bool) -> Iterator[TableBatch]:
    """The sheet that fits `expected` best, and any with the same header. Each other sheet is a reject."""
    _check_extent(source)
    try:
        workbook = fastexcel.read_excel(source.local())
        read = (_read_sheet(workbook, name, expected, every_row=every_row) for name in workbook.sheet_names)
        sheets = list(filter(None, read))
    except (fastexcel.FastExcelError, pl.exceptions.PolarsError):
        raise MedglossError(
            f"{source.name}: is damaged, has a password, or is not an Excel workbook. Save it again as xlsx."
        ) from None
    if not sheets:
        raise MedglossError(f"{source.name}: every sheet is empty.")
    main = max(sheets, key=lambda sheet: (sheet.n_expected, sheet.rows.height))
    keys = list(map(column_key, main.rows.columns))
    alike = {sheet.name: sheet for sheet in sheets if list(map(column_key, sheet.rows.columns)) == keys}
    rejects = [
        Reject(f"sheet {sheet.name}", f"the sheet has other columns than sheet {main.name}, and is not read")
        for sheet in sheets
        if sheet.name not in alike
    ]
    parts = [s.rows.rename(dict(zip(s.rows.columns, main.rows.columns, strict=True))) for s in alike.values()]
    # Where sheets disagree on a column's type, text loses nothing.
    mixed = [name for name in main.rows.columns if len({part[name].dtype for part in parts}) > 1]
    rows = pl.concat([part.cast(dict.fromkeys(mixed, pl.String)) for part in parts])
    places = pl.concat([sheet.places for sheet in alike.values()])
    for index, part in enumerate(slices(rows)):
        yield TableBatch(rows[part], places[part], rejects_frame(source.name, () if index else rejects))


def _check_extent(source: Source) -> None:
    """Refuse a sheet with a stray value so far out that the rectangle up to it would fill memory."""
    if not source.first_bytes().startswith(b"PK"):
        return
    with reading(source.name), zipfile.ZipFile(source.local()) as archive:
        for name in fnmatch.filter(archive.namelist(), "xl/worksheets/*.xml"):
            width = height = 0
            with archive.open(name) as sheet:
                while block := sheet.read(1 << 20):
                    cells = _FILLED_CELL.findall(block)
                    width = max([width, *map(_column_number, {letters for letters, _ in cells})])
                    height = max(height, int(cells[-1][1]) if cells else 0)
            if width * height > limits.MAX_SHEET_CELLS:
                raise MedglossError(
                    f"{source.name}: a sheet has values out to row {height:,} and column {width:,}, past the "
                    f"limit of {limits.MAX_SHEET_CELLS:,} cells. Delete any stray cells, or save it as CSV."
                )


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))


def _read_sheet(
    workbook: fastexcel.ExcelReader, name: str, expected: Collection[str], *, every_row: bool
) -> _Sheet | None:
    texts = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
    header = find_header(texts.head(SAMPLE_ROWS).fill_null("").rows(), expected)
    if header is None:
        return None
    typed = workbook.load_sheet(name, header_row=None, skip_rows=header.index + 1, schema_sample_rows=None)
    body = texts.slice(header.index + 1)
    values = typed.to_polars() if body.height else body
    cells = texts.row(header.index)
    used = [i for i, cell in enumerate(cells) if cell or body.to_series(i).count()]
    names = column_names([cells[i] or "" for i in used])
    rows = pl.DataFrame(
        {name: _column(values.to_series(i), body.to_series(i)) for name, i in zip(names, used, strict=True)}
    )
    first = header.index + 2
    prefix = f"sheet {name}, " if len(workbook.sheet_names) > 1 else ""
    places = pl.Series("place", [f"{prefix}row {n}" for n in range(first, first + body.height)], pl.String)
    filled = body.select(pl.any_horizontal(pl.all().str.strip_chars().fill_null("") != "")).to_series()
    filled |= every_row
    return _Sheet(name, rows.filter(filled), places.filter(filled), header.n_expected)


def _column(values: pl.Series, texts: pl.Series) -> pl.Series:
    """A column with the type that a person sees, where Excel stores floats and times."""
    texts = texts.replace("", None)
    # Typed reading drops cells such as `NA`.
    if values.dtype in (pl.String, pl.Null) or values.count() != texts.count():
        return texts
    if values.dtype == pl.Float64 and ((values == values.floor()) & (values.abs() <= 2**53)).all():
        return values.cast(pl.Int64)
    if values.dtype == pl.Datetime and (values.dt.time() == time()).all():
        return values.dt.date()
    return values
