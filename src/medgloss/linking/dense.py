"""Dense vectors of terms: sums of small embeddings of their n-grams, trained to bring synonyms close."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from medgloss.linking.ngrams import rarity
from medgloss.linking.words import Bags, rows_of
from medgloss.neural.ragged import Array

WIDTH = 192
_BITS = 20
_BATCH, _NEGATIVES = 256, 512
_SHARPNESS = 12
_LEARNING_RATE = 0.03
_DROPOUT = 0.2


def grams_of(strings: pl.Series) -> csr_array:
    return Bags.of(strings).grams(_BITS)[0]


@dataclass(frozen=True)
class Embeddings:
    """`table` has a row for each of the hashed n-grams in `columns`, which is sorted."""

    columns: Array
    table: Array

    @classmethod
    def none(cls) -> "Embeddings":
        return cls(np.zeros(1, np.int32), np.zeros((1, WIDTH), np.float32))

    @classmethod
    def random(cls, grams: csr_array, rng: np.random.Generator) -> "Embeddings":
        """Embeddings under which cosines are about those of TF-IDF."""
        columns, counts = np.unique(grams.indices, return_counts=True)
        table = rng.standard_normal((len(columns), WIDTH), np.float32) / np.float32(np.sqrt(WIDTH))
        return cls(columns, table * rarity(counts, grams.shape[0])[:, None])

    def known(self, grams: csr_array) -> csr_array:
        """The same strings, with a column for each row of `table`."""
        at = np.searchsorted(self.columns, grams.indices).clip(max=len(self.columns) - 1)
        found = (self.columns[at] == grams.indices).astype(np.float32)
        return csr_array((found, at.astype(np.int32), grams.indptr), (grams.shape[0], len(self.columns)))

    def vectors(self, grams: csr_array) -> Array:
        return _unit(self.known(grams) @ self.table)[0]

    def trained(
        self, grams: csr_array, concepts: Array, lessons: Array, rng: np.random.Generator
    ) -> "Embeddings":
        """Draw each lesson's first row of `grams` to its second, and away from names of other concepts.

        The first rows of `grams` are names, with these `concepts`. A lesson's third row is a look-alike.
        """
        table, squares = self.table.copy(), np.full(len(self.table), 1e-3, np.float32)
        grams, lessons = self.known(grams), rng.permutation(lessons)
        for batch in (lessons[first : first + _BATCH] for first in range(0, len(lessons), _BATCH)):
            targets = np.append(batch[:, 1:].T, rng.choice(len(concepts), min(_NEGATIVES, len(concepts))))
            part = grams[np.append(batch[:, 0], targets)]
            part.data *= (rng.random(part.nnz) >= _DROPOUT) | (rows_of(part) >= len(batch))
            used, columns = np.unique(part.indices, return_inverse=True)
            part = csr_array((part.data, columns, part.indptr), (part.shape[0], len(used)))
            gradient = part.T @ _gradient(
                part @ table[used], concepts[batch[:, 1], None] == concepts[targets]
            )
            squares[used] += np.einsum("ij,ij->i", gradient, gradient) / WIDTH
            table[used] -= gradient * (_LEARNING_RATE / np.sqrt(squares[used]))[:, None]
        return Embeddings(self.columns, table)


def _gradient(sums: Array, same: Array) -> Array:
    """Of the cross-entropy with which each of the first rows picks its own partner among the rest."""
    vectors, norms = _unit(sums)
    anchors, targets = vectors[: len(same)], vectors[len(same) :]
    own = np.arange(len(same))
    same[own, own] = False
    shares = np.exp(_SHARPNESS * (anchors @ targets.T - 1)) * ~same
    shares /= shares.sum(axis=1, keepdims=True)
    shares[own, own] -= 1
    pulls = _SHARPNESS * np.vstack([shares @ targets, shares.T @ anchors])
    gradient: Array = (pulls - vectors * np.einsum("ij,ij->i", pulls, vectors)[:, None]) / norms
    return gradient


def _unit(vectors: Array) -> tuple[Array, Array]:
    norms = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None] + np.float32(1e-6)
    return vectors / norms, norms
