"""Contexts as vectors made from Word2Vec's, and senses as the means of their examples'."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse

from medgloss.neural.batches import chunk_by_size
from medgloss.neural.ragged import Array, firsts_of
from medgloss.senses.bags import dots, unit
from medgloss.senses.cases import Cases
from medgloss.senses.cleaned import cleaned_tokens, sides
from medgloss.senses.lessons import Lessons, sense_rows
from medgloss.word2vec.vectors import UNKNOWN, WordVectors, load_vectors

_LINEAR_WINDOW = 10
_OCCURRENCES_AT_ONCE = 1024
# Makes a difference in cosine about a logit, before calibration.
_COSINE_SCALE = 30.0


@dataclass(frozen=True)
class Representation:
    """`combine` makes a context's vector from the words on its left and on its right.

    Each side is `window` rows of the word vectors, nearest first, filled up with UNKNOWN.
    """

    vectors: WordVectors
    window: int
    combine: Callable[[Array, Array], Array]

    def of(self, cases: Cases) -> Iterator[tuple[slice, Array]]:
        """Runs of cases, each with the mean vector of its occurrences."""
        tokens = cleaned_tokens(cases.texts)
        tokens = tokens.with_columns(row=pl.Series(self.vectors.rows(tokens["token"]))).filter(
            pl.col("row") != UNKNOWN
        )
        rows, steps = np.append(tokens["row"].to_numpy(), [UNKNOWN]), np.arange(self.window)
        first, left, right, end = (each[:, None] for each in sides(tokens, cases.spans, self.window))
        lefts = rows[np.where(left - 1 - steps >= first, left - 1 - steps, -1)]
        rights = rows[np.where(right + steps < end, right + steps, -1)]
        counts = np.bincount(cases.spans["case"])
        bounds = np.append(0, np.cumsum(counts))
        for run in chunk_by_size(counts, _OCCURRENCES_AT_ONCE):
            own = slice(bounds[run.start], bounds[run.stop])
            yield run, unit(np.add.reduceat(self.combine(lefts[own], rights[own]), firsts_of(counts[run])))


def load_representation(method: str, folder: Path) -> Representation:
    vectors = load_vectors(folder)
    # UNKNOWN, as an index, picks the row of zeros.
    table = np.vstack([vectors.matrix, np.zeros_like(vectors.matrix[:1])])
    if method == "bilstm":
        from medgloss.senses import bilstm

        return Representation(vectors, bilstm.WINDOW, bilstm.load_bilstm(table, folder).combine)
    return Representation(vectors, _LINEAR_WINDOW, partial(_combine_linearly, method, table))


def _combine_linearly(method: str, table: Array, left: Array, right: Array) -> Array:
    words: Array = table[np.hstack([left, right])]
    if method == "concatenation":
        return words.reshape(len(words), -1)
    decay = np.arange(_LINEAR_WINDOW, dtype=np.float32) * (method == "weighted")
    summed: Array = np.einsum("osd,s->od", words, np.tile(1 - decay / _LINEAR_WINDOW, 2))
    return summed


@dataclass(frozen=True)
class SenseVectors:
    """A unit vector for each trained sense."""

    matrix: Array

    @classmethod
    def learn(cls, representation: Representation, lessons: Lessons) -> "SenseVectors":
        gold = sense_rows(lessons.senses, lessons.cases)[lessons.gold_pairs]
        shape = lessons.senses.height, len(lessons.cases)
        membership = sparse.csc_array((np.ones(len(gold), np.float32), (gold, lessons.views[0])), shape=shape)
        return cls(unit(sum(membership[:, run] @ rows for run, rows in representation.of(lessons.cases))))

    def logits(self, representation: Representation, cases: Cases, senses: Array) -> Array:
        cosines = []
        for run, rows in representation.of(cases):
            pairs = cases.candidates.places(np.arange(run.start, run.stop))
            cosines.append(dots(rows, cases.pair_cases[pairs] - run.start, self.matrix, senses[pairs]))
        logits: Array = _COSINE_SCALE * np.concatenate(cosines)
        return logits
