"""The reranker: what labels add to the built-in odds of a candidate."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from medgloss.linking.network import Network
from medgloss.neural.ragged import Array

_LIKENESS = (
    "cosine sequence kept backed common whole lost added lost_mark added_mark clash dense odds".split()
)


@dataclass(frozen=True)
class Reranker:
    edits: Array
    network: Network

    def odds(self, rows: pl.DataFrame, edited: Array) -> Array:
        """`edited` is the correction that `edits` makes to each of the candidates' rows."""
        odds: Array = rows["best_odds"].to_numpy() + self.network(features(rows, edited))
        return odds


def features(rows: pl.DataFrame, edited: Array) -> Array:
    dense = pl.col("dense")
    return (
        rows.select(
            *_LIKENESS,
            *(f"wording_{name}" for name in _LIKENESS),
            "size",
            "best_odds",
            "votes",
            pl.col("n_near", "uses", "alone").fill_null(0).log1p(),
            edited=pl.Series(edited),
            seen=pl.col("uses").is_not_null(),
            has_wording=pl.col("wording").is_not_null(),
            in_company=pl.col("n_concepts") > 1,
            behind=dense - dense.max().over("query"),
        )
        .cast(pl.Float32)
        .fill_null(0)
        .to_numpy()
        .astype(np.float32)
    )
