import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from seqeval.metrics import classification_report
from seqeval.metrics.sequence_labeling import get_entities

from medgloss.evaluation.scores import score, score_by_label

TAG = st.sampled_from(["O", "B-Drug", "I-Drug", "B-Disease", "I-Disease"])


def keys(sentences):
    return [(doc, *entity) for doc, tags in enumerate(sentences) for entity in get_entities(tags)]


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.lists(st.lists(st.tuples(TAG, TAG), min_size=1, max_size=12), min_size=1, max_size=5))
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_scores_agree_with_seqeval(sentences):
    predicted, gold = ([[pair[side] for pair in pairs] for pairs in sentences] for side in (0, 1))
    ours = score_by_label(keys(predicted), keys(gold), lambda key: key[1])
    ours["micro avg"] = score(keys(predicted), keys(gold))
    theirs = classification_report(gold, predicted, output_dict=True, zero_division=0)
    assert set(ours) == set(theirs) - {"macro avg", "weighted avg"}
    for name, scores in ours.items():
        wanted = [theirs[name][key] for key in ("precision", "recall", "f1-score", "support")]
        assert [scores.precision, scores.recall, scores.f1, scores.n_gold] == pytest.approx(wanted)


def test_the_whole_key_must_match_and_repeats_count_once():
    gold = [("a", 0, 7, "D001"), ("a", 9, 12, "D002"), ("b", 0, 7, "D001"), ("b", 9, 12, "D003")]
    predicted = [("a", 0, 7, "D001"), ("a", 0, 7, "D001"), ("a", 9, 12, "D003")]
    assert score(predicted, gold).as_dict() == pytest.approx(
        {"precision": 0.5, "recall": 0.25, "f1": 1 / 3, "n_correct": 1, "n_predicted": 2, "n_gold": 4}
    )
