"""Spans that may nest, from start and end pointers. The span head and MRC both give these.

For each word and label there are three logits: a span starts here, goes on here from the word before, and
ends here. Two short vectors follow, whose product tells whether a start and an end belong together.
"""

from typing import Any

import numpy as np

from medgloss.neural.ragged import Array, ranges
from medgloss.tagging.spans import Found

N_MARKS, _VECTOR = 3, 16
N_OUTPUTS = N_MARKS + 2 * _VECTOR

_LONGEST_SPAN = 128
# Most starts and ends that reach each other are a pair, so an untrained product accepts them.
_PAIR_BIAS = 2.0


def mark_spans(placed: Array, n_words: int, n_labels: int) -> Array:
    """The three marks of each word and label, for rows of first word, last word and label."""
    firsts, lasts, labels = placed.T
    marks = np.zeros((n_words, n_labels, N_MARKS), bool)
    marks[firsts, labels, 0] = marks[lasts, labels, 2] = True
    marks[ranges(firsts + 1, lasts - firsts), np.repeat(labels, lasts - firsts), 1] = True
    return marks


def candidates(marks: Array, sentences: Array) -> tuple[Array, Array, Array]:
    """The first word, last word and label of each run that starts, goes on and ends within a sentence."""
    firsts, labels = np.nonzero(marks[:, :, 0])
    has_next = np.append(np.diff(sentences) == 0, False)
    found = []
    for size in range(_LONGEST_SPAN):
        ends = marks[firsts + size, labels, 2]
        found.append(np.stack([firsts[ends], firsts[ends] + size, labels[ends]]))
        growing = np.flatnonzero(has_next[firsts + size])
        growing = growing[marks[firsts[growing] + size + 1, labels[growing], 1]]
        firsts, labels = firsts[growing], labels[growing]
        if not len(firsts):
            break
    firsts, lasts, labels = np.concatenate(found, axis=1)
    return firsts, lasts, labels


def pair_logits(outputs: Any, firsts: Array, lasts: Array, labels: Array) -> Any:
    """`outputs` is an array or a tensor, and so is the result."""
    starts, ends = outputs[firsts, labels, N_MARKS:-_VECTOR], outputs[lasts, labels, -_VECTOR:]
    return (starts * ends).sum(-1) / _VECTOR**0.5 + _PAIR_BIAS


def decode_pointers(outputs: Array, sentences: Array, threshold: float) -> Found:
    """A span's score is the least of the chances of its start, its end and their pairing."""
    least = np.log(threshold / (1 - threshold))
    firsts, lasts, labels = candidates(outputs[:, :, :N_MARKS] > least, sentences)
    parts = [
        outputs[firsts, labels, 0],
        outputs[lasts, labels, 2],
        pair_logits(outputs, firsts, lasts, labels),
    ]
    logits = np.min(parts, axis=0)
    kept = logits > least
    return firsts[kept], lasts[kept], labels[kept], 1 / (1 + np.exp(-logits[kept]))
