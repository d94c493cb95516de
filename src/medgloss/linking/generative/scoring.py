"""From a candidate's evidence to the probability that it is right, and the choice of the top ones."""

from collections.abc import Mapping

import numpy as np
import polars as pl
from scipy.optimize import minimize
from scipy.special import expit

from medgloss.linking.generative.candidates import KEPT, TRUSTED
from medgloss.neural.ragged import Array

_LOGIT = pl.col("logit")
# Each piece of evidence, and the weight that it has where the held-out strings say nothing.
_EVIDENCE = {
    "bias": (pl.lit(1.0), -5.0),
    "reranker": (_LOGIT, 0.2),
    "behind_best": (_LOGIT - _LOGIT.max().over("query"), 0.2),
    "similarity": (pl.col("similarity"), 3.0),
    "exact": (pl.col("similarity") == 1, 4.0),
    "labelled": (pl.col("uses").log1p(), 0.3),
    "several": (pl.col("count") > 1, 0.0),
    **{name: (pl.col(name), 1.0) for name in KEPT + TRUSTED},
}
PRIOR = {name: weight for name, (_, weight) in _EVIDENCE.items()}


def fit_weights(candidates: pl.DataFrame, right: Array) -> dict[str, float]:
    """A logistic regression that is drawn towards the prior, so a handful of strings cannot mislead it."""
    evidence, prior = _matrix(candidates), np.array(list(PRIOR.values()))

    def loss(weights: Array) -> tuple[float, Array]:
        logits, shift = evidence @ weights, weights - prior
        value = np.logaddexp(0, logits).sum() - logits @ right + shift @ shift / 2
        return value, (expit(logits) - right) @ evidence + shift

    return dict(zip(PRIOR, minimize(loss, prior, jac=True).x.tolist(), strict=True))


def probabilities(candidates: pl.DataFrame, weights: Mapping[str, float]) -> pl.Series:
    # Rounding keeps the order of equal candidates the same in whatever batch they come.
    found = expit(_matrix(candidates) @ np.array([weights[name] for name in PRIOR])).round(4)
    return pl.Series("score", found, pl.Float32)


def choose(candidates: pl.DataFrame, *, min_score: float) -> pl.DataFrame:
    """The candidates by falling `score`. The first `count` are `chosen`, if they score enough."""
    place = pl.int_range(pl.len()).over("query")
    return candidates.sort("query", -pl.col("score"), "concept_id").with_columns(
        chosen=(place < pl.col("count")) & (pl.col("score") >= min_score)
    )


def _matrix(candidates: pl.DataFrame) -> Array:
    columns = {name: value.cast(pl.Float64) for name, (value, _) in _EVIDENCE.items()}
    return candidates.with_columns(**columns).select(list(columns)).to_numpy()
