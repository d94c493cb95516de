"""Ids for the rows of a table that has none."""

import re

import numpy as np
import polars as pl
import xxhash
from numpy.typing import NDArray

from medgloss.readers.documents.columns import Roles
from medgloss.readers.headers import column_key
from medgloss.readers.tables import as_text

_ROW_NUMBER = re.compile(r"column1|unnamed:0|\.\.\.1|index(level0)?|row(num|number|no)?|#|no\.?")


class ContentIds:
    """An id is a hash of all that a row says, so that any column can tell two patients' texts apart.

    The order of rows and columns, row numbers, empty columns and the way of writing dates do not count.
    Rows that say the same are numbered; being interchangeable, they too can come in any order.
    """

    def __init__(self) -> None:
        # The hashes so far, 8 bytes a row, in sorted runs of falling length.
        self._runs: list[NDArray[np.uint64]] = []

    def of(self, documents: pl.DataFrame, roles: Roles) -> pl.Series:
        digests = [xxhash.xxh3_128_hexdigest(row.encode()) for row in _contents(documents, roles).to_list()]
        hashes = np.array([int(digest[:16], 16) for digest in digests], np.uint64)
        earlier = np.zeros(len(hashes), np.int64)
        for run in self._runs:
            earlier += run.searchsorted(hashes, "right") - run.searchsorted(hashes, "left")
        while self._runs and len(self._runs[-1]) <= 2 * len(hashes):
            hashes = np.concatenate([self._runs.pop(), hashes])
        self._runs.append(np.sort(hashes))
        rows = pl.DataFrame({"digest": pl.Series(digests, dtype=pl.String), "earlier": earlier})
        copy = pl.col("earlier") + pl.col("earlier").cum_count().over("digest")
        # 96 bits keep a collision unlikely among billions of rows.
        stem = pl.col("digest").str.head(24)
        return rows.select(pl.when(copy > 1).then(pl.format("{}-{}", stem, copy)).otherwise(stem)).to_series()


def _contents(documents: pl.DataFrame, roles: Roles) -> pl.Series:
    others = [
        name
        for name, column in roles.others.items()
        if column != roles.date and not _ROW_NUMBER.fullmatch(column_key(column))
    ]
    cells = {
        name: f"{column_key(name)}\x1f" + as_text(documents[name]).str.strip_chars().replace("", None)
        for name in ["text", "patient_id", "encounter_id", "date", *sorted(others, key=column_key)]
    }
    return (
        pl.DataFrame(cells).select(pl.concat_str(pl.all(), separator="\x1e", ignore_nulls=True)).to_series()
    )
