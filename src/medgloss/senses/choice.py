"""Choosing one of several candidates: probabilities from logits, and the weights that calibrate them."""

import numpy as np

from medgloss.neural.ragged import Array, firsts_of

# Low enough to give a probability of 0, and finite, so that a group with nothing else still has a softmax.
RULED_OUT = -1e9


def softmax(logits: Array, lengths: Array) -> Array:
    """Probabilities within consecutive groups, none of them empty."""
    firsts, logits = firsts_of(lengths), logits.astype(np.float64)
    odds = np.exp(logits - np.repeat(np.maximum.reduceat(logits, firsts), lengths))
    probabilities: Array = odds / np.repeat(np.add.reduceat(odds, firsts), lengths)
    return probabilities


def fit_choice(features: Array, groups: Array, chosen: Array, prior: Array) -> Array:
    """The weights of a conditional logit, each with the sign of its prior.

    Rows of one group are consecutive, and `chosen` marks one row of each. With few groups the weights stay
    near the prior, so a small training set cannot talk the model out of reading the terminology.
    """
    from scipy.optimize import minimize

    if not len(groups):
        return prior
    lengths = np.diff(np.flatnonzero(np.diff(groups, prepend=-1)), append=len(groups))
    scaled = features.astype(np.float64) * prior

    def loss(factors: Array) -> tuple[float, Array]:
        probabilities = softmax(scaled @ factors, lengths)
        misfit = -np.log(probabilities[chosen] + 1e-300).sum()
        gradient = (probabilities - chosen) @ scaled
        return misfit + 2 * np.square(factors - 1).sum(), gradient + 4 * (factors - 1)

    start = np.ones(len(prior))
    weights: Array = prior * minimize(loss, start, jac=True, bounds=[(0, None)] * len(prior)).x
    return weights
