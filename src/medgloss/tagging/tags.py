"""Gold spans as BIO tags. Tag 0 is outside; label n begins with tag 2n + 1 and goes on with 2n + 2."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from medgloss.neural.ragged import Array, firsts_of
from medgloss.tagging.words import Words

IGNORED = -100

SpanKey = tuple[int, int, int, str]


def tag_names(labels: Sequence[str]) -> list[str]:
    return ["O", *(f"{part}-{label}" for label in labels for part in "BI")]


def span_keys(spans: pa.Table) -> set[SpanKey]:
    columns = (spans[name].to_pylist() for name in ("doc", "start_char", "end_char", "label"))
    return set(zip(*columns, strict=True))


def encode_spans(words: Words, spans: pa.Table, labels: Sequence[str]) -> tuple[Array, Counter[str]]:
    """Each token's tag, and how many spans the tags cannot hold as they are, by reason.

    The words must be in the order of their documents and offsets. Of spans that share a word, the longest
    is kept.
    """
    starts, ends = (words.docs.astype(np.int64) << 32 | each for each in (words.starts, words.ends))
    tags = np.zeros(len(starts), np.int64)
    numbers = {label: number for number, label in enumerate(labels)}
    altered: Counter[str] = Counter()
    for doc, start, end, label in sorted(span_keys(spans), key=lambda key: (key[1] - key[2], key)):
        left, right = doc << 32 | start, doc << 32 | end
        first, stop = np.searchsorted(ends, left, "right"), np.searchsorted(starts, right)
        if first >= stop:
            altered["without_words"] += 1
        elif tags[first:stop].any():
            altered["overlapping"] += 1
        else:
            tags[first:stop] = 2 * numbers[label] + 2
            tags[first] -= 1
            if words.sentences[first] != words.sentences[stop - 1]:
                altered["across_sentences"] += 1
            elif starts[first] < left or ends[stop - 1] > right:
                altered["inside_words"] += 1

    piece_tags = np.repeat(tags + tags % 2, words.n_pieces)
    piece_tags[firsts_of(words.n_pieces)] = tags
    sources = words.windows.sources
    by_piece = np.full(len(words.windows.places), IGNORED)
    by_piece[sources[words.tokens]] = piece_tags
    return np.where(sources >= 0, by_piece[sources], IGNORED), altered
