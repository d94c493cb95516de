"""The abbreviations that a passage defines, as runs of its words."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from medgloss.neural.ragged import Array, ranges
from medgloss.tagging.repeats import Repeats
from medgloss.tagging.spans import Found
from medgloss.tagging.words import Words
from medgloss.text.definitions import definitions_in


@dataclass(frozen=True)
class ShortForms:
    """A row for each use of a short form: its first and last word, and those of its long form."""

    firsts: Array
    lasts: Array
    long_firsts: Array
    long_lasts: Array


def find_short_forms(texts: Sequence[str], words: Words) -> ShortForms:
    """A short form that a passage defines twice keeps its first meaning."""
    opens = np.flatnonzero(np.diff(words.sentences, prepend=-1))
    closes = np.append(opens[1:], len(words.sentences))[: len(opens)] - 1
    sentences = np.column_stack([words.docs[opens], words.starts[opens], words.ends[closes]]).tolist()
    forms = [
        (doc, start + at, start + at + len(form))
        for doc, start, end in sentences
        for short, long, short_at, long_at in definitions_in(texts[doc][start:end], [0])
        for form, at in ((short, short_at), (long, long_at))
    ]
    firsts, stops = words.covering(*np.array(forms, np.int64).reshape(-1, 3).T)
    whole = (stops > firsts).reshape(-1, 2).all(axis=1)
    firsts, stops = firsts.reshape(-1, 2)[whole], stops.reshape(-1, 2)[whole]
    sizes = (stops - firsts)[:, 0]

    repeats, found = Repeats(words), [np.empty((4, 0), np.int64)]
    for size in np.unique(sizes).tolist():
        rows = np.flatnonzero(sizes == size)
        uses, numbers = repeats.uses(firsts[rows, 0], size, np.zeros(len(words.starts), bool))
        _, earliest = np.unique(numbers[np.searchsorted(uses, firsts[rows, 0])], return_index=True)
        meant = rows[earliest][numbers]
        found.append(np.stack([uses, uses + size - 1, firsts[meant, 1], stops[meant, 1] - 1]))
    return ShortForms(*np.concatenate(found, axis=1))


def follow_long_forms(found: Found, short: ShortForms, n_words: int) -> Found:
    """Flat spans, with a short form added if a span ends its long form, and dropped if none touches that."""
    firsts, lasts, labels, scores = found
    owners = np.full(n_words, -1)
    owners[ranges(firsts, lasts - firsts + 1)] = np.repeat(np.arange(len(firsts)), lasts - firsts + 1)
    reached = np.append(0, np.cumsum(owners >= 0))
    is_plain = reached[short.long_lasts + 1] == reached[short.long_firsts]
    kept = ~np.isin(firsts * n_words + lasts, (short.firsts * n_words + short.lasts)[is_plain])
    is_free = reached[short.lasts + 1] == reached[short.firsts]
    added = np.flatnonzero(is_free & np.isin(short.long_lasts, lasts))
    # Of short forms that overlap, such as "IL" and "IL-2", the earlier and then the longer stands.
    added = added[np.lexsort((-short.lasts[added], short.firsts[added]))]
    added = added[short.firsts[added] > np.maximum.accumulate(np.append(-1, short.lasts[added]))[:-1]]
    sources = np.concatenate([np.flatnonzero(kept), owners[short.long_lasts[added]]])
    return (
        np.concatenate([firsts[kept], short.firsts[added]]),
        np.concatenate([lasts[kept], short.lasts[added]]),
        labels[sources],
        scores[sources],
    )
