"""The repeats of runs of words within a passage."""

import numpy as np

from medgloss.neural.ragged import Array
from medgloss.tagging.words import Words

HASH_BASE = 0x9E3779B97F4A7C15


class Repeats:
    """Compares runs of words by a rolling hash of their spellings."""

    def __init__(self, words: Words) -> None:
        def powers(base: int) -> Array:
            return np.cumprod(np.full(len(words.spellings), base, np.uint64))

        self._words = words
        self._sums = np.insert(np.cumsum((words.spellings + 1).astype(np.uint64) * powers(HASH_BASE)), 0, 0)
        self._shifts = powers(pow(HASH_BASE, -1, 2**64))

    def uses(self, firsts: Array, size: int, taken: Array) -> tuple[Array, Array]:
        """Where these runs and their repeats in words not taken begin, and a number for each one's name."""
        words, n_places = self._words, len(taken) - size + 1
        hashes = (self._sums[size:] - self._sums[:-size]) * self._shifts[:n_places]
        keys = hashes * np.uint64(HASH_BASE) + words.passages[:n_places].astype(np.uint64)
        n_taken = np.insert(np.cumsum(taken), 0, 0)
        free = (n_taken[size:] == n_taken[:-size]) & (
            words.sentences[size - 1 :] == words.sentences[:n_places]
        )
        free[firsts] = True
        known = np.unique(keys[firsts])
        numbers = np.minimum(np.searchsorted(known, keys), len(known) - 1)
        places = np.flatnonzero(free & (known[numbers] == keys))
        return places, numbers[places]
