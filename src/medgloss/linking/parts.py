"""The parts of a term that may name several concepts, such as "breast and ovarian cancer"."""

import re
from collections.abc import Iterator

import polars as pl

from medgloss.frames import schema

# A reading of a `part` may have `borrowed` the words that it shares with the first or the last part.
READINGS = schema({"query": pl.UInt32, "part": pl.UInt32, "string": pl.String, "borrowed": pl.Boolean})

# A comma between digits, or a slash beside one, is inside a chemical name or a dose.
_JOINT = re.compile(
    r"(?:\s*(?:\band/or\b|\band\b|\bor\b|\bplus\b|[+&;＋；，、及和与并]|,(?!\d)|(?<!\d)/(?!\d))\s*)+",
    re.IGNORECASE,
)
_MAYBE_JOINED = r"(?i)\b(?:and|or|plus)\b|[^\w -]|\p{Han}"
_HAN = re.compile("[\u3400-\u9fff]")
_MOST_PARTS, _MOST_SHARED = 8, 3


def readings(strings: pl.Series) -> pl.DataFrame:
    rows = [
        (query, *reading)
        for query, string in strings.to_frame()
        .with_row_index()
        .filter(strings.str.contains(_MAYBE_JOINED))
        .rows()
        for reading in _readings([part for part in _JOINT.split(string) if any(map(str.isalnum, part))])
    ]
    return pl.DataFrame(rows, READINGS, orient="row")


def _readings(parts: list[str]) -> Iterator[tuple[int, str, bool]]:
    if not 2 <= len(parts) <= _MOST_PARTS:
        return
    first, last = _words(parts[0]), _words(parts[-1])
    beginnings = ["".join(first[:n]) for n in range(1, len(first))][:_MOST_SHARED]
    endings = ["".join(last[-n:]) for n in range(1, len(last))][:_MOST_SHARED]
    for at, part in enumerate(parts):
        yield at, part, False
        before, after = beginnings * (at > 0), endings * (at < len(parts) - 1)
        # "Deficiency of C6 and C7" shares its beginning, and "breast and ovarian cancer" its ending.
        yield from ((at, f"{beginning} {part}", True) for beginning in before)
        yield from ((at, f"{part} {ending}", True) for ending in after)


def _words(part: str) -> list[str]:
    if not _HAN.search(part):
        return re.findall(r"\S+\s*", part)
    import rjieba

    return list(rjieba.cut(part))
