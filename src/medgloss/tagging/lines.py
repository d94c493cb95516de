"""Words in the groups that the layers above an encoder read. Each group's size is bounded."""

from dataclasses import dataclass

import numpy as np

from medgloss.neural.ragged import Array, firsts_of
from medgloss.tagging.words import Words

_LINE_WORDS, _STRETCH_WORDS = 512, 1024


@dataclass(frozen=True)
class Lines:
    """A line is a sentence or a part of a very long one, and a stretch is a document or a part of a long one.

    `lengths` has each line's number of words, and `stretches` the number of its stretch.
    """

    lengths: Array
    stretches: Array

    @classmethod
    def of(cls, words: Words) -> "Lines":
        places = np.arange(len(words.sentences))
        in_sentence = places - np.searchsorted(words.sentences, words.sentences)
        firsts = np.flatnonzero(in_sentence % _LINE_WORDS == 0)
        passages = words.passages[firsts]
        parts = (firsts - np.searchsorted(words.passages, passages)) // _STRETCH_WORDS
        opens = (np.diff(passages, prepend=-1) != 0) | (np.diff(parts, prepend=-1) != 0)
        return cls(np.diff(firsts, append=len(places)), np.cumsum(opens) - 1)

    def take(self, rows: Array) -> "Lines":
        return Lines(self.lengths[rows], self.stretches[rows])

    @property
    def numbers(self) -> Array:
        """The line of each word."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    @property
    def firsts(self) -> Array:
        return firsts_of(self.lengths)

    @property
    def stretch_lengths(self) -> Array:
        lengths: Array = np.add.reduceat(self.lengths, np.flatnonzero(np.diff(self.stretches, prepend=-1)))
        return lengths
