"""Finding a table's header row, and its columns by name."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from statistics import median_high, multimode

# Enough rows for any title block, and for the usual shape of a row to show.
SAMPLE_ROWS = 100
_MAX_TITLE_ROWS = 30


@dataclass(frozen=True)
class Header:
    """A row that looks like the header: its index, and how many of the expected names it holds."""

    index: int
    n_expected: int


def column_key(name: str) -> str:
    """A column's name without case, spaces, hyphens and underscores."""
    return re.sub(r"[\s_-]+", "", name).casefold()


def find_column(columns: Sequence[str], *names: str) -> str | None:
    """The column that has the earliest of `names`, ignoring case, spaces, hyphens and underscores."""
    by_key = {column_key(column): column for column in reversed(columns)}
    for name in names:
        if found := name if name in columns else by_key.get(column_key(name)):
            return found
    return None


def find_header(rows: Sequence[Sequence[str]], expected: Collection[str]) -> Header | None:
    """The header among a table's first rows, below any title. None if all the rows are empty."""
    wanted = set(map(column_key, expected))
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        return None
    usual_filled = median_high(count for count in filled if count)
    candidates = []
    widest = 0
    for index in [index for index, count in enumerate(filled) if count][:_MAX_TITLE_ROWS]:
        n_expected = len(wanted.intersection(column_key(cell) for cell in rows[index] if len(cell) < 200))
        # One cell that happens to read `text` does not make a row of data the header.
        if filled[index] > widest or n_expected > 1:
            candidates.append((n_expected, 2 * filled[index] > usual_filled, -index))
        widest = max(widest, filled[index])
    n_expected, _, negated_index = max(candidates)
    return Header(-negated_index, n_expected)


def usual_width(rows: Sequence[Sequence[str]]) -> int:
    """The commonest number of cells in the rows that are not empty."""
    return min(multimode(len(row) for row in rows if any(row)), default=0)


def column_names(cells: Sequence[str]) -> list[str]:
    """Header cells as distinct names: a blank one is named for its position, and a repeat is numbered."""
    names: dict[str, None] = {}
    for position, cell in enumerate(cells, 1):
        # Arrow ends a name at its first NUL.
        plain = cell.replace("\0", "").strip().lstrip("\ufeff")
        name = plain.encode("utf-8", "replace").decode() or f"column_{position}"
        while name in names:
            name = f"{name}_{position}"
        names[name] = None
    return list(names)
