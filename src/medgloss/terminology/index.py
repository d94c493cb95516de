"""The name index: sorted hashes in files that are mapped into memory, shared by workers and never loaded."""

from bisect import bisect_left
from enum import IntEnum
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from medgloss.neural.ragged import ranges
from medgloss.terminology.arrays import map_array, map_table
from medgloss.terminology.terms import BASE, hash_names

ENTRIES = pl.Schema(
    {
        "key": pl.UInt64,
        "concept": pl.UInt32,
        "lower": pl.UInt32,
        "cased": pl.UInt32,
        "origin": pl.UInt8,
        "case": pl.UInt8,
    }
)

# The bits of a slot in the filter, which turns away nearly every run of words before any search.
IS_NAME = 1
BEGINS_NAME = 2


class Origin(IntEnum):
    PREFERRED = 0
    SYNONYM = 1
    VARIANT = 2


class Case(IntEnum):
    """The letter cases in which a name counts when it is met in running text."""

    ANY = 0
    OWN_OR_SMALL = 1
    OWN = 2
    NONE = 3


def slots(keys: NDArray[np.uint64], size: int) -> NDArray[np.int64]:
    """Each key's place in a filter whose size is a power of two."""
    return (keys * BASE >> np.uint64(65 - size.bit_length())).view(np.int64)


class NameIndex:
    """One terminology's names. A `concept` here is a row number in `concepts`, which is sorted by id."""

    def __init__(self, folder: Path) -> None:
        self.filter = map_array(folder / "filter.npy")
        self.entries = {name: map_array(folder / f"{name}.npy") for name in ENTRIES}
        self.concepts = map_table(folder / "concepts.arrow")

    def describe(self, found: pl.DataFrame, *columns: str) -> pl.DataFrame:
        """Add columns of `concepts` to a frame that has a `concept`, which may be NULL."""
        return found.hstack(pl.DataFrame(self.concepts.select(columns).take(found["concept"].to_arrow())))

    def rows(self, concept_ids: pl.Series) -> pl.Series:
        """The `concept` of each id, or NULL for one that is not here."""
        ids = self.concepts["concept_id"]
        found = {each: bisect_left(ids, each, key=str) for each in concept_ids.unique()}
        rows = {each: row for each, row in found.items() if row < len(ids) and str(ids[row]) == each}
        return pl.Series([rows.get(each) for each in concept_ids], dtype=pl.UInt32)

    def lookup(self, strings: pl.Series) -> pl.DataFrame:
        """The concepts that each whole string names, given that it is meant as a name. See `candidates`."""
        return self.candidates(hash_names(strings)[0].with_columns(meant=True))

    def candidates(self, spellings: pl.DataFrame) -> pl.DataFrame:
        """A row for each `query`, a row number in `spellings`, and each `concept` that it names.

        `distance` is 0 for the name's own spelling, 1 for another letter case, 2 for another inflection, 3
        for a variant of the name, and 4 for an acronym in the wrong case, which counts only where the
        spelling is known to be `meant` as a name.
        """
        keys = spellings["key"].to_numpy()
        first = np.searchsorted(self.entries["key"], keys)
        counts = np.searchsorted(self.entries["key"], keys, side="right") - first
        query = np.repeat(np.arange(len(keys), dtype=np.uint32), counts)
        rows = ranges(first, counts)
        found = pl.DataFrame({"query": query} | {name: self.entries[name][rows] for name in ENTRIES})
        lower, cased, meant = (spellings[name].gather(query) for name in ("lower", "cased", "meant"))
        case = pl.col("case")
        counts_in_text = (
            (case == Case.ANY)
            | (case <= Case.OWN) & (pl.col("cased") == cased)
            | (case == Case.OWN_OR_SMALL) & (pl.col("lower") == cased)
        )
        distance = (
            pl.when(~counts_in_text & (pl.col("cased") != cased))
            .then(4)
            .when(pl.col("origin") == Origin.VARIANT)
            .then(3)
            .when(pl.col("lower") != lower)
            .then(2)
            .otherwise((case != Case.ANY) & (pl.col("cased") != cased))
        )
        return (
            found.with_columns(distance=distance.cast(pl.UInt8))
            .filter(counts_in_text | meant)
            .sort("query", "distance", "origin", "concept")
            .unique(["query", "concept"], keep="first", maintain_order=True)
            .select("query", "concept", "distance", "origin", acronym=case != Case.ANY)
        )
