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


def apart_from(spans: pl.DataFrame, others: pl.DataFrame) -> pl.DataFrame:
    """The spans that touch no character of the others."""
    # The others may nest or cross, so what counts is the furthest reach of those begun before an end.
    reach = others.sort("start_char").select(
        "doc", begun="start_char", reach=pl.col("end_char").cum_max().over("doc")
    )
    return (
        spans.sort("end_char", maintain_order=True)
        .join_asof(
            reach,
            left_on="end_char",
            right_on="begun",
            by="doc",
            allow_exact_matches=False,
            check_sortedness=False,
        )
        .filter(pl.col("reach").fill_null(0) <= pl.col("start_char"))
        .select(spans.columns)
    )
