"""The best sequence of BIO tags in each sentence, and the spans that tags make."""

import numpy as np

from medgloss.neural.ragged import Array, firsts_of
from medgloss.tagging.spans import Found, softmax


def allowed_moves(n_tags: int) -> Array:
    """Whether each column's tag may follow each row's. The extra last row is a sentence's start."""
    before, after = np.arange(n_tags + 1)[:, None], np.arange(n_tags)
    goes_on = (after > 0) & (after % 2 == 0)
    allowed: Array = ~goes_on | (before == after) | (before == after - 1)
    return allowed


def best_tags(emissions: Array, lengths: Array, transitions: Array) -> Array:
    """Viterbi over all the sentences at once, taking only allowed moves. Each has a word or more."""
    moves = np.where(allowed_moves(emissions.shape[1]), transitions, -np.inf)
    order = np.argsort(-lengths, kind="stable")
    firsts = firsts_of(lengths)[order]
    # With the longest first, the sentences that reach a step are the leading ones.
    reaching = np.searchsorted(-lengths[order], -np.arange(lengths.max())).tolist()
    scores = moves[-1] + emissions[firsts].astype(np.float64)
    came_from = np.zeros(emissions.shape, np.int16)
    for step, count in enumerate(reaching[1:], 1):
        paths, places = scores[:count, None, :] + moves[:-1].T, firsts[:count] + step
        came_from[places] = paths.argmax(axis=2)
        scores[:count] = paths.max(axis=2) + emissions[places]
    current, tags = scores.argmax(axis=1), np.empty(len(emissions), np.int64)
    for step, count in reversed(list(enumerate(reaching))):
        places = firsts[:count] + step
        tags[places] = current[:count]
        current[:count] = came_from[places, current[:count]]
    return tags


def spans_of_tags(tags: Array, emissions: Array, sentences: Array) -> Found:
    """A span's score is the mean chance that its words' emissions give to their tags."""
    labels = (tags - 1) // 2
    opens = (tags % 2 == 1) | (np.diff(labels, prepend=-1) != 0) | (np.diff(sentences, prepend=-1) != 0)
    members = np.flatnonzero(tags)
    heads = np.flatnonzero(opens[members])
    firsts, sizes = members[heads], np.diff(heads, append=len(members))
    chances = softmax(emissions[members])[np.arange(len(members)), tags[members]]
    return firsts, firsts + sizes - 1, labels[firsts], np.add.reduceat(chances, heads) / sizes
