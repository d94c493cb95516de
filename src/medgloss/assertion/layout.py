"""How a batch's texts are laid out: lines, fields, labels, and the breaks that no cue reaches over."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from medgloss.text.batch import TextBatch
from medgloss.text.tokens import Tokens

Places = NDArray[np.intp]
Mask = NDArray[np.bool_]

# A line this long may have been wrapped. A Chinese character counts double.
_FULL_LINE = 55
_LONGEST_LABEL = 12
_CONNECTORS = "a an and any as at by for from in nor of on or the to with without , / 、"

_WORD, _GAP = pl.col("word"), pl.col("gap")
_TRAITS = {
    "letters": _WORD.str.contains(r"^\p{L}"),
    "digits": _WORD.str.contains(r"^\d"),
    "capital": _WORD.str.contains(r"^\p{Lu}"),
    "small": _WORD.str.contains(r"^\p{Ll}"),
    "capitals": _WORD.str.contains(r"^\p{Lu}{2,}$"),
    "han": _WORD.str.contains(r"^\p{Han}"),
    "past": _WORD.str.contains(r"^\p{Ll}{3,}ed$") & (_GAP != ""),
    "colon": _WORD.is_in(list(":：")),
    "asks": _WORD.is_in(list(":：?？")),
    "comma": _WORD.is_in(list(",，")),
    "stop": _WORD.is_in(list(".!?。！？")),
    "divides": _WORD.is_in(list(",，、;；:：.。!！?？|")),
    "closer": _WORD.is_in(list(")）]】")),
    "opener": _WORD.is_in(list("(（[【")),
    "hyphen": _WORD.is_in(list("-‐‑–—−")),
    "bullet": _WORD.is_in(list("-–—*•·#=_>")),
    "hash": _WORD == "#",
    "in_label": _WORD.str.contains(r"^(?:\p{L}|[-/&*]|['’][sS])"),
    "connector": _WORD.str.to_lowercase().is_in(_CONNECTORS.split()),
    "tight": _GAP == "",
    "wide": _GAP.str.contains(r"\t|\s\s"),
    "line": _GAP.str.contains(r"[\n\r\f\x{2028}\x{2029}]"),
    "blank": _GAP.str.contains(r"\n\s*\n|\r\s*\r|\f|\x{2029}"),
}
_BITS = {name: np.uint32(1 << bit) for bit, name in enumerate(_TRAITS)}


def next_of(places: Places, at: Places, otherwise: int) -> Places:
    """The first of the sorted places at or after each of `at`."""
    return np.append(places, otherwise)[np.searchsorted(places, at)]


def last_of(places: Places, at: Places) -> Places:
    """The last of the sorted places before each of `at`, or -1."""
    return np.append(-1, places)[np.searchsorted(places, at)]


def ranges(first: Places, stop: Places) -> tuple[Places, Places]:
    """Every number in each range, after the row number of its range."""
    counts = np.maximum(stop - first, 0)
    rows = np.repeat(np.arange(len(first)), counts)
    return rows, np.arange(len(rows)) + (first - np.cumsum(counts) + counts)[rows]


@dataclass(frozen=True)
class Labels:
    """Runs of words that a colon follows, as in "Blood pressure:"."""

    first: Places
    colon: Places


class Layout:
    """Places are token numbers. Masks have one more for the end of the batch, which is also place -1."""

    def __init__(self, batch: TextBatch) -> None:
        self.tokens: Tokens = batch.tokens
        self.size = len(self.tokens)
        traits = self.tokens.vocabulary.select(**_TRAITS)
        packed = np.sum([traits[name].to_numpy() * bit for name, bit in _BITS.items()], 0, np.uint32)
        self._traits = np.append(packed[self.tokens.entry], _BITS["line"] | _BITS["blank"])
        self.opens_text = np.append(self.tokens.opens_document(), True)
        self._traits[self.opens_text] &= ~_BITS["tight"]
        self._traits[self.opens_text] |= _BITS["line"] | _BITS["blank"]
        self._stride = np.int64(self.tokens.end.max(initial=0)) + 1
        self._starts = self.tokens.doc * self._stride + self.tokens.start
        self.lines = self.all("line")
        self.is_break = np.append(batch.opens, True)
        self.labels = self._labels()
        self.is_break[self.lines[1:-1]] = self._line_breaks()
        self.breaks = np.flatnonzero(self.is_break)

    def has(self, at: Places, *traits: str) -> Mask:
        """Whether each token has any of the traits."""
        return np.asarray(self._traits[at] & sum(_BITS[name] for name in traits) != 0)

    def all(self, trait: str) -> Places:
        return np.flatnonzero(self._traits & _BITS[trait] != 0)

    def place(self, doc: pl.Series, char: pl.Series) -> Places:
        """The first token that starts at or after each character."""
        chars = np.minimum(char.to_numpy(), self._stride - 1)
        return np.searchsorted(self._starts, doc.to_numpy() * self._stride + chars)

    def spans(self, first: Places, stop: Places) -> pl.DataFrame:
        tokens = self.tokens
        return pl.DataFrame(
            {"doc": tokens.doc[first], "start_char": tokens.start[first], "end_char": tokens.end[stop - 1]}
        )

    def opens_field(self, at: Places) -> Mask:
        after_bullet = self.has(at - 1, "bullet") & self.is_break[at - 1]
        return self.is_break[at] | self.has(at - 1, "divides") | self.has(at, "wide") | after_bullet

    def closes_field(self, at: Places) -> Mask:
        """Whether nothing more of a field stands at each place, so that a "no" before it is a whole answer."""
        colon = next_of(self.labels.colon, at, self.size)
        labelled = self.has(at, "capital") & (colon - at <= 3) & (last_of(self.labels.first, colon) <= at)
        return (
            self.is_break[at]
            | self.has(at, "divides", "closer") & ~self.has(at, "colon")
            | self.has(at, "line", "wide") & ~self.has(at, "small")
            | labelled & (colon < next_of(self.lines, at + 1, self.size))
        )

    def after_full_line(self, at: Places) -> Mask:
        """Whether each place starts a line that may be the rest of a wrapped one."""
        length = self.tokens.end[at - 1] - self.tokens.start[last_of(self.lines, at)]
        full = length * (1 + self.has(at - 1, "han")) >= _FULL_LINE
        return np.asarray(full & self.has(at, "line") & ~self.has(at, "blank", "bullet"))

    def _labels(self) -> Labels:
        colon = self.all("colon")
        first = colon.copy()
        growing = np.arange(len(colon))
        for _ in range(_LONGEST_LABEL):
            at = first[growing]
            growing = growing[self.has(at - 1, "in_label") & ~self.is_break[at] & ~self.has(at, "line")]
            first[growing] -= 1
        found = np.setdiff1d(np.flatnonzero(first < colon), growing)
        return Labels(first[found], colon[found])

    def _line_breaks(self) -> Mask:
        """Whether each line but the first starts afresh.

        Sentences run over a line end before any small letter. Short lines with no full stop to follow are a
        list all the same, and "no fever" must not reach "cough" on the next.
        """
        at = self.lines[1:-1]
        sentence_end = next_of(np.flatnonzero(self.is_break), at + 1, self.size) - 1
        full = self.after_full_line(at)
        joined = self.has(at - 1, "connector") | self.has(at, "connector") & self.has(at, "small")
        listed = ~full & ~joined & ~self.has(sentence_end, "stop")
        labelled = np.isin(at, self.labels.first) & ~joined | self.has(at, "bullet")
        # Chinese has no small letters to show a wrapped line, and an acronym has none either.
        chinese = self.has(at, "han") & self.has(at - 1, "han", "connector")
        acronym = self.has(at, "capitals") & self.has(at - 1, "small")
        wrapped = (full | joined) & (chinese | acronym)
        return np.asarray((self.is_break[at] | listed) & ~wrapped | labelled | self.has(at, "blank"))
