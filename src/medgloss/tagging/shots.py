"""A few-shot sample of a training set."""

from dataclasses import replace

import numpy as np

from medgloss.tagging.examples import TaggedTexts
from medgloss.tagging.words import in_reading_order


def sample_shots(train: TaggedTexts, shots: int, seed: int) -> TaggedTexts:
    """Whole sentences that hold `shots` mentions of each label, or all that a label has.

    Rare labels choose first. A label gets more only where every sentence left would give some label too many.
    """
    sentences = in_reading_order(train.sentences)
    spans = train.spans
    opens, begins = (
        table["doc"].to_numpy().astype(np.int64) << 32 | table["start_char"].to_numpy()
        for table in (sentences, spans)
    )
    closes = opens + sentences["end_char"].to_numpy() - sentences["start_char"].to_numpy()
    owners = np.minimum(np.searchsorted(closes, begins, "right"), len(closes) - 1)
    names, labels = np.unique(spans["label"].to_pylist(), return_inverse=True)
    counts = np.zeros((len(sentences), len(names)), np.int32)
    np.add.at(counts, (owners, labels), 1)

    order = np.random.default_rng(seed).permutation(len(sentences))
    chosen, totals = np.zeros(len(sentences), bool), np.zeros(len(names), np.int32)
    for label in np.argsort(counts.sum(axis=0), kind="stable"):
        offered = order[(counts[order, label] > 0) & ~chosen[order]]
        while totals[label] < shots and len(offered):
            best = np.maximum(totals + counts[offered] - shots, 0).sum(axis=1).argmin()
            chosen[offered[best]] = True
            totals += counts[offered[best]]
            offered = np.delete(offered, best)
    return replace(train, sentences=sentences.filter(chosen), spans=spans.filter(chosen[owners]))
