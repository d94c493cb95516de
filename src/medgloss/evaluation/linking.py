"""Scores of a linker on gold spans."""

from collections.abc import Collection, Sequence
from statistics import fmean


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
