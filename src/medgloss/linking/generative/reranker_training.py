"""Training the reranker on each gold term and the nearest wrong terms of its category."""

import numpy as np
import polars as pl
import torch

from medgloss.linking.generative.filter import Filter
from medgloss.linking.generative.options import GenerativeOptions
from medgloss.linking.generative.reranker import Reranker
from medgloss.neural.batches import batch_by_length
from medgloss.neural.ragged import Array
from medgloss.neural.training import Epoch, Schedule, fit

_NEGATIVES = 10
# Room for the gold concepts among the nearest, and for codes that share a name.
_SPARE = 5
_DEV_NEGATIVES = 3
_BATCH_PAIRS, _BATCH_TOKENS = 32, 768
_NEW_WEIGHTS_RATE = 1e-3


def contrasts(examples: pl.DataFrame, filter: Filter) -> pl.DataFrame:
    """For each `probe`, which is one gold concept of a `string`: its `term`, then the nearest wrong ones."""
    golds = filter.catalogue.golds(examples)
    probes = golds.select("query", text="string", categories=pl.concat_list("category"))
    wrong = (
        filter.nearest(probes, keep=_NEGATIVES + _SPARE)
        .join(golds, on=["query", "term"], how="anti", maintain_order="left")
        .unique(["probe", "term"], keep="first", maintain_order=True)
        .select("probe", string="text", term="term", right=False)
    )
    right = golds.with_row_index("probe").select("probe", "string", "term", right=True)
    return (
        pl.concat([right, wrong])
        .with_columns(place=pl.int_range(pl.len()).over("probe"))
        .filter(pl.col("place") <= _NEGATIVES)
    )


def train_reranker(
    reranker: Reranker, train: pl.DataFrame, dev: pl.DataFrame, filter: Filter, options: GenerativeOptions
) -> list[Epoch]:
    taught, held = contrasts(train, filter), contrasts(dev, filter).filter(pl.col("place") <= _DEV_NEGATIVES)
    pairs, wanted = reranker.encode(taught["string"], taught["term"]), taught["right"].cast(pl.Float32)

    def batches(rng: np.random.Generator) -> list[Array]:
        # The right term draws the lowest lot.
        lots = taught.with_columns(lot=pl.Series(rng.random(len(taught))) - wanted)
        drawn = pl.col("lot").rank("ordinal").over("probe") <= 1 + options.reranker_negatives
        rows = lots.select(drawn.arg_true()).to_series().to_numpy()
        return [
            rows[each] for each in batch_by_length(pairs.ids.lengths[rows], max_tokens=_BATCH_TOKENS, rng=rng)
        ]

    def loss(rows: Array, device: torch.device) -> torch.Tensor:
        total = torch.nn.functional.binary_cross_entropy_with_logits(
            reranker.logits(pairs, rows), wanted.gather(rows).to_torch().to(device), reduction="sum"
        )
        return total / _BATCH_PAIRS

    def ranked_first(device: torch.device) -> float:
        scored = held.with_columns(logit=reranker.score(held["string"], held["term"]))
        firsts = scored.group_by("probe").agg(pl.col("right").get(pl.col("logit").arg_max()))
        return float(firsts["right"].sum()) / max(len(firsts), 1)

    schedule = Schedule(
        epochs=options.reranker_epochs,
        learning_rate=options.reranker_learning_rate,
        rates=(("token_type_embeddings", _NEW_WEIGHTS_RATE), ("classifier", _NEW_WEIGHTS_RATE)),
        seed=options.seed,
        device=options.device,
    )
    return fit(reranker.model, batches, loss, ranked_first, schedule)
