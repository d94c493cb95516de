"""How well senses were chosen."""

from dataclasses import dataclass, fields

import polars as pl

from medgloss.errors import MedglossError
from medgloss.evaluation.scores import score_by_label
from medgloss.senses.cases import term_keys
from medgloss.senses.instances import best_senses

_CALIBRATION_BINS = 10


@dataclass(frozen=True, kw_only=True)
class SenseReport:
    """Scores of the top candidate, on every instance with a gold concept.

    `macro_accuracy` averages over terms, and the F1s over gold concepts. `coverage` is the share of instances
    that reach the threshold, and `answered_accuracy` the accuracy on those. `calibration_error` is the mean
    gap between score and accuracy. The `n_unreachable` instances lack their gold concept among their
    candidates, and count as wrong; the `n_without_gold` are left out.
    """

    accuracy: float
    macro_accuracy: float
    weighted_f1: float
    macro_f1: float
    coverage: float
    answered_accuracy: float
    calibration_error: float
    n_instances: int
    n_terms: int
    n_unreachable: int
    n_without_gold: int
    by_term: pl.DataFrame
    confusions: pl.DataFrame

    def as_dict(self) -> dict[str, object]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {
            name: each.to_dicts() if isinstance(each, pl.DataFrame) else each for name, each in values.items()
        }


def score_senses(terms: pl.Series, gold: pl.Series, scores: pl.DataFrame, *, threshold: float) -> SenseReport:
    """Compare a model's scores with the gold concept ids. `terms` has each instance's text."""
    right, answered = pl.col("right"), pl.col("score").fill_null(-1) >= threshold
    rows = (
        best_senses(scores, len(gold), threshold=0)
        .select("score", predicted="concept_id", gold=gold.cast(pl.String), form=terms, key=term_keys(terms))
        .with_row_index("instance")
        .drop_nulls("gold")
        .with_columns(
            right=pl.col("predicted").eq_missing(pl.col("gold")),
            term=pl.col("form").mode().min().over("key"),
        )
    )
    if rows.is_empty():
        raise MedglossError("No instance of this split has a gold concept. Choose another with --split.")

    by_term = rows.group_by("term").agg(
        n_instances=pl.len(), n_senses=pl.col("gold").n_unique(), accuracy=right.mean()
    )
    confusions = rows.filter(~right).group_by("term", "gold", "predicted").agg(count=pl.len())
    found, wanted = (rows.select("instance", side).drop_nulls().iter_rows() for side in ("predicted", "gold"))
    senses = [each for each in score_by_label(found, wanted, lambda key: str(key[1])).values() if each.n_gold]
    bins = (
        rows.drop_nulls("score")
        .group_by((pl.col("score") * _CALIBRATION_BINS).ceil())
        .agg(gap=(pl.col("score") - right).sum().abs())
    )
    offered = scores.select(pl.col("instance").cast(pl.UInt32), gold="concept_id")
    return SenseReport(
        **rows.select(
            accuracy=right.mean(),
            coverage=answered.mean(),
            answered_accuracy=right.filter(answered).mean().fill_null(0),
        ).row(0, named=True),
        macro_accuracy=float(by_term["accuracy"].sum()) / by_term.height,
        weighted_f1=sum(each.f1 * each.n_gold for each in senses) / rows.height,
        macro_f1=sum(each.f1 for each in senses) / len(senses),
        calibration_error=float(bins["gap"].sum()) / rows.height,
        n_instances=rows.height,
        n_terms=by_term.height,
        n_unreachable=rows.join(offered, on=["instance", "gold"], how="anti").height,
        n_without_gold=gold.null_count(),
        by_term=by_term.sort("accuracy", "term"),
        confusions=confusions.sort(
            "count", "term", "gold", "predicted", descending=[True, False, False, False]
        ),
    )
