"""Scores of a linker on gold spans."""

from collections.abc import Collection, Sequence
from statistics import fmean
from typing import Any

import polars as pl

from medgloss.errors import MedglossError
from medgloss.evaluation.examples import Labelled
from medgloss.linking.examples import with_gold
from medgloss.linking.links import Linker
from medgloss.linking.spans import rank_spans
from medgloss.terminology.terminology import Terminology

_RECALL_AT = (1, 5, 10, 20)
_BINS = 10
_CONFUSIONS = 50


def link_gold_spans(labelled: Labelled, linker: Linker, terminology: Terminology) -> pl.DataFrame:
    """A row for each span that states its concepts: `gold`, `predicted`, all `candidates` and their `scores`.

    Concepts are ids, or names where the set gives names, since a name can have several codes.
    """
    labels = with_gold(labelled.labels, terminology).with_row_index("row")
    if labels.is_empty():
        raise MedglossError("This split gives no concepts. Score its spans with `medgloss evaluate tagger`.")
    found, doc = [], pl.col("doc")
    for first, batch in labelled.batches():
        spans = labels.with_columns(doc - first, types=pl.lit([], pl.List(pl.String))).filter(
            doc >= 0, doc < len(batch.texts)
        )
        ranked = rank_spans(batch, spans.select("doc", "start_char", "end_char", "text", "types"), linker)
        found.append(ranked.with_columns(spans[name].gather(ranked["query"]) for name in ("row", "by_name")))
    concept = pl.when("by_name").then("concept_name").otherwise("concept_id")
    answers = (
        terminology.index.describe(pl.concat(found), "concept_id", "concept_name")
        .group_by("row")
        .agg(
            candidates=concept,
            predicted=concept.filter("chosen"),
            scores=pl.col("score").filter("chosen"),
            method=pl.col("method").filter("chosen").first(),
        )
    )
    ids = labels["concept_ids"].explode().drop_nulls().unique()
    names = terminology.index.describe(terminology.index.rows(ids).to_frame("concept"), "concept_name")[
        "concept_name"
    ]
    named = pl.col("concept_ids").list.eval(pl.element().replace(ids, names.fill_null(ids)))
    return labels.join(answers, on="row", how="left", maintain_order="left").select(
        "text",
        "concept_ids",
        "absent",
        pl.col("candidates", "predicted", "scores").fill_null([]),
        pl.col("method").fill_null("unlinked"),
        gold=pl.when("by_name").then(named).otherwise("concept_ids"),
    )


def score_links(links: pl.DataFrame, seen: Collection[str]) -> dict[str, Any]:
    """The scores of `link_gold_spans`' rows. `seen` are the concepts of the model's training set."""
    gold, predicted = pl.col("gold"), pl.col("predicted")
    links = links.with_columns(right=gold.list.set_symmetric_difference(predicted).list.len() == 0)
    scores: dict[str, Any] = set_scores(links["predicted"].to_list(), links["gold"].to_list())
    for k in _RECALL_AT:
        found = gold.list.set_intersection(pl.col("candidates").list.head(k)).list.len() / gold.list.len()
        scores[f"recall_at_{k}"] = links.filter(gold.list.len() > 0).select(found.mean().fill_null(0)).item()
    unseen = links.filter(
        pl.col("concept_ids").list.set_difference(pl.lit(list(seen), pl.List(pl.String))).list.len() > 0
    )
    several = links.filter(gold.list.len() > 1)
    missing = links.filter(pl.col("absent").list.len() == gold.list.len()).with_columns(
        right=predicted.list.len() == 0
    )
    for name, part in {"unseen": unseen, "several": several, "no_concept": missing}.items():
        scores |= {f"{name}_accuracy": part["right"].mean(), f"n_{name}": len(part)}
    methods = links.group_by("method").agg(accuracy=pl.mean("right"), n_mentions=pl.len()).sort("method")
    wrong = links.filter(~pl.col("right")).select(pl.col("gold", "predicted").list.sort().list.join("|"))
    confusions = (
        wrong.group_by("gold", "predicted")
        .len("count")
        .sort(-pl.col("count").cast(pl.Int64), "gold", "predicted")
    )
    return scores | {
        "calibration_error": _calibration_error(links),
        "n_mentions": len(links),
        "by_method": {row.pop("method"): row for row in methods.to_dicts()},
        "confusions": confusions.head(_CONFUSIONS).to_dicts(),
    }


def set_scores(predicted: Sequence[Collection[str]], gold: Sequence[Collection[str]]) -> dict[str, float]:
    """Means over mentions. `accuracy` needs equal sets, and `lenient_accuracy`, BioSyn's, one shared concept.

    `chip_score` is CHIP2019's: the shared concepts over the size of the larger set.
    """
    pairs = [(set(found), set(wanted)) for found, wanted in zip(predicted, gold, strict=True)]
    shares = [len(a & b) / max(len(a), len(b)) if a or b else 1.0 for a, b in pairs] or [0.0]
    return {
        "accuracy": fmean(share == 1 for share in shares),
        "chip_score": fmean(shares),
        "lenient_accuracy": fmean(share > 0 for share in shares),
    }


def _calibration_error(links: pl.DataFrame) -> float:
    """How far the links' scores are from the share that is right, as a mean over ten bins of score."""
    each = links.select("gold", "predicted", "scores").explode("predicted", "scores").drop_nulls()
    gap = pl.col("scores") - pl.col("predicted").is_in(pl.col("gold"))
    gaps = each.group_by((pl.col("scores") * _BINS).floor().clip(0, _BINS - 1)).agg(gap=gap.sum().abs())
    return float(gaps["gap"].sum()) / max(len(each), 1)
