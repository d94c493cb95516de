"""What a tagger is told of each word besides its pieces. A hint adds a learnt vector to their embeddings."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from medgloss.neural.ragged import Array, Ragged, ranges
from medgloss.tagging.gazetteer import N_WORD_CLASSES, Gazetteer, Matches
from medgloss.tagging.short_forms import ShortForms
from medgloss.tagging.words import Words

N_COLUMNS = 4

_N_SHAPES = 8
_N_PLACES = 4
# A short form's long form is a name, ends in one, or ends in a word of one.
_N_MEANINGS = 3


@dataclass(frozen=True)
class Hints:
    """A word's shape, its place in a name, what names say of it, and its part in an abbreviation."""

    gazetteer: Gazetteer | None
    types: Sequence[str]

    @property
    def n_rows(self) -> int:
        """The size of the table of vectors, whose row 0 says nothing."""
        return 1 + sum(self._sizes)

    @property
    def _sizes(self) -> list[int]:
        n_types = len(self.types)
        return [
            2 * _N_SHAPES,
            _N_PLACES * n_types,
            N_WORD_CLASSES * n_types,
            _N_PLACES + 1 + _N_MEANINGS * n_types,
        ]

    def tokens(self, words: Words, short: ShortForms) -> Ragged:
        """The windows, with a row for each token: its id, then its hints."""
        columns = np.full((N_COLUMNS, len(words.starts)), -1)
        shapes, places, classes, parts = columns
        forms = np.array([_shape(word) for word in words.written.dictionary.to_pylist()], np.int64)
        touches = np.append(False, words.starts[1:] == words.ends[:-1])[: len(shapes)]
        touches &= np.diff(words.sentences, prepend=-1) == 0
        shapes[:] = 2 * forms[words.written.indices.to_numpy()] + touches

        meanings = np.full(len(short.firsts), -1)
        if self.gazetteer:
            names, classes[:] = self.gazetteer.look_up(words)
            _mark(places, names.firsts, names.lasts, _N_PLACES * names.types)
            meanings = _meanings(short, names, classes)
        _mark(parts, short.long_firsts, short.long_lasts, np.zeros_like(meanings))
        sizes = short.lasts - short.firsts + 1
        parts[ranges(short.firsts, sizes)] = np.repeat(_N_PLACES + 1 + meanings, sizes)

        offsets = np.cumsum([1, *self._sizes[:-1]])[:, None]
        rows = np.repeat(np.where(columns >= 0, columns + offsets, 0).T, words.n_pieces, axis=0)
        ids = words.windows.tokens
        return Ragged(np.column_stack([ids.values, words.spread(rows, fill=0)]), ids.lengths)


def _shape(word: str) -> int:
    if word.isdigit() or not word.isalnum():
        return int(word.isdigit())
    if not word.isalpha():
        return 2
    if word.isupper():
        return 3 + (len(word) > 1)
    return 5 if word.istitle() else 6 + (word == word.lower())


def _mark(column: Array, firsts: Array, lasts: Array, bases: Array) -> None:
    """Write each run's base, plus 1 on its first word and 2 on its last."""
    members = ranges(firsts, sizes := lasts - firsts + 1)
    edges = (members == np.repeat(firsts, sizes)) + 2 * (members == np.repeat(lasts, sizes))
    column[members] = np.repeat(bases, sizes) + edges


def _meanings(short: ShortForms, names: Matches, classes: Array) -> Array:
    """What the gazetteer says of each use's long form, or -1."""
    first_by_last, type_by_last = np.full((2, len(classes)), -1)
    first_by_last[names.lasts], type_by_last[names.lasts] = names.firsts, names.types
    ends = short.long_lasts
    by_name = _N_MEANINGS * type_by_last[ends] + (first_by_last[ends] > short.long_firsts)
    by_word = np.where(classes[ends] >= 0, _N_MEANINGS * (classes[ends] // N_WORD_CLASSES) + 2, -1)
    return np.where(type_by_last[ends] >= 0, by_name, by_word)
