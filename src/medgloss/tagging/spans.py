"""The spans that a tagger finds."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from medgloss.neural.ragged import Array
from medgloss.tagging.words import Words

SPANS = pa.schema(
    {
        "doc": pa.int32(),
        "start_char": pa.int32(),
        "end_char": pa.int32(),
        "label": pa.string(),
        "score": pa.float32(),
    }
)

# For each span, its first word, its last word, its label's number and its score.
Found = tuple[Array, Array, Array, Array]


def span_table(words: Words, found: Found, labels: Sequence[str]) -> pa.Table:
    """The spans in order, with the outer before the inner."""
    order = np.lexsort((found[2], -found[1], found[0]))
    firsts, lasts, numbers, scores = (each[order] for each in found)
    names = pa.array(labels, pa.string()).take(numbers)
    return pa.table(
        [words.docs[firsts], words.starts[firsts], words.ends[lasts], names, scores], schema=SPANS
    )


def softmax(logits: Array) -> Array:
    # Rows are short, and NumPy reduces them several times as fast by whole columns.
    logits = logits.astype(np.float64, order="F")
    chances: Array = np.exp(logits - logits.max(axis=1, keepdims=True)) + 1e-30
    chances /= chances.sum(axis=1, keepdims=True)
    return chances
