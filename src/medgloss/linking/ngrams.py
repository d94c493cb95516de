"""Linking by character n-grams, for spans that are no name of the terminology: TF-IDF and cosine.

A string's rarest n-grams fetch a few likely names from posting lists that are mapped into memory. Only those
names are compared with it in full, so the cost of a string hardly grows with the terminology.
"""

from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import csr_array

from medgloss.progress import progress
from medgloss.terminology.arrays import map_array, map_table, write_table
from medgloss.terminology.build import indexed_names
from medgloss.terminology.index import NameIndex
from medgloss.text.spelling import letters_only

_BITS = 20
_SLICE = 250_000
_LONGEST = 80
_POSTINGS_PER_STRING = 8_000
_NAMES_PER_STRING = 20
_MARKS = r"\d+|\b(?:[ivx]+|[a-z])\b|hyper|hypo|\bnon|\bun|\banti"
# The share of a word's n-grams that shows it to be there, misspelt or inflected.
_WORD_PRESENT = 0.6


def build_ngrams(terminology: Path, index: NameIndex, out: Path) -> None:
    names = (
        indexed_names(terminology, pl.Series("concept_id", index.concepts["concept_id"]))
        .lazy()
        .filter(pl.col("name").str.len_chars() <= _LONGEST)
        .select("concept", name=letters_only(pl.col("name")))
        .unique(maintain_order=True)
        .collect(engine="streaming")
    )
    write_table(names, out / "names.arrow")
    slices = list(names["name"].to_frame().iter_slices(_SLICE))
    with progress("Indexing n-grams", total=2 * len(names), unit="names") as advance:
        counts = np.zeros(1 << _BITS, dtype=np.int64)
        for part in slices:
            counts += np.bincount(_ngrams(part["name"]).indices, minlength=len(counts))
            advance(len(part))
        starts = np.append(0, np.cumsum(counts))
        squares = np.square(1 + np.log((1 + len(names)) / (1 + counts))).astype(np.float32)
        postings = np.lib.format.open_memmap(out / "postings.npy", "w+", np.uint32, (int(starts[-1]),))
        filled = starts[:-1].copy()
        norms = [squares[:0]]
        for number, part in enumerate(slices):
            ngrams = _ngrams(part["name"])
            norms.append(np.sqrt(ngrams @ squares))
            lists = ngrams.tocsc()
            added = np.diff(lists.indptr)
            places = np.repeat(filled - lists.indptr[:-1], added) + np.arange(lists.nnz)
            postings[places] = lists.indices + number * _SLICE
            filled += added
            advance(len(part))
    postings.flush()
    for name, array in (("starts", starts), ("squares", squares), ("norms", np.concatenate(norms))):
        np.save(out / f"{name}.npy", array)


class NgramIndex:
    def __init__(self, folder: Path) -> None:
        self._names = map_table(folder / "names.arrow")
        self._postings, self._starts, self._squares, self._norms = (
            map_array(folder / f"{name}.npy") for name in ("postings", "starts", "squares", "norms")
        )

    def similar(self, strings: pl.Series, *, at_least: float) -> pl.DataFrame:
        """For each `query`, a row number in `strings`, the `concept` and cosine `score` of its nearest names.

        A name may say less than the string, but nothing else and nothing more. It is left out if it has
        other numbers, "hypo" for "hyper", or a word that the string lacks, as "Familial" would be.
        """
        strings = strings.to_frame("string").select(letters_only(pl.col("string"))).to_series()
        queries = _ngrams(strings)
        likely = [self._likely(ngrams) for ngrams in np.split(queries.indices, queries.indptr[1:-1])]
        query = np.repeat(np.arange(len(likely), dtype=np.uint32), [len(rows) for rows in likely])
        rows = np.concatenate(likely)
        found = pl.DataFrame(self._names.take(pa.array(rows)))
        shared = _ngrams(found["name"]).multiply(queries[query]) @ self._squares
        score = shared / (self._norms[rows] * np.sqrt(queries @ self._squares)[query])
        marks, own_marks = (pl.col(name).str.extract_all(_MARKS).list.sort() for name in ("name", "string"))
        words = (
            found.with_columns(query=query, string=strings.gather(query), score=score.astype(np.float32))
            .filter(pl.col("score") >= at_least)
            .filter(marks == own_marks)
            .with_columns(word=pl.col("name").str.split(" "))
            .explode("word")
            .filter(~pl.col("word").is_in(["of", "the", "and", "in"]))
        )
        ngrams = _ngrams(words["word"])
        present = ngrams.multiply(queries[words["query"].to_numpy()]).sum(axis=1) / np.diff(ngrams.indptr)
        # "toxicity" has most of the n-grams of "ototoxicity", but not its beginning.
        beginning = " " + pl.col("word").str.extract(r"^([a-z]{0,4})")
        begun = (" " + pl.col("string")).str.contains(beginning, literal=True)
        # A lone word with another ending is another thing: "bradykinesia" and "bradykinin".
        ending = pl.col("name").str.extract(r"^[a-z]+([a-z]{2})$").fill_null("")
        ended = pl.col("string").str.contains(" ") | pl.col("string").str.ends_with(ending)
        return (
            words.with_columns(present=present)
            .filter(((pl.col("present") >= _WORD_PRESENT) & begun & ended).all().over("query", "name"))
            .group_by("query", "concept")
            .agg(pl.col("score").max().round(4))
        )

    def _likely(self, ngrams: NDArray[np.int32]) -> NDArray[np.uint32]:
        start, end = self._starts[ngrams], self._starts[ngrams + 1]
        rarest = np.argsort(end - start, kind="stable")
        used = rarest[: np.searchsorted(np.cumsum((end - start)[rarest]), _POSTINGS_PER_STRING) + 1]
        lists = [self._postings[start[at] : end[at]] for at in used]
        rows, row_of = np.unique(np.concatenate([self._postings[:0], *lists]), return_inverse=True)
        shared = np.bincount(row_of, np.repeat(self._squares[ngrams[used]], (end - start)[used]))
        best = np.argpartition(-shared / self._norms[rows], min(_NAMES_PER_STRING, len(rows) - 1))
        return np.asarray(rows[best[:_NAMES_PER_STRING]])


def _ngrams(strings: pl.Series) -> csr_array:
    """Which hashed n-grams each string has: runs of three letters, or of two where they are Chinese."""
    padded = " " + strings + " "
    lengths = padded.str.len_chars().cast(pl.Int64).to_numpy()
    codes = np.frombuffer(padded.str.join().item().encode("utf-32-le"), dtype=np.uint32)
    counts = lengths - 2
    at = np.arange(counts.sum()) + 2 * np.repeat(np.arange(len(strings)), counts)
    last = np.where(codes[at + 1] >= 0x3000, np.uint32(0), codes[at + 2])
    mix = np.uint32(0x9E3779B1)
    columns = ((codes[at] * mix + codes[at + 1]) * mix + last) * mix >> (32 - _BITS)
    ngrams = csr_array(
        (np.ones(len(at), dtype=np.float32), columns.astype(np.int32), np.append(0, np.cumsum(counts))),
        shape=(len(strings), 1 << _BITS),
    )
    ngrams.sum_duplicates()
    ngrams.data[:] = 1
    return ngrams
