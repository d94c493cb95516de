"""A network of one hidden layer over named features, which corrects log-odds."""

from dataclasses import dataclass

import numpy as np

from medgloss.linking.choice import Loss, minimised
from medgloss.neural.ragged import Array


@dataclass(frozen=True)
class Network:
    """The first column of `inner` is a linear term, and the rest feed `outer`. Its last row is the bias."""

    inner: Array
    outer: Array

    @classmethod
    def fit(
        cls, features: Array, loss: Loss, *, width: int, penalty: float, steps: int, rng: np.random.Generator
    ) -> "Network":
        """With few examples, the penalty keeps the correction near zero."""
        mean, spread = features.mean(axis=0), features.std(axis=0).clip(min=0.1)
        scaled = np.column_stack([(features - mean) / spread, np.ones(len(features), np.float32)])
        shape = (scaled.shape[1], width + 1)

        def of_weights(weights: Array) -> tuple[float, Array]:
            inner, outer = weights[width:].reshape(shape), weights[:width]
            sums = scaled @ inner
            hidden = np.tanh(sums[:, 1:])
            value, pull = loss(sums[:, 0] + hidden @ outer)
            pull = pull.astype(np.float32)
            sums[:, 0], sums[:, 1:] = pull, pull[:, None] * outer * (1 - hidden * hidden)
            return value, np.append(pull @ hidden, scaled.T @ sums)

        weights = minimised(
            of_weights, rng.normal(0, 0.1, width + np.prod(shape)), penalty=penalty, steps=steps
        )
        inner = weights[width:].reshape(shape)
        unscaled = inner[:-1] / spread[:, None]
        return cls(np.vstack([unscaled, inner[-1] - mean @ unscaled]), weights[:width])

    def __call__(self, features: Array) -> Array:
        sums = features.astype(np.float64) @ self.inner[:-1] + self.inner[-1]
        odds: Array = sums[:, 0] + np.tanh(sums[:, 1:]) @ self.outer
        return odds
