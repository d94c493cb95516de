"""Sentences as words, the units that take a tag.

A tokenizer's own idea of a word differs from one encoder to the next: some keep punctuation on it, and some
take a whole Chinese clause for one. Here a word is the pieces of a run of letters and digits, or any other
piece by itself, in every encoder.
"""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from medgloss.neural.pieces import Tokeniser, Windows
from medgloss.neural.ragged import Array, firsts_of

# A longer document counts as several passages, which bounds the memory that it takes.
_PASSAGE_CHARACTERS = 200_000

_SPACE, _LETTER, _MARK, _OTHER = range(4)
_UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "THAI", "LAO", "KHMER", "MYANMAR")


@dataclass(frozen=True)
class Words:
    """Words in reading order, with code-point offsets into their documents.

    `passages`, `sentences` and `spellings` number each word's passage, sentence and spelling. `tokens` has
    the places in `windows` of the words' pieces, end to end, and `n_pieces` says how many each word has.
    """

    docs: Array
    passages: Array
    sentences: Array
    written: pa.DictionaryArray
    spellings: Array
    starts: Array
    ends: Array
    n_pieces: Array
    tokens: Array
    windows: Windows

    @property
    def heads(self) -> Array:
        """The place in `windows` of each word's first piece."""
        heads: Array = self.tokens[firsts_of(self.n_pieces)]
        return heads

    def covering(self, docs: Array, starts: Array, ends: Array) -> tuple[Array, Array]:
        """For each span of characters, the first word that it touches and the word after the last."""
        own, theirs = self.docs.astype(np.int64) << 32, docs.astype(np.int64) << 32
        firsts = np.searchsorted(own | self.ends, theirs | starts, "right")
        return firsts, np.searchsorted(own | self.starts, theirs | ends)

    def spread(self, values: Array, *, fill: int) -> Array:
        """From a value for each of `tokens` to one for each token of every window."""
        sources = self.windows.sources
        # The spare last row is the one that special tokens take.
        by_piece = np.full((len(self.windows.places) + 1, *values.shape[1:]), fill)
        by_piece[sources[self.tokens]] = values
        spread: Array = by_piece[sources]
        return spread


def in_reading_order(sentences: pa.Table) -> pa.Table:
    return sentences.sort_by([("doc", "ascending"), ("start_char", "ascending")])


def number_passages(sentences: pa.Table) -> Array:
    """The passage of each sentence, counted from 0. The sentences are in reading order."""
    docs, parts = sentences["doc"].to_numpy(), sentences["start_char"].to_numpy() // _PASSAGE_CHARACTERS
    return np.cumsum((np.diff(docs, prepend=docs[:1]) != 0) | (np.diff(parts, prepend=parts[:1]) != 0))


def split_words(texts: Sequence[str], sentences: pa.Table, tokeniser: Tokeniser) -> Words:
    """The sentences (doc, start_char, end_char) are in reading order."""
    docs, origins, stops = (sentences[name].to_numpy() for name in ("doc", "start_char", "end_char"))
    bounds = zip(docs.tolist(), origins.tolist(), stops.tolist(), strict=True)
    slices = [texts[doc][start:stop] for doc, start, stop in bounds]
    pieces = tokeniser.split(slices)
    windows = tokeniser.cover(pieces)

    # The sentences are joined by spaces, so that no word runs from one into the next.
    joined = " ".join(slices) + " "
    kinds = _kinds(joined)
    shifts = firsts_of(np.fromiter(map(len, slices), np.int64) + 1)
    numbers = pieces.text_numbers
    starts, ends = pieces.starts + shifts[numbers], pieces.ends + shifts[numbers]
    # Some tokenizers count the spaces around a piece as part of it, and some leave out an accent after it.
    starts = _skip(kinds == _SPACE, starts)
    ends = len(kinds) - _skip((kinds == _SPACE)[::-1], len(kinds) - np.maximum(ends, 1))
    ends = _skip(kinds == _MARK, ends)
    visible = np.flatnonzero(starts < ends)
    starts, ends, numbers = starts[visible], ends[visible], numbers[visible]

    in_word = (kinds == _LETTER) | (kinds == _MARK)
    touches = (starts[1:] == ends[:-1]) & in_word[starts[1:]] & in_word[ends[:-1] - 1]
    begins = np.ones(len(starts), bool)
    begins[1:] = ~(touches | (starts[1:] < ends[:-1]))
    firsts = np.flatnonzero(begins)
    n_pieces = np.diff(firsts, append=len(starts))
    starts, ends, numbers = starts[firsts], ends[firsts + n_pieces - 1], numbers[firsts]
    moves = (origins - shifts)[numbers]
    written = _cut(joined, starts, ends).dictionary_encode()
    return Words(
        docs=docs[numbers],
        passages=number_passages(sentences)[numbers],
        sentences=numbers,
        written=written,
        spellings=_spellings(written),
        starts=starts + moves,
        ends=ends + moves,
        n_pieces=n_pieces,
        tokens=windows.places[visible],
        windows=windows,
    )


def _cut(text: str, starts: Array, ends: Array) -> pa.StringArray:
    """Slices that are in order, do not overlap, and leave out the text's last character."""
    data = np.frombuffer(text.encode(), np.uint8)
    bounds = np.maximum.accumulate(np.append(0, np.column_stack([starts, ends])))
    if len(data) > len(text):
        bounds = np.flatnonzero((data & 0xC0) != 0x80)[bounds]
    buffers = pa.py_buffer(bounds.astype(np.int32)), pa.py_buffer(data)
    return pa.StringArray.from_buffers(2 * len(starts), *buffers).take(np.arange(1, len(bounds), 2))


def _spellings(encoded: pa.DictionaryArray) -> Array:
    """The word "Lead" is spelt as "lead" is, but "NO" is not "no", nor "As" "as"."""
    folded = [
        word.lower() if len(word) > 2 and word.istitle() else word for word in encoded.dictionary.to_pylist()
    ]
    numbers: Array = (
        pa.array(folded, pa.string()).dictionary_encode().indices.take(encoded.indices).to_numpy()
    )
    return numbers


def _kinds(text: str) -> Array:
    codes = np.frombuffer(text.encode("utf-32-le"), np.uint32)
    present = np.flatnonzero(np.bincount(codes))
    table = np.zeros(present[-1] + 1, np.uint8)
    table[present] = [_kind(chr(code)) for code in present.tolist()]
    return table[codes]


def _kind(character: str) -> int:
    if character.isspace():
        return _SPACE
    if unicodedata.category(character).startswith("M"):
        return _MARK
    if character.isalnum() and not unicodedata.name(character, "").startswith(_UNSPACED_SCRIPTS):
        return _LETTER
    return _OTHER


def _skip(unwanted: Array, places: Array) -> Array:
    """For each place, the first wanted one at or after it, or else the length."""
    moved, rows = places.copy(), np.flatnonzero(unwanted[places])
    if len(rows):
        stops = np.append(np.flatnonzero(unwanted[:-1] > unwanted[1:]) + 1, len(unwanted))
        moved[rows] = stops[np.searchsorted(stops, places[rows], "right")]
    return moved
