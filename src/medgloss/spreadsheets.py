"""Writing tables that people open in a spreadsheet, where no text may become a formula."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import polars as pl

from medgloss.errors import MedglossError

SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet")

_FORMULA = r"^(?:\s*[=+\-@]|[\t\r])"
# A signed number, or a row of signs such as "-" or "++", starts like a formula and calls nothing.
_HARMLESS = r"^ *(?:[+-][\d.,]+(?:[eE][+-]?\d+)? ?%?|[+/-]+) *$"
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS = 1_048_576, 16_384, 32_767
# Excel keeps 15 digits of a number.
_EXACT = 10**15
_TIME_FORMATS = {pl.Date: "yyyy-mm-dd", pl.Datetime: "yyyy-mm-dd hh:mm:ss", pl.Time: "hh:mm:ss"}


def check_destination(path: Path) -> None:
    """Refuse, before any work, a path that `write_table` cannot write."""
    if path.suffix.lower() not in SUFFIXES:
        raise MedglossError(f"{path}: the name gives the format. End it with one of {', '.join(SUFFIXES)}.")
    if path.is_dir() or not path.parent.is_dir():
        cause = "is a folder. Name a file" if path.is_dir() else "its folder does not exist. Make it first"
        raise MedglossError(f"{path}: {cause}.")


def write_table(batches: Iterable[pl.DataFrame], path: Path, *, bom: bool = False) -> None:
    """Write one or more batches of the same columns, in the format that the suffix names.

    `bom` marks a CSV file as UTF-8, which Excel does not assume.
    """
    check_destination(path)
    with replacing(path) as new:
        match path.suffix.lower():
            case ".xlsx":
                _write_workbook(batches, new, shown=path)
            case ".parquet":
                _write_parquet(batches, new)
            case suffix:
                with new.open("wb") as file:
                    write_csv(batches, file, separator="\t" if suffix == ".tsv" else ",", bom=bom)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to write, which takes the place of `path` only once it is whole."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".medgloss-") as folder:
        yield Path(folder, path.name)
        Path(folder, path.name).replace(path)


def write_csv(
    batches: Iterable[pl.DataFrame], file: IO[bytes], *, separator: str = ",", bom: bool = False
) -> None:
    """Text that a spreadsheet would run gets an apostrophe before it, in the header too."""
    for number, batch in enumerate(batches):
        if number == 0:
            header = pl.DataFrame([_inert(pl.Series(batch.columns)).to_list()], orient="row")
            header.write_csv(file, separator=separator, include_header=False, include_bom=bom)
        cells = [_inert(column) if column.dtype == pl.String else column for column in map(_flat, batch)]
        pl.DataFrame(cells).write_csv(file, separator=separator, include_header=False)


def _inert(text: pl.Series) -> pl.Series:
    runs = text.str.contains(_FORMULA) & ~text.str.contains(_HARMLESS)
    return ("'" + text).zip_with(runs, text).alias(text.name)


def _flat(column: pl.Series) -> pl.Series:
    """The column as text, unless a cell can hold its own type."""
    if column.dtype.is_numeric() or column.dtype.base_type() in (pl.String, pl.Boolean, *_TIME_FORMATS):
        return column
    from medgloss.readers.tables import as_text

    return as_text(column)


def _write_parquet(batches: Iterable[pl.DataFrame], path: Path) -> None:
    import pyarrow.parquet as pq

    tables = (batch.to_arrow(compat_level=pl.CompatLevel.oldest()) for batch in batches)
    first = next(tables)
    with pq.ParquetWriter(path, first.schema, compression="zstd") as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)


def _write_workbook(batches: Iterable[pl.DataFrame], path: Path, *, shown: Path) -> None:
    import xlsxwriter

    settings = {"constant_memory": True, "tmpdir": path.parent, "nan_inf_to_errors": True, "use_zip64": True}
    with xlsxwriter.Workbook(path, settings) as workbook:
        sheet = workbook.add_worksheet()
        # A code in a cell formatted as text keeps its zeros when someone edits the cell, too.
        patterns = {pl.String: "@", **_TIME_FORMATS}
        formats: dict[Any, Any] = {k: workbook.add_format({"num_format": v}) for k, v in patterns.items()}
        n_rows = 1
        for number, batch in enumerate(batches):
            columns = [_for_sheet(column) for column in batch]
            _check_fit(columns, n_rows, shown)
            if number == 0:
                sheet.freeze_panes(1, 0)
                for place, name in enumerate(batch.columns):
                    sheet.set_column(place, place, 20)
                    sheet.write_string(0, place, name)
            styles = [formats.get(column.dtype.base_type()) for column in columns]
            for row in zip(*(column.to_list() for column in columns), strict=True):
                for place, cell in enumerate(row):
                    if isinstance(cell, str):
                        sheet.write_string(n_rows, place, cell, styles[place])
                    elif cell is not None:
                        sheet.write(n_rows, place, cell, styles[place])
                n_rows += 1


def _for_sheet(column: pl.Series) -> pl.Series:
    zoned = isinstance(column.dtype, pl.Datetime) and column.dtype.time_zone
    exact = column.dtype.is_integer() or column.dtype.is_decimal()
    if zoned or (exact and (column.cast(pl.Float64).abs() >= _EXACT).any()):
        return column.cast(pl.String)
    return _flat(column)


def _check_fit(columns: list[pl.Series], n_written: int, shown: Path) -> None:
    texts = [column for column in columns if column.dtype == pl.String]
    long = [column.name for column in texts if (column.str.len_chars() > _CELL_CHARACTERS).any()]
    if long:
        cause = f"a cell of {long[0]} is longer than Excel's limit of {_CELL_CHARACTERS:,} characters"
    elif n_written + len(columns[0]) > _SHEET_ROWS or len(columns) > _SHEET_COLUMNS:
        cause = f"the table is past Excel's limit of {_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns"
    else:
        return
    raise MedglossError(f"{shown}: {cause}. Write CSV or Parquet.")
