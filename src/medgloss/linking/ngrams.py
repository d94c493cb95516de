"""The n-gram index, which finds the names that are spelt like a string: TF-IDF and cosine.

A string's rarest n-grams fetch a few likely names from posting lists that are mapped into memory, so the cost
of a string hardly grows with the terminology.
"""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
from scipy.sparse import csr_array

from medgloss.linking.words import Bags, normalised, rows_of
from medgloss.neural.ragged import Array, ranges
from medgloss.progress import progress
from medgloss.terminology.arrays import map_array, map_table, write_table
from medgloss.terminology.build import indexed_names
from medgloss.terminology.index import NameIndex
from medgloss.text.language import language

_SLICE = 200_000
# A longer name is a formula or a sentence, and is linked only when it is written out exactly.
_LONGEST = 120
# How far a string reads its posting lists, for each name that it asks for.
_POSTINGS_PER_NAME = 300


def build_ngrams(terminology: Path, index: NameIndex, out: Path) -> None:
    names = _distinct_names(indexed_names(terminology, pl.Series("concept_id", index.concepts["concept_id"])))
    write_table(names, out / "names.arrow")
    np.save(
        out / "firsts.npy", np.searchsorted(names["concept"].to_numpy(), np.arange(len(index.concepts) + 1))
    )
    del names
    stored = map_table(out / "names.arrow")["name"]
    firsts = range(0, len(stored), _SLICE)
    bits = min(max(len(stored).bit_length() + 4, 16), 22)

    def bags(first: int) -> Bags:
        return Bags.of(pl.Series(stored[first : first + _SLICE], dtype=pl.String))

    with progress("Indexing n-grams", total=2 * len(firsts), unit="slices") as advance:
        counts, words = np.zeros(1 << bits, dtype=np.int64), WordCounts.none()
        # The last slice is still at hand for the second pass, and most terminologies have no other.
        for first in firsts:
            part = bags(first)
            last, words = part.grams(bits)[0], words.plus(part)
            counts += np.bincount(last.indices, minlength=len(counts))
            advance(1)
        starts = np.append(0, np.cumsum(counts))
        squares = np.square(rarity(counts, len(stored)))
        postings = np.lib.format.open_memmap(out / "postings.npy", "w+", np.uint32, (int(starts[-1]),))
        filled = starts[:-1].copy()
        norms = [squares[:0]]
        for first in firsts:
            grams = last if first == firsts[-1] else bags(first).grams(bits)[0]
            norms.append(np.sqrt(grams @ squares))
            lists = grams.tocsc()
            added = np.diff(lists.indptr)
            postings[ranges(filled, added)] = lists.indices + first
            filled += added
            advance(1)
    postings.flush()
    for name, array in {"starts": starts, "norms": np.concatenate(norms), **vars(words)}.items():
        np.save(out / f"{name}.npy", array)


def rarity(counts: Array, n_names: int) -> Array:
    """Inverse document frequency, scaled so that a word in no name has 1."""
    scaled: Array = 1 - np.log1p(counts, dtype=np.float32) / np.float32(1 + np.log1p(n_names))
    return scaled


@dataclass(frozen=True)
class WordCounts:
    """In how many names each root stands. Unlike n-grams, roots keep their whole hash, and so stay apart."""

    roots: Array
    counts: Array

    @classmethod
    def none(cls) -> "WordCounts":
        return cls(np.zeros(1, np.uint32), np.zeros(1))

    def plus(self, names: Bags) -> "WordCounts":
        roots, places = np.unique(np.append(self.roots, names.root_hashes), return_inverse=True)
        return WordCounts(roots, np.bincount(places, np.append(self.counts, names.matrix.sum(axis=0))))

    def of(self, roots: Array) -> Array:
        at = np.searchsorted(self.roots, roots).clip(max=len(self.roots) - 1)
        counts: Array = self.counts[at] * (self.roots[at] == roots)
        return counts


