"""CSV and TSV, with whichever separator they were saved with."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import islice

import polars as pl

from medgloss.errors import MedglossError
from medgloss.readers import limits
from medgloss.readers.batches import Reject, Row, TableBatch, batch_rows
from medgloss.readers.headers import SAMPLE_ROWS, column_names, find_header, usual_width
from medgloss.readers.sources import Source

_SEPARATORS = "\t,;|"
_SAMPLE_BYTES = 1 << 18
# How often lines may be read again after broken quotes, on average. It keeps the time linear.
_MAX_PASSES = 20
_UNDECODED = re.compile("[\udc80-\udcff]")


@dataclass(frozen=True)
class Layout:
    """How a delimited file is laid out, as its first rows show."""

    separator: str
    # Whether a space follows each separator.
    spaced: bool
    header: list[str]
    header_end_line: int
    # The numbers of cells that a whole row can have; those past the header's are empty.
    widths: frozenset[int]
    n_expected: int
    # The share of the first rows that are whole.
    regularity: float


def find_layout(source: Source, expected: Collection[str]) -> Layout | None:
    """The separator and header that fit the start of a file best. None if it holds no text."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_RECORD_CHARS))
    sample = source.head(_SAMPLE_BYTES)
    layouts = [layout for separator in _SEPARATORS if (layout := _layout(sample, separator, expected))]
    return max(
        layouts,
        key=lambda layout: (
            layout.n_expected,
            len(layout.header) > 1,
            -layout.header_end_line if layout.regularity < 0.5 else 0,
            layout.regularity,
            len(layout.header),
        ),
        default=None,
    )


def read_delimited(
    source: Source, expected: Collection[str], *, short_rows: bool, every_row: bool
) -> Iterator[TableBatch]:
    """The rows below the header, with every cell as text and empty cells NULL."""
    layout = find_layout(source, expected)
    if layout is None:
        raise MedglossError(
            f"{source.name}: is empty or is not a table. Give CSV, TSV, xlsx, JSON Lines or Parquet."
        )
    if short_rows:
        layout = replace(layout, widths=layout.widths.union(range(1, len(layout.header))))
    schema = dict.fromkeys(column_names(layout.header), pl.String())
    for batch in batch_rows(source.name, schema, _rows(source, layout, every_row=every_row)):
        yield replace(batch, rows=batch.rows.select(pl.all().replace("", None)))


def _layout(sample: str, separator: str, expected: Collection[str]) -> Layout | None:
    reader = csv.reader(io.StringIO(sample, newline=""), delimiter=separator, skipinitialspace=True)
    numbered = [(row, reader.line_num) for row in islice(reader, SAMPLE_ROWS)]
    rows = [row for row, _ in numbered]
    found = find_header(rows, expected)
    if found is None:
        return None
    header, end_line = numbered[found.index]
    body = [row for row in rows[found.index + 1 :] if any(row)]
    # Spreadsheets pad rows with empty cells. A column with neither a name nor a value is no column.
    used = [header, *(row for row in body if len(row) == len(header))]
    width = max(index + 1 for row in used for index, cell in enumerate(row) if cell.strip())
    widths = {width, len(header)}
    if not any("".join(row[width:]).strip() for row in body):
        widths.add(max(width, usual_width(body)))
    line = next(islice(io.StringIO(sample, newline=""), end_line - 1, None))
    return Layout(
        separator=separator,
        spaced=separator != "\t" and line.count(f"{separator} ") >= width - 1 > 0,
        header=header[:width],
        header_end_line=end_line,
        widths=frozenset(widths),
        n_expected=found.n_expected,
        regularity=sum(len(row) in widths for row in body) / len(body) if body else 1.0,
    )


def _rows(source: Source, layout: Layout, *, every_row: bool) -> Iterator[Row | Reject]:
    width = len(layout.header)
    for number, cells, raw in _records(source, layout):
        place = f"line {number}"
        if cells is None:
            yield Reject(place, "a quote is not closed, or text follows the closing quote")
        elif not any(map(str.strip, cells)) or cells == layout.header:
            if every_row:
                yield Row(place, (cells + [""] * width)[:width], len(raw))
        elif len(cells) != width and (len(cells) not in layout.widths or "".join(cells[width:]).strip()):
            n_lines = len(raw.splitlines())
            extent = f", and its quotes span {n_lines} lines" if n_lines > 1 else ""
            count = "1 cell" if len(cells) == 1 else f"{len(cells)} cells"
            yield Reject(place, f"the row has {count} where the header has {width}{extent}")
        elif not raw.isascii() and _UNDECODED.search(raw):
            yield Reject(place, "the row has bytes that do not fit the file's text encoding")
        else:
            yield Row(place, cells[:width] + [""] * (width - len(cells)), len(raw))


def _records(source: Source, layout: Layout) -> Iterator[tuple[int, list[str] | None, str]]:
    """Each record's first line number, its cells (None if its quotes are broken) and its raw text.

    A broken quote costs only its own line: the lines that it ran over are read again.
    """
    lines = islice(source.lines(errors="surrogateescape"), layout.header_end_line, None)
    taken: list[str] = []
    returned: list[str] = []

    def feed() -> Iterator[str]:
        while line := returned.pop() if returned else next(lines, ""):
            taken.append(line)
            yield line

    number = layout.header_end_line + 1
    furthest = n_read_again = 0
    while True:
        reader = csv.reader(feed(), delimiter=layout.separator, skipinitialspace=layout.spaced, strict=True)
        try:
            for cells in reader:
                # Two stray quotes in plain TSV look like one cell that spans whole rows.
                if len(taken) > 1 and all("\t" in line and _unquoted(line, layout) for line in taken):
                    break
                yield number, cells, "".join(taken)
                number += len(taken)
                taken.clear()
            else:
                return
        except csv.Error as error:
            if "field limit" in str(error):
                raise MedglossError(
                    f"{source.name}, line {number}: a quoted cell runs past the limit of "
                    f"{limits.MAX_RECORD_CHARS:,} characters. Close its quote."
                ) from None
        furthest = max(furthest, number + len(taken))
        n_read_again += len(taken)
        if n_read_again > _MAX_PASSES * furthest:
            raise MedglossError(
                f"{source.name}, line {number}: so many quotes are left open that the rows cannot be told "
                "apart. Export the table again, with every quote inside a cell doubled."
            )
        yield number, _unquoted(taken[0], layout), taken[0]
        number += 1
        returned.extend(reversed(taken[1:]))
        taken.clear()


def _unquoted(line: str, layout: Layout) -> list[str] | None:
    """A line's cells if it is a whole row of plain TSV, in which quotes are ordinary characters."""
    cells = line.rstrip("\r\n").split("\t")
    return cells if layout.separator == "\t" and len(cells) in layout.widths else None
