"""From the tokens' logits to spans, with one verdict for all uses of a name in a passage.

The tags propose names. Each use of a name, proposed or not, then has a chance of being exactly one span of a
label, and the mean of these chances decides for all of them. So an abbreviation that is clear where it is
defined is also found where it stands alone.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from medgloss.neural.ragged import Array, firsts_of, ranges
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

_HASH_BASE = 0x9E3779B97F4A7C15


def decode_spans(words: Words, logits: Array, labels: Sequence[str], threshold: float) -> pa.Table:
    """The spans whose score is above the threshold, in order."""
    begin, go_on = _word_chances(words, logits)
    firsts, sizes = _proposals(words, begin, go_on)
    # The chance that a span does not go on into the next word.
    stop = np.ones_like(go_on)
    stop[:-1] -= go_on[1:] * (np.diff(words.sentences) == 0)[:, None]
    names = _Names(words)
    taken = np.zeros(len(begin), bool)
    taken[ranges(firsts, sizes)] = True

    found = [SPANS.empty_table()]
    for size in np.unique(sizes)[::-1].tolist():
        uses, numbers = names.uses(firsts[sizes == size], size, taken)
        members = uses[:, None] + np.arange(size)
        weakest = go_on[members[:, 1:]].min(axis=1, initial=1)
        chances = np.minimum(np.minimum(begin[uses], weakest), stop[members[:, -1]])
        totals = np.zeros((numbers.max() + 1, len(labels)))
        np.add.at(totals, numbers, chances)
        means = (totals / np.bincount(numbers)[:, None])[numbers]
        scores = np.minimum(means.sum(axis=1), 1)
        kept = np.flatnonzero(scores > threshold)
        kept = kept[np.diff(uses[kept], prepend=-size) >= size]
        taken[members] = False
        taken[members[kept]] = True
        first, last = members[kept, 0], members[kept, -1]
        label = pa.array(labels, pa.string()).take(means[kept].argmax(axis=1))
        columns = [words.docs[first], words.starts[first], words.ends[last], label, scores[kept]]
        found.append(pa.table(columns, schema=SPANS))
    return pa.concat_tables(found).sort_by([("doc", "ascending"), ("start_char", "ascending")])


def _word_chances(words: Words, logits: Array) -> tuple[Array, Array]:
    """For each word and label, the chances that a span begins there and that one goes on."""
    logits = logits[words.tokens].astype(np.float64)
    chances = np.exp(logits - logits.max(axis=1, keepdims=True)) + 1e-30
    chances /= chances.sum(axis=1, keepdims=True)
    firsts = firsts_of(words.n_pieces)
    # All of a word's pieces vote on its label, but only the first can tell whether a span begins.
    inside = np.add.reduceat(chances[:, 1::2] + chances[:, 2::2], firsts) / words.n_pieces[:, None]
    begins = chances[firsts, 1::2].sum(axis=1, keepdims=True) / chances[firsts, 1:].sum(axis=1, keepdims=True)
    return inside * begins, inside * (1 - begins)


def _proposals(words: Words, begin: Array, go_on: Array) -> tuple[Array, Array]:
    """The first word and the number of words of each run that the likeliest tags make."""
    begins, goes_on = begin.sum(axis=1), go_on.sum(axis=1)
    inside = begins + goes_on > 0.5
    opens = np.ones(len(inside), bool)
    opens[1:] = (begins > goes_on)[1:] | ~inside[:-1] | (np.diff(words.sentences) != 0)
    members = np.flatnonzero(inside)
    heads = np.flatnonzero(opens[members])
    return members[heads], np.diff(heads, append=len(members))


class _Names:
    """Finds repeats of runs of words within a passage, by a rolling hash."""

    def __init__(self, words: Words) -> None:
        def powers(base: int) -> Array:
            return np.cumprod(np.full(len(words.spellings), base, np.uint64))

        self._words = words
        self._sums = np.insert(np.cumsum((words.spellings + 1).astype(np.uint64) * powers(_HASH_BASE)), 0, 0)
        self._shifts = powers(pow(_HASH_BASE, -1, 2**64))

    def uses(self, firsts: Array, size: int, taken: Array) -> tuple[Array, Array]:
        """Where these runs and their repeats in words not taken begin, and a number for each one's name."""
        words, n_places = self._words, len(taken) - size + 1
        hashes = (self._sums[size:] - self._sums[:-size]) * self._shifts[:n_places]
        keys = hashes * np.uint64(_HASH_BASE) + words.passages[:n_places].astype(np.uint64)
        n_taken = np.insert(np.cumsum(taken), 0, 0)
        free = (n_taken[size:] == n_taken[:-size]) & (
            words.sentences[size - 1 :] == words.sentences[:n_places]
        )
        free[firsts] = True
        known = np.unique(keys[firsts])
        numbers = np.minimum(np.searchsorted(known, keys), len(known) - 1)
        places = np.flatnonzero(free & (known[numbers] == keys))
        return places, numbers[places]
