import polars as pl

from medgloss.evaluation.examples import Labelled
from medgloss.frames import LABELLED_TEXTS, LABELS
from medgloss.linking.links import as_queries


def answers(cascade, strings):
    """Each string's sorted ids, and its method."""
    chosen = cascade.rank(as_queries(pl.Series(list(strings), dtype=pl.String))).filter("chosen")
    rows = (
        cascade.index.describe(chosen, "concept_id").group_by("query").agg("concept_id", pl.first("method"))
    )
    found = {query: (" ".join(sorted(ids)), method) for query, ids, method in rows.rows()}
    return {string: found.get(query) for query, string in enumerate(strings)}


def pairs(rows, column="concept_ids"):
    """A labelled set of terms, each with its concepts."""
    texts = [{"doc_id": str(at), "text": text} for at, (text, _) in enumerate(rows)]
    labels = [
        text | {"start_char": 0, "end_char": len(text["text"]), "label": "Term", column: concepts}
        for text, (_, concepts) in zip(texts, rows, strict=True)
    ]
    return Labelled.of(pl.DataFrame(texts, LABELLED_TEXTS), pl.DataFrame(labels, LABELS))
