import json

import polars as pl
import pytest
from sklearn.metrics import f1_score

from medgloss.errors import MedglossError
from medgloss.evaluation.senses import score_senses
from medgloss.senses.instances import SCORES

# The term, the gold concept, and the candidates' scores.
ROWS = [
    ("MI", "a", {"a": 0.95, "b": 0.05}),
    ("MI", "a", {"a": 0.45, "b": 0.55}),
    ("MI", "b", {"a": 0.25, "b": 0.75}),
    ("MIs", "b", {"a": 0.05, "b": 0.95}),
    ("cold", "c", {"c": 0.85, "d": 0.15}),
    ("cold", "e", {}),
    ("cold", None, {"c": 0.5, "d": 0.5}),
]


def report(rows):
    scores = [(number, *pair) for number, row in enumerate(rows) for pair in row[2].items()]
    terms, gold = (pl.Series([row[column] for row in rows], dtype=pl.String) for column in (0, 1))
    return score_senses(terms, gold, pl.DataFrame(scores, SCORES, orient="row"), threshold=0.6)


def test_accuracy_counts_an_unreachable_concept_as_wrong():
    found = report(ROWS)
    assert (found.n_instances, found.n_terms, found.n_unreachable, found.n_without_gold) == (6, 2, 1, 1)
    assert (found.accuracy, found.macro_accuracy) == pytest.approx((4 / 6, (3 / 4 + 1 / 2) / 2))
    assert (found.coverage, found.answered_accuracy) == pytest.approx((4 / 6, 1))
    assert found.calibration_error == pytest.approx((0.1 + 0.55 + 0.25 + 0.15) / 6)


@pytest.mark.parametrize("average", ["weighted", "macro"])
def test_f1_equals_scikit_learns(average):
    expected = f1_score(list("aabbce"), list("abbbc-"), labels=list("abce"), average=average)
    assert getattr(report(ROWS), f"{average}_f1") == pytest.approx(expected)


def test_the_tables_put_the_worst_first_and_are_json():
    found = json.loads(json.dumps(report(ROWS).as_dict()))
    assert [(row["term"], row["accuracy"]) for row in found["by_term"]] == [("cold", 0.5), ("MI", 0.75)]
    assert found["confusions"] == [
        {"term": "MI", "gold": "a", "predicted": "b", "count": 1},
        {"term": "cold", "gold": "e", "predicted": None, "count": 1},
    ]


def test_a_split_without_gold_concepts_is_refused():
    with pytest.raises(MedglossError, match="No instance of this split has a gold concept"):
        report(ROWS[-1:])
