"""Dates as people and systems write them. The order of day and month is never guessed."""

import re
from collections.abc import Callable, Iterable
from datetime import date, timedelta
from functools import lru_cache

import polars as pl

from medgloss.errors import MedglossError
from medgloss.readers.documents.options import DATE_ORDERS
from medgloss.readers.tables import as_text

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:n]: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for n in (3, 4, len(name))}
_TIME = r"(?i)[T\s,:]\s*[0-9]{1,2}:[0-9]{2}.*$"
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\b")
_ORDINAL = re.compile(r"(?<=[0-9])(st|nd|rd|th)\b|\bof\b")
_PIECE = re.compile(r"[0-9]+|[a-z]+")
_PUNCTUATION = re.compile(r"[0-9a-z\s,./'年月日-]*")
# A spreadsheet's day numbers for 1982 to 2064. Lower ones could be those of SAS, Stata or R.
_SERIAL = re.compile(r"[345][0-9]{4}([.,][0-9]+)?")
# What exports write in place of an empty cell.
_BLANKS = ["", "na", "n/a", "nan", "nat", "null", "none", "\\n", "-"]

NO_DATE = "a date cannot be read; the document is stored without it"

DateColumn = tuple[pl.Series, pl.Series]


def publication_date(text: str) -> date | None:
    """The first day of a bibliography's period, such as `2018 Apr`, `1998 Dec-1999 Jan` or `2000 Spring`."""
    match = re.search(r"([12][0-9]{3})(?: +([A-Za-z]{3}|[0-9]{1,2}\b)(?: +([0-9]{1,2})\b)?)?", text)
    if not match:
        return None
    year, name, day = int(match[1]), match[2] or "1", int(match[3] or 1)
    month = int(name) if name.isdigit() else _MONTHS.get(name.lower(), 1)
    return _date(year, month, day) or _date(year, month, 1) or date(year, 1, 1)


@lru_cache(maxsize=1 << 16)
def readings(text: str) -> dict[str, date]:
    """The date that `text` is under each order in which it is one. A missing day or month is the first."""
    if _SERIAL.fullmatch(text):
        return dict.fromkeys(DATE_ORDERS, date(1899, 12, 30) + timedelta(int(text[:5])))
    plain = _ORDINAL.sub("", _WEEKDAY.sub("", text.lower()))
    pieces = _PIECE.findall(plain) if len(plain) < 40 and _PUNCTUATION.fullmatch(plain) else []
    if (
        len(pieces) == 3
        and all(piece.isdigit() and len(piece) <= 4 for piece in pieces)
        and len(pieces[0]) < 3
    ):
        found = {order: _in_order(pieces, order) for order in DATE_ORDERS}
    else:
        found = dict.fromkeys(DATE_ORDERS, _unambiguous(pieces))
    return {order: day for order, day in found.items() if day}


class DateReader:
    """Reads one column of dates batch by batch, in the one order that fits all of it.

    `whole` gives the column again from its start, with places. It is called only if the order matters.
    """

    def __init__(self, file: str, order: str | None, whole: Callable[[], Iterable[DateColumn]]) -> None:
        self._file, self._whole = file, whole
        self._given = order is not None
        self._orders = {order} if order else set(DATE_ORDERS)
        self._searched = False

    def read(self, column: pl.Series, places: pl.Series) -> tuple[pl.Series, pl.Series]:
        """The dates, and which cells hold something that is not one."""
        if column.dtype in (pl.Date, pl.Datetime):
            return column.dt.date(), pl.repeat(False, len(column), eager=True)
        texts = _date_texts(column)
        self._narrow(texts, places)
        if not self._searched and (doubt := self._first_doubt(texts, places)):
            self._search(column.name, doubt)
        order = min(self._orders)
        known = {text: readings(text).get(order) for text in texts.drop_nulls().unique()}
        dates = texts.replace_strict(known, default=None, return_dtype=pl.Date)
        return dates, dates.is_null() & texts.is_not_null()

    def _search(self, name: str, doubt: str) -> None:
        self._searched = True
        for column, places in self._whole():
            self._narrow(_date_texts(column), places)
            if len(self._orders) == 1:
                return
        raise MedglossError(
            f"{self._file}, {doubt}: the dates in column {name!r} can be read in more than one order of day "
            f"and month. Say which with --date-order {' or '.join(sorted(self._orders))}."
        )

    def _narrow(self, texts: pl.Series, places: pl.Series) -> None:
        for text in () if self._given else texts.drop_nulls().unique(maintain_order=True):
            if fitting := _likely_orders(text):
                self._orders &= fitting
            if not self._orders:
                raise MedglossError(
                    f"{self._file}, {places.filter(texts == text)[0]}: column {texts.name!r} has both "
                    "day-first and month-first dates. Mend them, or say which with --date-order dmy or mdy."
                )

    def _first_doubt(self, texts: pl.Series, places: pl.Series) -> str | None:
        for text in texts.drop_nulls().unique(maintain_order=True):
            if len({readings(text).get(order) for order in self._orders}) > 1:
                return str(places.filter(texts == text)[0])
        return None


def _likely_orders(text: str) -> set[str]:
    """A year of two digits comes first only between hyphens, or where nothing else fits."""
    found = readings(text)
    fitting = set(found)
    if "-" not in text and len(fitting) > 1 and len(set(found.values())) > 1:
        fitting.discard("ymd")
    return fitting


def _date_texts(column: pl.Series) -> pl.Series:
    texts = as_text(column).str.strip_chars().str.replace(_TIME, "")
    return texts.set(texts.str.to_lowercase().is_in(_BLANKS).fill_null(False), None)


def _in_order(pieces: list[str], order: str) -> date | None:
    year, month, day = (pieces[order.index(part)] for part in "ymd")
    return _date(_year(year), int(month), int(day))


def _unambiguous(pieces: list[str]) -> date | None:
    numbers = [piece for piece in pieces if piece.isdigit()]
    month = next((_MONTHS[piece] for piece in pieces if piece in _MONTHS), 0)
    if len(pieces) - len(numbers) != bool(month):
        return None
    match month, [len(number) for number in numbers]:
        case 0, [8 | 12 | 14]:
            return _date(int(numbers[0][:4]), int(numbers[0][4:6]), int(numbers[0][6:8]))
        case 0, [13]:
            # Milliseconds since 1970, as pandas writes dates to JSON.
            return date(1970, 1, 1) + timedelta(milliseconds=int(numbers[0]))
        case 0, [4] | [4, 1 | 2] | [4, 1 | 2, 1 | 2]:
            return _date(*[*map(int, numbers), 1, 1][:3])
        case 0, [1 | 2, 4]:
            return _date(int(numbers[1]), int(numbers[0]), 1)
        case _, [4] | [4, 1 | 2]:
            return _date(int(numbers[0]), month, int(numbers[1]) if numbers[1:] else 1)
        case _, [1 | 2, 2 | 4]:
            return _date(_year(numbers[1]), month, int(numbers[0]))
    return None


def _year(digits: str) -> int:
    """Two digits are read as POSIX reads them: 69 is 1969, and 68 is 2068."""
    return int(digits) + (0 if len(digits) != 2 else 1900 if digits >= "69" else 2000)


def _date(year: int, month: int, day: int) -> date | None:
    try:
        return date(year, month, day) if year >= 1000 else None
    except ValueError:
        return None
