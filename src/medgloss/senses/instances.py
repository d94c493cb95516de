"""Ambiguous mentions, as callers pass them."""

from dataclasses import dataclass

import polars as pl

# `doc` is a row number of the texts that come with the frame.
INSTANCES = pl.Schema(
    {"doc": pl.Int32(), "start_char": pl.Int32(), "end_char": pl.Int32(), "candidates": pl.List(pl.String)}
)

SCORES = pl.Schema({"instance": pl.Int32, "concept_id": pl.String, "score": pl.Float64})


@dataclass(frozen=True)
class Examples:
    """Instances and, apart from them so that it reaches no feature, each one's gold concept id or NULL."""

    texts: pl.Series
    instances: pl.DataFrame
    gold: pl.Series


def best_senses(scores: pl.DataFrame, n_instances: int, *, threshold: float) -> pl.DataFrame:
    """Each instance's top `concept_id` and `score`. The id is NULL where the score is below the threshold."""
    top = scores.sort("instance", -pl.col("score"), "concept_id").unique("instance", keep="first")
    return (
        pl.DataFrame({"instance": pl.int_range(n_instances, dtype=pl.Int32, eager=True)})
        .join(top, on="instance", how="left", maintain_order="left")
        .select(pl.when(pl.col("score") >= threshold).then("concept_id"), "score")
    )
