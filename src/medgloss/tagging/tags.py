"""Gold spans as runs of words, and as BIO tags.

Tag 0 is outside; label n begins with tag 2n + 1 and goes on with 2n + 2.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from medgloss.neural.ragged import Array, firsts_of, ranges
from medgloss.tagging.words import Words

IGNORED = -100

SpanKey = tuple[int, int, int, str]


def tag_names(labels: Sequence[str]) -> list[str]:
    return ["O", *(f"{part}-{label}" for label in labels for part in "BI")]


def span_keys(spans: pa.Table) -> set[SpanKey]:
    columns = (spans[name].to_pylist() for name in ("doc", "start_char", "end_char", "label"))
    return set(zip(*columns, strict=True))


def span_confusions(found: set[SpanKey], gold: set[SpanKey]) -> list[dict[str, Any]]:
    """How often each gold label met each predicted one at the same offsets. None stands for no span."""
    counts: Counter[tuple[str | None, str | None]] = Counter((key[3], key[3]) for key in found & gold)
    wrong: dict[tuple[int, int, int], list[str]] = {}
    for key in sorted(found - gold):
        wrong.setdefault(key[:3], []).append(key[3])
    for key in sorted(gold - found):
        counts[key[3], wrong[key[:3]].pop() if wrong.get(key[:3]) else None] += 1
    counts.update((None, label) for labels in wrong.values() for label in labels)
    ordered = sorted(counts.items(), key=lambda item: (-item[1], str(item[0])))
    return [{"gold": wanted, "predicted": given, "count": count} for (wanted, given), count in ordered]


def place_spans(
    words: Words, spans: pa.Table, labels: Sequence[str], *, flat: bool
) -> tuple[Array, Counter[str]]:
    """Rows of first word, last word and label's number, and how many spans they alter, by reason.

    The words must be in the order of their documents and offsets. If `flat`, the longest of the spans that
    share a word is kept.
    """
    keys = sorted(span_keys(spans), key=lambda key: (key[1] - key[2], key))
    firsts, stops = words.covering(*np.array([key[:3] for key in keys], np.int64).reshape(-1, 3).T)
    numbers = {label: number for number, label in enumerate(labels)}
    taken, placed = np.zeros(len(words.starts), bool), []
    altered: Counter[str] = Counter()
    for (_, start, end, label), first, stop in zip(keys, firsts.tolist(), stops.tolist(), strict=True):
        if first >= stop:
            altered["without_words"] += 1
        elif flat and taken[first:stop].any():
            altered["overlapping"] += 1
        else:
            taken[first:stop] = True
            placed.append((first, stop - 1, numbers[label]))
            if words.sentences[first] != words.sentences[stop - 1]:
                altered["across_sentences"] += 1
            elif words.starts[first] < start or words.ends[stop - 1] > end:
                altered["inside_words"] += 1
    return np.array(placed, np.int64).reshape(-1, 3), altered


def word_tags(placed: Array, n_words: int) -> Array:
    firsts, lasts, labels = placed.T
    tags = np.zeros(n_words, np.int64)
    tags[ranges(firsts, lasts - firsts + 1)] = np.repeat(2 * labels + 2, lasts - firsts + 1)
    tags[firsts] = 2 * labels + 1
    return tags


def token_tags(words: Words, placed: Array) -> Array:
    """A tag for each token of every window."""
    tags = word_tags(placed, len(words.starts))
    piece_tags = np.repeat(tags + tags % 2, words.n_pieces)
    piece_tags[firsts_of(words.n_pieces)] = tags
    return words.spread(piece_tags, fill=IGNORED)