@dataclass(frozen=True)
class Postings:
    """The rows of the names that have each n-gram, and each name's length as a vector."""

    starts: Array
    rows: Array
    norms: Array

    def counts(self, grams: Array) -> Array:
        counts: Array = self.starts[grams + 1] - self.starts[grams]
        return counts

    def nearest(self, queries: csr_array, n: int) -> tuple[Array, Array]:
        """Pairs of a query and a name, `n` for each query. A query's values are its squared weights."""
        if not len(self.norms):
            return np.zeros(0, np.int64), np.zeros(0, np.int64)
        counts, query = self.counts(queries.indices), rows_of(queries)
        order = np.lexsort((counts / queries.data, query))
        before = np.cumsum(counts[order]) - counts[order]
        used = order[before - before[queries.indptr[query]] < n * _POSTINGS_PER_NAME]
        grams, column = np.unique(queries.indices[used], return_inverse=True)
        lengths = self.counts(grams)
        rows = self.rows[ranges(self.starts[grams], lengths)].astype(np.int32)
        lists = csr_array(
            (1 / self.norms[rows], rows, np.append(0, np.cumsum(lengths)).astype(np.int32)),
            shape=(len(grams), len(self.norms)),
        )
        places = query[used].astype(np.int32), column.astype(np.int32)
        weights = csr_array((queries.data[used], places), shape=(queries.shape[0], len(grams)))
        return best_in_rows(weights @ lists, n)


def best_in_rows(scores: csr_array, n: int) -> tuple[Array, Array]:
    """The row and column of each row's `n` highest positive scores. Ties go to the lower column."""
    # A positive float's bits sort as it does. The last few are dropped, since the order of sums changes them.
    keys = -(scores.data.view(np.int32).astype(np.int64) >> 6 << 32) | scores.indices
    best = [
        np.partition(keys[low:high], n)[:n] if high - low > n else keys[low:high]
        for low, high in pairwise(scores.indptr.tolist())
    ]
    rows = np.repeat(np.arange(len(best)), [len(each) for each in best])
    return rows, np.concatenate([keys[:0], *best]) & 0xFFFFFFFF


class NgramIndex:
    """A terminology's normalised names, by concept, with each concept's preferred name first."""

    def __init__(self, folder: Path) -> None:
        self.names = map_table(folder / "names.arrow")
        self.firsts = map_array(folder / "firsts.npy")
        self.postings = Postings(
            *(map_array(folder / f"{name}.npy") for name in ("starts", "postings", "norms"))
        )
        self.words = WordCounts(*(map_array(folder / f"{name}.npy") for name in ("roots", "counts")))
        self.bits = (len(self.postings.starts) - 1).bit_length() - 1

    def take(self, rows: Array) -> pl.DataFrame:
        return pl.DataFrame(self.names.take(pa.array(rows, pa.int64())))

    def language(self) -> str:
        """That of most names."""
        sample = self.take(np.arange(0, len(self.names), len(self.names) // 1000 + 1))
        return str(sample.select(language(pl.col("name")).mode().min()).item())

    def sizes(self, concepts: Array) -> Array:
        """How many differently worded names each concept has."""
        sizes: Array = self.firsts[concepts + 1] - self.firsts[concepts]
        return sizes


def _distinct_names(names: pl.DataFrame) -> pl.DataFrame:
    """One of each concept's names that have the same words."""
    name = pl.col("name")
    bag = pl.struct("concept", name.str.split(" ").list.sort().list.join(" ")).hash()
    kept = [names.clear().with_columns(bag=bag)]
    for part in names.iter_slices(_SLICE):
        part = part.filter(name.str.len_chars() <= _LONGEST)
        kept.append(part.with_columns(normalised(part["name"])).filter(name != "").with_columns(bag=bag))
    del names
    ordered = pl.concat(kept).sort("concept", "origin", maintain_order=True)
    return ordered.filter(pl.col("bag").is_first_distinct()).select("concept", "name")
