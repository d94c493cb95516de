"""How a batch's texts are laid out: lines, fields, labels, and the breaks that no cue reaches over."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from medgloss.assertion.places import Mask, Places, Spans, among, last_of, next_of
from medgloss.text.batch import TextBatch
from medgloss.text.sentences import BLANK_LINE, NEW_LINE
from medgloss.text.tokens import GAP, WORD

# A line this long may have been wrapped. A Chinese character counts double.
_FULL_LINE = 55
_LONGEST_LABEL = 12
_CONNECTORS = "a an and any as at by for from in nor of on or the to with without , / 、"

_MARKS = {
    "colon": ":：",
    "asks": ":：?？",
    "comma": ",，",
    "stop": ".!?。！？",
    "divides": ",，、;；:：.。!！?？|",
    "closer": ")）]】",
    "opener": "(（[【",
    "hyphen": "-‐‑–—−",
    "bullet": "-–—*•·#=_>",
    "hash": "#",
    "joins": "-/&*'’",
}
# Few initials and gaps are distinct, so most traits are worked out for those.
_OF_INITIAL = {name: WORD.is_in(list(marks)) for name, marks in _MARKS.items()} | {
    "letters": WORD.str.contains(r"\p{L}"),
    "digits": WORD.str.contains(r"\d"),
    "capital": WORD.str.contains(r"\p{Lu}"),
    "small": WORD.str.contains(r"\p{Ll}"),
    "han": WORD.str.contains(r"\p{Han}"),
}
_OF_GAP = {"tight": GAP == "", "wide": GAP.str.contains(r"\t|\s\s"), "line": NEW_LINE, "blank": BLANK_LINE}
_OF_WORD = {
    "capitals": WORD.str.contains(r"^\p{Lu}{2,}$"),
    "past": WORD.str.ends_with("ed") & (WORD.str.len_bytes() > 4),
    "connector": WORD.is_in([*_CONNECTORS.split(), *_CONNECTORS.upper().split()[1:]]),
}
_BITS = {name: np.uint32(1 << bit) for bit, name in enumerate(_OF_INITIAL | _OF_GAP | _OF_WORD)}


class Layout:
    """Places are token numbers. Masks have one more for the end of the batch, which is also place -1.

    `labels` are the runs of words that a colon follows, as in "Blood pressure:".
    """

    def __init__(self, batch: TextBatch) -> None:
        self.tokens = batch.tokens
        self.size = len(self.tokens)
        self._traits = np.append(_traits(self.tokens.vocabulary).take(self.tokens.entry), np.uint32(0))
        self.opens_text = np.append(self.tokens.opens_document(), True)
        self._traits[self.opens_text] &= ~_BITS["tight"]
        self._traits[self.opens_text] |= _BITS["line"] | _BITS["blank"]
        self._stride = np.int64(self.tokens.end.max(initial=0)) + 1
        self._starts = self.tokens.doc * self._stride + self.tokens.start
        self.lines = self.all("line")
        self.is_break = np.append(batch.opens, True)
        self.is_break[self._after_bare_stops()] = True
        self.labels = self._labels()
        self.is_break[self.lines[1:-1]] = self._line_breaks()
        self.breaks = np.flatnonzero(self.is_break)

    def has(self, at: Places, *traits: str) -> Mask:
        """Whether each token has any of the traits."""
        return np.asarray(self._traits[at] & sum(_BITS[name] for name in traits) != 0)

    def all(self, trait: str) -> Places:
        return np.flatnonzero(self._traits & _BITS[trait] != 0)

    def tokens_of(self, spans: pl.DataFrame) -> Spans:
        """The tokens that each span of characters touches. A tagger's span may start inside one."""
        doc, start, end = (spans[name].to_numpy() for name in ("doc", "start_char", "end_char"))
        base, last = doc * self._stride, self._stride - 1
        first = np.maximum(self._starts.searchsorted(base + np.minimum(start, last), "right") - 1, 0)
        first += (self.tokens.doc[first] < doc) | (self.tokens.end[first] <= start)
        first = np.minimum(first, self.size - 1)
        return Spans(first, np.maximum(self._starts.searchsorted(base + np.minimum(end, last)), first + 1))

    def characters_of(self, first: Places, stop: Places) -> pl.DataFrame:
        tokens = self.tokens
        return pl.DataFrame(
            {"doc": tokens.doc[first], "start_char": tokens.start[first], "end_char": tokens.end[stop - 1]}
        )

    def opens_field(self, at: Places) -> Mask:
        after_bullet = self.has(at - 1, "bullet") & self.is_break[at - 1]
        return np.asarray(
            self.is_break[at] | self.has(at - 1, "divides") | self.has(at, "wide") | after_bullet
        )

    def closes_field(self, at: Places) -> Mask:
        """Whether a field has ended by each place, so that a "no" before it is a whole answer."""
        colon = next_of(self.labels.stop, at)
        labelled = self.has(at, "capital") & (colon - at <= 3) & (last_of(self.labels.first, colon) <= at)
        return np.asarray(
            self.is_break[at]
            | self.has(at, "divides", "closer") & ~self.has(at, "colon")
            | self.has(at, "line", "wide") & ~self.has(at, "small", "colon")
            | labelled
        )

    def after_full_line(self, at: Places) -> Mask:
        """Whether each place starts a line that may be the rest of a wrapped one."""
        length = self.tokens.end[at - 1] - self.tokens.start[last_of(self.lines, at)]
        full = length * (1 + self.has(at - 1, "han")) >= _FULL_LINE
        return np.asarray(full & self.has(at, "line") & ~self.has(at, "blank", "bullet"))

    def _after_bare_stops(self) -> Places:
        """Where a sentence follows with no space, as in "no rash.cough", but not in "p.r.n"."""
        at = self.all("stop")
        at = at[self.has(at, "tight")] + 1
        at = at[self.has(at, "tight") & self.has(at, "letters") & self.has(at - 2, "letters")]
        return at[self.tokens.end[at - 2] - self.tokens.start[at - 2] > 2]

    def _labels(self) -> Spans:
        colon = self.all("colon")
        first = colon.copy()
        growing = np.arange(len(colon))
        for _ in range(_LONGEST_LABEL):
            at = first[growing]
            growing = growing[
                self.has(at - 1, "letters", "joins") & ~self.is_break[at] & ~self.has(at, "line")
            ]
            first[growing] -= 1
        found = first < colon
        found[growing] = False
        return Spans(first[found], colon[found])

    def _line_breaks(self) -> Mask:
        """Whether each line but the first starts afresh.

        Sentences run over a line end before any small letter. Short lines with no full stop to follow are a
        list all the same, and "no fever" must not reach "cough" on the next.
        """
        at = self.lines[1:-1]
        sentence_end = next_of(np.flatnonzero(self.is_break), at + 1) - 1
        full = self.after_full_line(at)
        joined = self.has(at - 1, "connector") | self.has(at, "connector") & self.has(at, "small")
        listed = ~full & ~joined & ~self.has(sentence_end, "stop")
        labelled = among(self.labels.first, at) & ~joined | self.has(at, "bullet")
        # Chinese has no small letters to show a wrapped line, and an acronym has none either.
        chinese = self.has(at, "han") & self.has(at - 1, "han", "connector")
        acronym = self.has(at, "capitals") & self.has(at - 1, "small")
        wrapped = (full | joined) & (chinese | acronym)
        return np.asarray((self.is_break[at] | listed) & ~wrapped | labelled | self.has(at, "blank"))


def _traits(vocabulary: pl.DataFrame) -> NDArray[np.uint32]:
    """Each vocabulary entry's traits, a bit for each."""
    packed = vocabulary.select(_bits(_OF_WORD)).to_series().to_numpy()
    for column, traits in zip(vocabulary.select(WORD.str.head(1), GAP), (_OF_INITIAL, _OF_GAP), strict=True):
        encoded = column.to_arrow().dictionary_encode()
        distinct = pl.DataFrame({column.name: pl.Series(encoded.dictionary, dtype=pl.String)})
        packed = packed | distinct.select(_bits(traits)).to_series().to_numpy()[encoded.indices.to_numpy()]
    return packed


def _bits(traits: dict[str, pl.Expr]) -> pl.Expr:
    return pl.sum_horizontal(holds.cast(pl.UInt32) * int(_BITS[name]) for name, holds in traits.items())
