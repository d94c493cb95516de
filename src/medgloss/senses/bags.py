"""Bags of word stems, as sparse rows. Stems are hashed, so unseen words count and no model holds a word."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from xxhash import xxh3_64_intdigest

from medgloss.neural.batches import chunk_by_size
from medgloss.neural.ragged import Array, firsts_of
from medgloss.senses.words import Words

# A `scipy.sparse.csr_array` of float32.
Bags = Any

N_BUCKETS = 1 << 22

_STEM_LETTERS = 6
_PASSAGE_WORDS = 300
_N_TOPICS = 256
_MOST_TOPIC_STEMS = 30_000
_MOST_TOPIC_PASSAGES = 50_000
_ENTRIES_AT_ONCE = 2_000_000


def buckets(strings: pl.Series) -> Array:
    return (
        np.fromiter(map(xxh3_64_intdigest, map(str.encode, strings)), np.uint64).astype(np.int64) % N_BUCKETS
    )


def stems(words: Words) -> Array:
    """Each token's bucket. A word's first letters serve as its stem."""
    return buckets(words.kinds["folded"].str.head(_STEM_LETTERS))[words.tokens.entry]


def bags(rows: Array, columns: Array, n_rows: int, weights: Array | None = None) -> Bags:
    """Damped counts of the (row, bucket) pairs."""
    values = np.ones(len(rows), np.float32) if weights is None else weights.astype(np.float32)
    places = rows.astype(np.int32), columns.astype(np.int32)
    return sparse.csr_array((values, places), shape=(n_rows, N_BUCKETS)).log1p()


def text_bags(texts: pl.Series) -> Bags:
    words = Words.of(texts)
    content = words.each("is_content")
    return bags(words.tokens.doc[content], stems(words)[content], len(texts))


def passage_bags(words: Words, token_stems: Array, n_texts: int) -> tuple[Bags, Array]:
    """Texts cut into equal passages, each an abstract's length at most, and each token's passage."""
    content, doc = words.each("is_content"), words.tokens.doc
    sizes = np.bincount(doc[content], minlength=n_texts)
    n_passages = sizes // _PASSAGE_WORDS + 1
    before = firsts_of(content) - firsts_of(sizes)[doc]
    passages = firsts_of(n_passages)[doc] + before * n_passages[doc] // (sizes[doc] + 1)
    return bags(passages[content], token_stems[content], int(n_passages.sum())), passages


def unit(rows: Bags) -> Bags:
    """Sparse or dense rows, scaled to length 1."""
    if not sparse.issparse(rows):
        return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)
    lengths = np.maximum(np.sqrt(rows.power(2).sum(axis=1)), 1e-9)
    return _with_values(rows, rows.data / np.repeat(lengths, np.diff(rows.indptr)))


def dots(left: Bags, left_rows: Array, right: Bags, right_rows: Array) -> Array:
    """The dot product of each pair of rows, sparse or dense, in bounded memory."""
    if sparse.issparse(left):
        sizes = np.diff(left.indptr)[left_rows] + np.diff(right.indptr)[right_rows]
    else:
        sizes = np.full(len(left_rows), left.shape[1])
    products = np.zeros(len(left_rows), np.float32)
    for part in chunk_by_size(sizes.astype(np.int64), _ENTRIES_AT_ONCE):
        products[part] = (left[left_rows[part]] * right[right_rows[part]]).sum(axis=1)
    return products


def _with_values(rows: Bags, values: Array) -> Bags:
    return sparse.csr_array((values, rows.indices, rows.indptr), shape=rows.shape)


@dataclass(frozen=True)
class Lexicon:
    """What training texts say about stems: their rarity, and for the commonest, their latent topics.

    `rarity` has one more value than there are `stems`, for all that are not listed.
    """

    stems: Array
    rarity: Array
    topics: Array

    @classmethod
    def learn(cls, passages: Bags, *, seed: int) -> "Lexicon":
        from sklearn.utils.extmath import randomized_svd

        found, counts = np.unique(passages.indices, return_counts=True)
        order = np.argsort(-counts, kind="stable")[: max(1, np.count_nonzero(counts > 1))]
        rarity = np.log((passages.shape[0] + 1) / np.append(counts[order], 1)).astype(np.float32)
        plain = cls(found[order], rarity, np.zeros((min(len(order), _MOST_TOPIC_STEMS), 1)))
        if not len(order):
            return plain
        sample = np.random.default_rng(seed).permutation(passages.shape[0])[:_MOST_TOPIC_PASSAGES]
        matrix = plain._by_topic_stem(passages[sample])
        n_topics = max(1, min(_N_TOPICS, min(matrix.shape) // 4))
        directions = randomized_svd(matrix, n_topics, n_iter=3, random_state=seed)[2]
        return cls(plain.stems, rarity, np.ascontiguousarray(directions.T, np.float32))

    def weigh(self, rows: Bags, power: float = 1) -> Bags:
        """Unit rows in which rarer stems weigh more."""
        return unit(_with_values(rows, rows.data * (self.rarity**power)[self._row_of_bucket[rows.indices]]))

    def topics_of(self, rows: Bags) -> Array:
        topics: Array = unit(self._by_topic_stem(rows) @ self.topics)
        return topics

    def _by_topic_stem(self, rows: Bags) -> Bags:
        weighed = self.weigh(rows)
        renumbered = weighed.data, self._row_of_bucket[weighed.indices], weighed.indptr
        return sparse.csr_array(renumbered, shape=(rows.shape[0], len(self.rarity)))[:, : len(self.topics)]

    @cached_property
    def _row_of_bucket(self) -> Array:
        rows = np.full(N_BUCKETS, len(self.stems), np.int32)
        rows[self.stems] = np.arange(len(self.stems))
        return rows
