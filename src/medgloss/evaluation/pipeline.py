"""Scores of a tagger's spans, and of the whole pipeline's spans with their concepts."""

from collections.abc import Sequence
from operator import itemgetter
from typing import Any

import polars as pl

from medgloss.errors import MedglossError
from medgloss.evaluation.scores import score, score_by_label
from medgloss.tagging.tags import span_confusions
from medgloss.terminology.terminology import Terminology
from medgloss.text.spans import SPAN


def score_spans(spans: pl.DataFrame, labels: pl.DataFrame) -> dict[str, Any]:
    """A span is right if its start, end and label are."""
    predicted, gold = (frame.select(*SPAN, "label").rows() for frame in (spans, labels))
    by_label = score_by_label(predicted, gold, itemgetter(-1))
    return {
        **score(predicted, gold).as_dict(),
        "by_label": {label: scores.as_dict() for label, scores in by_label.items()},
        "confusions": span_confusions(set(predicted), set(gold)),
    }


def score_mentions(
    mentions: pl.DataFrame, labels: pl.DataFrame, terminologies: Sequence[Terminology]
) -> dict[str, Any]:
    """A mention is right if its start, end and concept are. Spans with no concept are left out on both sides.

    A gold span with several concepts counts once for each, and one whose concepts the set does not state is
    ignored. `with_no_concept` takes "no concept" as an answer like any other, and `spans` ignores concepts.
    """
    stated = labels.drop_nulls("concept_ids")
    if stated.is_empty():
        raise MedglossError(
            "This split gives no concept ids. Score its spans with `medgloss evaluate tagger`."
        )
    given = pl.col("concept_ids")
    gold = stated.select(*SPAN, given=pl.when(given.list.len() > 0).then(given).otherwise([None])).explode(
        "given"
    )
    resolved = pl.concat(terminology.resolve(gold["given"]) for terminology in terminologies)
    # A mention's id is put as the set writes it, if the set means that concept there.
    meant = gold.join(resolved, on="given").sort("given").unique([*SPAN, "concept_id"], keep="first")
    predicted = (
        mentions.join(labels.join(stated, on=SPAN, how="anti"), on=SPAN, how="anti")
        .join(meant, on=[*SPAN, "concept_id"], how="left")
        .select(*SPAN, given=pl.coalesce("given", "concept_id"))
    )
    return {
        **score(predicted.drop_nulls().rows(), gold.drop_nulls().rows()).as_dict(),
        "with_no_concept": score(predicted.rows(), gold.rows()).as_dict(),
        "spans": score(mentions.select(SPAN).rows(), labels.select(SPAN).rows()).as_dict(),
        "n_concepts_not_in_terminology": gold["given"].drop_nulls().n_unique() - resolved["given"].n_unique(),
    }
