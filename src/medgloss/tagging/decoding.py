"""From a softmax head's logits to spans, with one verdict for all uses of a name in a passage.

The tags propose names. Each use of a name, proposed or not, then has a chance of being exactly one span of a
label, and the mean of these chances decides for all of them. So an abbreviation that is clear where it is
defined is also found where it stands alone.
"""

import numpy as np

from medgloss.neural.ragged import Array, firsts_of, ranges
from medgloss.tagging.repeats import Repeats
from medgloss.tagging.spans import Found, softmax
from medgloss.tagging.words import Words


def decode_names(words: Words, logits: Array, n_pieces: Array, threshold: float) -> Found:
    """The spans whose score is above the threshold. Each word has `n_pieces` rows of the logits."""
    begin, go_on = _word_chances(logits, n_pieces)
    firsts, sizes = _proposals(words, begin, go_on)
    # The chance that a span does not go on into the next word.
    stop = np.ones_like(go_on)
    stop[:-1] -= go_on[1:] * (np.diff(words.sentences) == 0)[:, None]
    repeats = Repeats(words)
    taken = np.zeros(len(begin), bool)
    taken[ranges(firsts, sizes)] = True

    found = [(firsts[:0], firsts[:0], firsts[:0], np.empty(0))]
    for size in np.unique(sizes)[::-1].tolist():
        uses, numbers = repeats.uses(firsts[sizes == size], size, taken)
        members = uses[:, None] + np.arange(size)
        weakest = go_on[members[:, 1:]].min(axis=1, initial=1)
        chances = np.minimum(np.minimum(begin[uses], weakest), stop[members[:, -1]])
        totals = np.zeros((numbers.max() + 1, begin.shape[1]))
        np.add.at(totals, numbers, chances)
        means = (totals / np.bincount(numbers)[:, None])[numbers]
        scores = np.minimum(means.sum(axis=1), 1)
        kept = np.flatnonzero(scores > threshold)
        kept = kept[np.diff(uses[kept], prepend=-size) >= size]
        taken[members] = False
        taken[members[kept]] = True
        found.append((members[kept, 0], members[kept, -1], means[kept].argmax(axis=1), scores[kept]))
    firsts, lasts, labels, scores = map(np.concatenate, zip(*found, strict=True))
    return firsts, lasts, labels, scores


def _word_chances(logits: Array, n_pieces: Array) -> tuple[Array, Array]:
    """For each word and label, the chances that a span begins there and that one goes on."""
    chances, firsts = softmax(logits), firsts_of(n_pieces)
    # All of a word's pieces vote on its label, but only the first can tell whether a span begins.
    inside = np.add.reduceat(chances[:, 1::2] + chances[:, 2::2], firsts) / n_pieces[:, None]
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
