"""Cutting work into batches for a model, and into chunks that bound memory."""

from itertools import pairwise

import numpy as np

from medgloss.neural.ragged import Array, firsts_of, round_up


def batch_by_length(
    lengths: Array, *, max_tokens: int, multiple: int = 1, rng: np.random.Generator | None = None
) -> list[Array]:
    """Row numbers in batches of about `max_tokens` at most, longest first, or shuffled by `rng`.

    A batch holds only sequences that round up to the same multiple. So a sequence's padding does not depend
    on its neighbours, and a multiple of 1 needs no padding at all.
    """
    widths = round_up(lengths, multiple)
    rows = np.arange(len(widths)) if rng is None else rng.permutation(len(widths))
    rows = rows[np.argsort(-widths[rows], kind="stable")]
    batches: list[Array] = []
    for group in np.split(rows, np.flatnonzero(np.diff(widths[rows])) + 1):
        if len(group):
            n_rows = max(1, max_tokens // max(1, widths[group[0]]))
            batches += np.array_split(group, -(-len(group) // n_rows))
    return batches if rng is None else [batches[i] for i in rng.permutation(len(batches))]


def chunk_by_size(sizes: Array, limit: int) -> list[slice]:
    """Consecutive runs of rows whose sizes add up to the limit, give or take one row."""
    cuts = np.flatnonzero(np.diff(firsts_of(sizes) // limit, prepend=-1))
    return [slice(*pair) for pair in pairwise([*cuts.tolist(), len(sizes)])]
