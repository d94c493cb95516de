"""Choosing one of a query's candidates or none, from their log-odds against none; and learning to."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from medgloss.neural.ragged import Array

# A loss, and its gradient.
Loss = Callable[[Array], tuple[float, Array]]

# Each example also teaches, with this weight, what to do when its concept is missing from the terminology.
_MISSING = 0.1


def probabilities(odds: Array, query: Array, against: Array) -> Array:
    """`against` is each query's further odds of no concept."""
    weights = _exp(odds)
    shares: Array = weights / (1 + against + np.bincount(query, weights, len(against)))[query]
    return shares


@dataclass(frozen=True)
class Choices:
    """Candidates with their `query`, and whether each is `right`. A query may have several right, or none.

    A `known` query is settled by name, and so teaches only what to do when its concept is missing.
    """

    query: Array
    right: Array
    known: Array

    def among(self, rows: Array) -> "Choices":
        return Choices(self.query[rows], self.right[rows], self.known[rows])

    def loss(self, odds: Array) -> tuple[float, Array]:
        """The cross-entropy of each right candidate against the wrong and none, and of none without it."""
        query, right, weights = self.query, self.right, _exp(odds)
        n_right = np.bincount(query, right)
        rivals = 1 + np.bincount(query, weights * ~right)
        own, share = query[right], ~self.known[right] / n_right[query[right]]
        totals = rivals[own] + weights[right]
        of_none = np.where(n_right > 0, _MISSING, 1)
        gradient = weights * (of_none / rivals + np.bincount(own, share / totals, len(rivals)))[query]
        gradient[right] = -share * rivals[own] / totals
        return float(of_none @ np.log(rivals) + share @ np.log(totals / weights[right])), gradient


def minimised(loss: Loss, start: Array, *, penalty: float, steps: int) -> Array:
    """The weights with the least loss and squared size."""
    from scipy.optimize import minimize

    def penalised(weights: Array) -> tuple[float, Array]:
        value, gradient = loss(weights.astype(np.float32))
        return value + penalty * float(weights @ weights) / 2, gradient + penalty * weights

    found = minimize(penalised, start, jac=True, method="L-BFGS-B", options={"maxiter": steps, "maxcor": 5})
    return np.asarray(found.x, np.float32)


def _exp(odds: Array) -> Array:
    weights: Array = np.exp(odds.astype(np.float64).clip(-50, 50))
    return weights
