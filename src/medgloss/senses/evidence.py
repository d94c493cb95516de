"""Weighing clues and examples: the methods `lexical` and `combined`.

There are two sets of weights. The *open* ones rank any candidates, from the terminology and from how typical
the context is of a trained sense. The *closed* ones choose among a term's trained senses.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from medgloss.neural.ragged import Array
from medgloss.senses.bags import dots, unit
from medgloss.senses.cases import Cases
from medgloss.senses.choice import fit_choice
from medgloss.senses.clues import Clues
from medgloss.senses.lessons import UNSEEN, Lessons, sense_rows
from medgloss.senses.ridge import Ridge, fit_ridge

# Where the open weights start from. The closed ones start from a third of that.
_PRIORS = {
    "name_words": 8.0,
    "name_words_near": 4.0,
    "background_words": 8.0,
    "topics": 3.0,
    "window_topics": 2.0,
    "name_found": 1.0,
    "name_count": 0.5,
    "name_beside": 2.0,
    "name_encoding": 3.0,
    "name_term_encoding": 3.0,
    "description_encoding": 3.0,
    "description_term_encoding": 3.0,
}
_RIDGE_PRIOR = 6.0
_TYPICAL_PRIOR = 3.0
_SEEN_PRIORS = (1.0, -1.0)

# To learn what an unseen sense is worth, training hides senses' examples: the right one's less often.
_HIDE_RIGHT, _HIDE_WRONG = 0.15, 0.5


@dataclass(frozen=True)
class Evidence:
    """`centroids` holds each trained sense's mean context in each of the clues' vectors, side by side."""

    ridge: Ridge
    centroids: Array
    open_weights: Array
    closed_weights: Array

    def open_logits(self, clues: Clues, cases: Cases, senses: Array) -> Array:
        seen = senses != UNSEEN
        typical = np.zeros((len(senses), len(clues.vectors)), np.float32)
        ends = np.cumsum([rows.shape[1] for rows in clues.vectors.values()])
        for column, (rows, end) in enumerate(zip(clues.vectors.values(), ends, strict=True)):
            centroids = self.centroids[:, end - rows.shape[1] : end]
            typical[seen, column] = dots(rows, cases.pair_cases[seen], centroids, senses[seen])
        return _weigh(_open_features(_matches(clues), typical, seen), self.open_weights)

    def closed_logits(self, clues: Clues, cases: Cases, senses: Array) -> Array:
        seen, scores = senses != UNSEEN, np.zeros(len(senses), np.float32)
        scores[seen] = self.ridge.scores(clues, cases.pair_cases[seen], senses[seen])
        return _weigh(np.column_stack([_matches(clues), scores]), self.closed_weights)


def fit_evidence(clues: Clues, lessons: Lessons, *, seed: int) -> Evidence:
    """Every score that the weights are fitted to leaves its own example out, so they are calibrated."""
    pairs, groups, chosen = lessons.choices()
    rows = sense_rows(lessons.senses, lessons.cases)
    senses, gold = rows[pairs], rows[lessons.gold_pairs]
    # A sense with one example is unseen once that example is left out.
    seen = (senses != UNSEEN) & (np.bincount(gold)[senses] > chosen)
    matches, priors = _matches(clues)[pairs], np.array([_PRIORS[name] for name in clues.matches])

    ridge, held_out = fit_ridge(clues, lessons)
    among = seen & seen[chosen][groups]
    closed_weights = fit_choice(
        np.column_stack([matches, held_out])[among],
        groups[among],
        chosen[among],
        np.append(priors / 3, _RIDGE_PRIOR),
    )

    membership = sparse.csr_array((np.ones(len(gold), np.float32), (gold, np.arange(len(gold)))))
    cases, centroids, columns = lessons.cases.pair_cases[pairs], [], []
    for vectors in clues.vectors.values():
        examples = vectors[lessons.views].mean(axis=0)
        sums = membership @ examples
        centroids.append(unit(sums))
        column = dots(vectors, cases, centroids[-1], senses)
        column[chosen] = dots(vectors, cases[chosen], unit(sums[gold] - examples), groups[chosen] % len(gold))
        columns.append(column)
    shown = seen & (
        np.random.default_rng(seed).random(len(pairs)) > np.where(chosen, _HIDE_RIGHT, _HIDE_WRONG)
    )
    open_weights = fit_choice(
        np.vstack(
            [
                _open_features(matches, np.column_stack(columns), each)
                for each in (shown, np.zeros_like(shown))
            ]
        ),
        np.append(groups, groups + groups[-1] + 1),
        np.tile(chosen, 2),
        open_priors(priors, n_vectors=len(columns)),
    )
    return Evidence(ridge, np.hstack(centroids), open_weights, closed_weights)


def open_priors(of_matches: Array, *, n_vectors: int) -> Array:
    return np.concatenate([of_matches, np.full(n_vectors, _TYPICAL_PRIOR), _SEEN_PRIORS])


def _matches(clues: Clues) -> Array:
    return np.column_stack(list(clues.matches.values()))


def _open_features(matches: Array, typical: Array, seen: Array) -> Array:
    # A weight keeps its sign, so being seen takes two columns to count either way.
    return np.column_stack([matches, typical * seen[:, None], seen, seen])


def _weigh(features: Array, weights: Array) -> Array:
    # A matrix product would round a row differently in batches of different sizes.
    logits: Array = (features * weights).sum(axis=1)
    return logits
