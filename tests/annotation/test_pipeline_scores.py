import polars as pl
import pytest

from medgloss.errors import MedglossError
from medgloss.evaluation.pipeline import score_mentions, score_spans


def spans(column, dtype, values):
    rows = [(0, start, start + 1, value) for start, value in values]
    schema = {"doc": pl.Int32, "start_char": pl.Int32, "end_char": pl.Int32, column: dtype}
    return pl.DataFrame(rows, schema, orient="row")


def counts(scores):
    return scores["n_correct"], scores["n_predicted"], scores["n_gold"]


def test_spans_need_their_label():
    gold = spans("label", pl.String, [(0, "A"), (1, "B")])
    scores = score_spans(spans("label", pl.String, [(0, "A"), (1, "A"), (5, "B")]), gold)
    assert counts(scores) == (1, 3, 2)
    assert counts(scores["by_label"]["A"]) == (1, 2, 1)


def test_mentions_need_their_concept(terminology):
    gold = [
        (0, ["hf"]),
        (1, ["OMIM:1"]),
        (2, ["hf", "pain"]),
        (3, []),
        (4, None),
        (5, ["absent"]),
        (6, ["hf"]),
    ]
    found = [(0, "hf"), (1, "gout"), (2, "pain"), (3, None), (4, "hf"), (5, None), (6, "ahf"), (7, "hf")]
    labels = spans("concept_ids", pl.List(pl.String), gold)
    scores = score_mentions(spans("concept_id", pl.String, found), labels, [terminology])
    assert counts(scores["with_no_concept"]) == (4, 7, 7)
    assert counts(scores) == (3, 5, 6)
    assert counts(scores["spans"]) == (7, 8, 7)
    assert scores["n_concepts_not_in_terminology"] == 1


def test_a_set_without_ids_is_refused(terminology):
    labels = spans("concept_ids", pl.List(pl.String), [(0, None)])
    with pytest.raises(MedglossError, match="no concept ids"):
        score_mentions(spans("concept_id", pl.String, []), labels, [terminology])
