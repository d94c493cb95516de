"""A linear classifier for each term, by ridge regression, whose held-out scores come at no extra cost."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import sparse

from medgloss.neural.ragged import Array
from medgloss.progress import progress
from medgloss.senses.bags import Bags, dots
from medgloss.senses.clues import N_WORD_COLUMNS, Clues
from medgloss.senses.lessons import UNSEEN, Lessons, sense_rows

_PENALTY = 0.5
_INTERCEPT_SHARE = 0.3
_MOST_WORDS_OF_SENSE = 4000


@dataclass(frozen=True)
class Ridge:
    """A row of weights for each trained sense."""

    words: Bags
    dense: Array
    intercepts: Array

    @classmethod
    def stacked(cls, parts: Sequence["Ridge"]) -> "Ridge":
        return cls(
            sparse.vstack([part.words for part in parts], format="csr"),
            np.vstack([part.dense for part in parts]),
            np.concatenate([part.intercepts for part in parts]),
        )

    @classmethod
    def empty(cls, width: int) -> "Ridge":
        words = sparse.csr_array((0, N_WORD_COLUMNS), dtype=np.float32)
        return cls(words, np.zeros((0, width), np.float32), np.zeros(0))

    def scores(self, clues: Clues, cases: Array, senses: Array) -> Array:
        by_words = dots(clues.words, cases, self.words, senses)
        scores: Array = by_words + dots(clues.dense(), cases, self.dense, senses) + self.intercepts[senses]
        return scores


def fit_ridge(clues: Clues, lessons: Lessons) -> tuple[Ridge, Array]:
    """The classifiers, and a score for each of the lessons' choices by one that never saw its example."""
    pairs, groups, _ = lessons.choices()
    rows, dense = sense_rows(lessons.senses, lessons.cases), clues.dense()
    gold, senses = rows[lessons.gold_pairs], rows[pairs]
    views, examples = np.divmod(groups, len(gold))
    bounds = np.flatnonzero(np.append(lessons.senses["term"].is_first_distinct(), True))
    held_out, parts = np.zeros(len(pairs), np.float32), []
    runs = zip(pairwise(bounds.tolist()), _between(gold, bounds), _between(senses, bounds), strict=True)
    with progress("Fitting terms", total=len(bounds) - 1, unit="terms") as advance:
        for (first, end), own, choices in runs:
            targets = np.eye(end - first)[gold[own] - first] - 1 / (end - first)
            cases = lessons.views[:, own].ravel()
            part, scores = fit_term(clues.words[cases], dense[cases], targets, _PENALTY)
            held_out[choices] = scores[
                views[choices], np.searchsorted(own, examples[choices]), senses[choices] - first
            ]
            parts.append(part)
            advance(1)
    return Ridge.stacked(parts), held_out


def left_out_weights(words: Bags, dense: Array, penalty: float) -> Array:
    """The matrix that turns the examples' targets into each one's score by a classifier of all the others."""
    compact, identity = _compact(words)[1], np.eye(len(dense))
    likeness = (compact @ compact.T).toarray() + dense @ dense.T + _INTERCEPT_SHARE
    inverse = np.linalg.inv(likeness + penalty * identity)
    weights: Array = identity - inverse / np.diag(inverse)[:, None]
    return weights


def _compact(words: Bags) -> tuple[Array, Bags]:
    """The buckets in use, and the rows with a column for each."""
    used, columns = np.unique(words.indices, return_inverse=True)
    return used, sparse.csr_array((words.data, columns, words.indptr), shape=(words.shape[0], len(used)))


def _between(senses: Array, bounds: Array) -> list[Array]:
    """For each term, the places that hold one of its senses, in order."""
    terms = np.where(senses == UNSEEN, 0, np.searchsorted(bounds, senses, side="right"))
    return np.split(
        np.argsort(terms, kind="stable"), np.cumsum(np.bincount(terms, minlength=len(bounds)))[:-1]
    )[1:]


def fit_term(words: Bags, dense: Array, targets: Array, penalty: float) -> tuple[Ridge, Array]:
    """Fit to the mean of each example's stacked views, and score each view with its example left out."""
    n, n_senses = targets.shape
    n_views = words.shape[0] // n
    used, compact = _compact(words)
    mean = sparse.hstack([sparse.eye_array(n, dtype=np.float32) / n_views] * n_views, format="csr")
    mean_words, mean_dense = mean @ compact, mean @ dense
    likeness = (compact @ mean_words.T).toarray() + dense @ mean_dense.T + _INTERCEPT_SHARE
    inverse = np.linalg.inv(mean @ likeness + penalty * np.eye(n))
    duals = inverse @ targets
    likeness = likeness.reshape(n_views, n, n)
    held_out = (
        likeness @ duals - (likeness * inverse).sum(axis=2)[..., None] * duals / np.diag(inverse)[:, None]
    )

    weights = (mean_words.T @ duals).T.astype(np.float32)
    kept = np.argsort(-np.abs(weights), axis=1, kind="stable")[:, :_MOST_WORDS_OF_SENSE]
    kept.sort(axis=1)
    entries = (
        np.take_along_axis(weights, kept, 1).ravel(),
        used[kept].ravel(),
        np.arange(n_senses + 1, dtype=np.int32) * kept.shape[1],
    )
    ridge = Ridge(
        sparse.csr_array(entries, shape=(n_senses, words.shape[1])),
        (duals.T @ mean_dense).astype(np.float32),
        _INTERCEPT_SHARE * duals.sum(axis=0),
    )
    return ridge, held_out
