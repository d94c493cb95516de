"""Sequences of different lengths, held end to end in one array."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class Ragged:
    """`values` holds the first sequence's items, then the second's, and so on. An item may be a row."""

    values: Array
    lengths: Array

    @cached_property
    def firsts(self) -> Array:
        """Where each sequence begins in `values`."""
        return firsts_of(self.lengths)

    def places(self, rows: Array) -> Array:
        """Where the items of these sequences stand in `values`, end to end."""
        return ranges(self.firsts[rows], self.lengths[rows])

    def in_order(self, batches: list[Array], results: Array) -> Array:
        """Results for the items of these batches of sequences, put in the order of `values`."""
        ordered = np.empty_like(results)
        ordered[self.places(np.concatenate(batches))] = results
        return ordered

    def padded(self, rows: Array, *, multiple: int, fill: int) -> tuple[Array, Array]:
        """These sequences as a matrix whose width is a multiple, and the mask of its real items."""
        lengths = self.lengths[rows]
        mask = np.arange(round_up(lengths, multiple).max()) < lengths[:, None]
        matrix = np.full(mask.shape + self.values.shape[1:], fill, self.values.dtype)
        matrix[mask] = self.values[self.places(rows)]
        return matrix, mask


def firsts_of(lengths: Array) -> Array:
    """Where each of these lengths begins when they are laid end to end."""
    firsts: Array = np.cumsum(lengths) - lengths
    return firsts


def ranges(firsts: Array, lengths: Array) -> Array:
    """`arange(first, first + length)` for each pair, end to end."""
    places: Array = np.repeat(firsts - firsts_of(lengths), lengths) + np.arange(lengths.sum())
    return places


def round_up(lengths: Array, multiple: int) -> Array:
    rounded: Array = -(-lengths // multiple) * multiple
    return rounded
