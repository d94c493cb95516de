"""Sorted token numbers, and looking about among them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from medgloss.neural import ragged

Places = NDArray[np.intp]
Mask = NDArray[np.bool_]

NOWHERE = 2**62


@dataclass(frozen=True)
class Spans:
    """Runs of tokens, each from `first` up to `stop`."""

    first: Places
    stop: Places


def next_of(places: Places, at: Places) -> Places:
    """The first of the places at or after each of `at`, or NOWHERE."""
    if not len(places):
        return np.full_like(at, NOWHERE)
    return np.where(at <= places[-1], places.take(places.searchsorted(at), mode="clip"), NOWHERE)


def last_of(places: Places, at: Places) -> Places:
    """The last of the places before each of `at`, or -1."""
    if not len(places):
        return np.full_like(at, -1)
    return np.where(at > places[0], places[places.searchsorted(at) - 1], -1)


def among(places: Places, at: Places) -> Mask:
    return np.asarray(next_of(places, at) == at)


def merged(*places: Places) -> Places:
    return np.sort(np.concatenate(places), kind="stable")


def earliest(*places: Places) -> Places:
    return np.asarray(np.minimum.reduce(places))


def latest(*places: Places) -> Places:
    return np.asarray(np.maximum.reduce(places))


def ranges(first: Places, stop: Places) -> tuple[Places, Places]:
    """Every number in each range, after the row number of its range."""
    counts = np.maximum(stop - first, 0)
    return np.repeat(np.arange(len(first)), counts), ragged.ranges(first, counts)


def covering(spans: Spans, size: int) -> Mask:
    """Whether each of `size` places lies in one of the spans."""
    order = np.argsort(spans.first, kind="stable")
    first, stop = spans.first[order], np.maximum.accumulate(np.minimum(spans.stop[order], size))
    stop = np.maximum(first, np.minimum(stop, np.append(first[1:], size)))
    edges = np.concatenate([[0], np.column_stack([first, stop]).ravel(), [size]])
    return np.repeat(np.arange(len(edges) - 1) % 2 == 1, np.diff(edges))
