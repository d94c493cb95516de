"""Strict scores: a prediction is right only when its whole key is among the gold keys."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from dataclasses import asdict, dataclass


@dataclass(frozen=True, kw_only=True)
class Scores:
    """Counts of distinct keys, and the fractions that follow from them. A fraction of nothing is 0."""

    n_correct: int
    n_predicted: int
    n_gold: int

    @property
    def precision(self) -> float:
        return self.n_correct / max(self.n_predicted, 1)

    @property
    def recall(self) -> float:
        return self.n_correct / max(self.n_gold, 1)

    @property
    def f1(self) -> float:
        return 2 * self.n_correct / max(self.n_predicted + self.n_gold, 1)

    def as_dict(self) -> dict[str, float]:
        return {"precision": self.precision, "recall": self.recall, "f1": self.f1, **asdict(self)}


def score[Key: Hashable](predicted: Iterable[Key], gold: Iterable[Key]) -> Scores:
    """Score keys such as (document, start, end, label). A repeated key counts once."""
    found, wanted = set(predicted), set(gold)
    return Scores(n_correct=len(found & wanted), n_predicted=len(found), n_gold=len(wanted))


def score_by_label[Key: Hashable](
    predicted: Iterable[Key], gold: Iterable[Key], label: Callable[[Key], str]
) -> dict[str, Scores]:
    """Score each label that either side uses, in alphabetical order. `label` gives a key's label."""
    found, wanted = set(predicted), set(gold)
    n_correct, n_predicted, n_gold = (Counter(map(label, keys)) for keys in (found & wanted, found, wanted))
    return {
        name: Scores(n_correct=n_correct[name], n_predicted=n_predicted[name], n_gold=n_gold[name])
        for name in sorted(n_predicted | n_gold)
    }
