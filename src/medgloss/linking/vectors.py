"""The vector index: a terminology's names under one linker's embeddings, in clusters, mapped into memory."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from medgloss.linking.dense import WIDTH, Embeddings, grams_of
from medgloss.linking.ngrams import NgramIndex
from medgloss.neural.ragged import Array
from medgloss.progress import progress
from medgloss.terminology.arrays import map_array

_SLICE = 100_000
_NAMES_PER_CLUSTER, _MOST_CLUSTERS = 1_500, 1_024
_PROBES = 8
_ROUNDS, _SAMPLE_PER_CLUSTER = 4, 40


def build_vectors(ngrams: NgramIndex, embeddings: Embeddings, out: Path) -> None:
    names = ngrams.names["name"]
    unsorted = np.lib.format.open_memmap(out / "unsorted.npy", "w+", np.int8, (len(names), WIDTH))
    with progress("Indexing vectors", total=len(names), unit="names") as advance:
        for first in range(0, len(names), _SLICE):
            part = pl.Series(names[first : first + _SLICE], dtype=pl.String)
            unsorted[first : first + _SLICE] = quantised(embeddings.vectors(grams_of(part)))
            advance(len(part))
    centres, starts, rows = _clusters(unsorted)
    vectors = np.lib.format.open_memmap(out / "vectors.npy", "w+", np.int8, unsorted.shape)
    np.take(unsorted, rows, axis=0, out=vectors, mode="clip")
    vectors.flush()
    (out / "unsorted.npy").unlink()
    for name, array in (("centres", centres), ("starts", starts), ("rows", rows)):
        np.save(out / f"{name}.npy", array)


def quantised(vectors: Array) -> Array:
    """Whole numbers, whose products are exact, so that no batch changes which name is nearest."""
    return np.asarray(np.rint(vectors * 254).clip(-127, 127).astype(np.int8))


@dataclass(frozen=True)
class VectorIndex:
    """Each cluster's `vectors` run from its start, and `rows` are their names' rows in the n-gram index."""

    centres: Array
    starts: Array
    rows: Array
    vectors: Array

    @classmethod
    def open(cls, folder: Path) -> "VectorIndex":
        return cls(*(map_array(folder / f"{name}.npy") for name in ("centres", "starts", "rows", "vectors")))

    @classmethod
    def in_memory(cls, vectors: Array, rows: Array) -> "VectorIndex":
        vectors = quantised(vectors)
        centres, starts, order = _clusters(vectors)
        return cls(centres, starts, rows[order], vectors[order])

    def nearest(self, vectors: Array, n: int) -> tuple[Array, Array]:
        """Pairs of a query and a name, at most `n` for each query."""
        queries = quantised(vectors).astype(np.float32)
        probed = np.argsort(-queries @ self.centres.T, axis=1, kind="stable")[:, :_PROBES]
        best = np.full((len(queries), probed.shape[1], n), -np.inf)
        for cluster in np.unique(probed):
            members = slice(*self.starts[cluster : cluster + 2])
            query, probe = np.nonzero(probed == cluster)
            # The fraction holds the name's row, which also breaks ties.
            keys = queries[query] @ self.vectors[members].T.astype(np.float32) + self.rows[members] / 2**32
            best[query, probe, : keys.shape[1]] = (
                np.partition(keys, -n)[:, -n:] if keys.shape[1] > n else keys
            )
        best = np.sort(best.reshape(len(queries), probed.shape[1] * n))[:, -n:]
        query, place = np.nonzero(best >= 1)
        return query, (best[query, place] % 1 * 2**32).astype(np.int64)


def _clusters(vectors: Array) -> tuple[Array, Array, Array]:
    """The centres after a few rounds of k-means, where each cluster starts, and the rows by cluster."""
    n_clusters = min(len(vectors) // _NAMES_PER_CLUSTER + 1, _MOST_CLUSTERS)
    n_clusters = 1 if n_clusters <= _PROBES else n_clusters
    rng = np.random.default_rng(0)
    sample = vectors[rng.permutation(len(vectors))[: n_clusters * _SAMPLE_PER_CLUSTER]].astype(np.float32)
    centres = np.resize(sample, (n_clusters, WIDTH))
    for _ in range(_ROUNDS):
        np.add.at(centres, (sample @ centres.T).argmax(axis=1), sample)
        centres = quantised(centres / (np.linalg.norm(centres, axis=1, keepdims=True) + 1)).astype(np.float32)
    parts = np.array_split(vectors, len(vectors) // 20_000 + 1)
    cluster = np.concatenate([(part.astype(np.float32) @ centres.T).argmax(axis=1) for part in parts])
    rows = np.argsort(cluster, kind="stable").astype(np.uint32)
    return centres, np.searchsorted(cluster[rows], np.arange(n_clusters + 1)), rows
