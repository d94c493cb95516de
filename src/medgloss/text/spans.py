"""Choosing among spans that overlap."""

import numpy as np
import polars as pl

SPAN = ["doc", "start_char", "end_char"]


def without_overlaps(spans: pl.DataFrame) -> pl.DataFrame:
    """Take the spans in the order given, and keep each that touches no character of one already kept."""
    stride = spans["end_char"].to_numpy().max(initial=0).astype(np.int64)
    base = spans["doc"].to_numpy() * stride
    start, end = (base + spans[name].to_numpy() for name in ("start_char", "end_char"))

    # Most spans overlap nothing. The rest are laid out closely, and tried one by one.
    order = np.argsort(start)
    opens = start[order] >= np.maximum.accumulate(np.append(0, end[order]))[:-1]
    keep = np.empty(len(spans), dtype=np.bool_)
    keep[order] = opens & np.append(opens, True)[1:]
    rows = np.flatnonzero(~keep)
    edges, places = np.unique(np.stack([start[rows], end[rows]]), return_inverse=True)
    taken = bytearray(len(edges))
    for row, low, high in zip(rows.tolist(), *places.reshape(2, -1).tolist(), strict=True):
        if taken.find(1, low, high) < 0:
            taken[low:high] = b"\1" * (high - low)
            keep[row] = True
    return spans.filter(keep)
