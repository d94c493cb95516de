"""The candidate concepts of strings that are no known name, each with the evidence for it."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from medgloss.linking.dense import Embeddings, grams_of
from medgloss.linking.likeness import Comparison
from medgloss.linking.ngrams import NgramIndex, Postings, WordCounts, rarity
from medgloss.linking.substitutions import SUBSTITUTIONS
from medgloss.linking.vectors import VectorIndex
from medgloss.linking.words import Bags, normalised, rows_of
from medgloss.neural.ragged import Array

_WORDINGS, _DENSE = 24, 10
_CONCEPTS = 24
_QUALIFIER = 0.1
# What it adds to the log-odds of no concept that the closest match of all is a wording with none.
_AGAINST = 4

# The log-odds that a name is the string's concept, with nothing learnt. They are set to be calibrated on
# the training sets of NCBI-disease and BC5CDR, and to let a misspelling through.
ODDS = {
    "bias": -6.7,
    "cosine": 3.8,
    "sequence": 1.4,
    "kept": 0.5,
    "backed": 2.5,
    "whole": 1.3,
    "excused": 3.0,
    "added": -1.5,
    "lost_mark": -1.0,
    "added_mark": -2.5,
    "clash": -2.5,
    "size": 0.2,
}


@dataclass(frozen=True)
class Candidates:
    """`rows` has a `query` and `concept`, of which `query`, `name` and `wording` are rows in the comparison.

    `against` is each query's odds of being worded like something that labels gave no concept of this release.
    """

    rows: pl.DataFrame
    comparison: Comparison
    against: Array


@dataclass(frozen=True)
class Finder:
    """Finds candidates among a terminology's names and among `wordings`, from `wordings.in_terminology`."""

    ngrams: NgramIndex
    wordings: pl.DataFrame
    substitutions: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=SUBSTITUTIONS))
    dense: tuple[Embeddings, VectorIndex] | None = None

    def find(self, strings: pl.Series, n_names: int) -> Candidates:
        """`strings` are normalised, and each fetches so many names by n-grams."""
        pairs = self._pairs(strings, n_names)
        distinct = pl.concat([strings, pairs["name"].unique(maintain_order=True)]).alias("name")
        place = distinct.to_frame().with_row_index("place").unique("name", keep="first")
        pairs = pairs.join(place, on="name", maintain_order="left")
        comparison = self._comparison(Bags.of(distinct))
        query, name = pairs["query"].to_numpy(), pairs["place"].to_numpy()
        vectors = self.dense[0].vectors(grams_of(distinct)) if self.dense else np.zeros((len(distinct), 1))
        concept = pairs["concept"].fill_null(0).to_numpy()
        pairs = pairs.hstack(comparison.features(query, name)).with_columns(
            dense=_cosines(vectors, query, name),
            size=np.log1p(self.ngrams.sizes(concept), dtype=np.float32),
            bias=pl.lit(1, pl.Float32),
        )
        odds = pl.sum_horizontal(weight * pl.col(name) for name, weight in ODDS.items())
        pairs = pairs.with_columns(odds=odds).sort("query", -pl.col("odds"), "concept", "name")
        against = np.zeros(len(strings))
        absent = pairs.filter(pl.col("query").is_first_distinct(), pl.col("concept").is_null())
        against[absent["query"].to_numpy()] = np.exp(absent["odds"].to_numpy() + _AGAINST)
        return Candidates(self._by_concept(pairs.drop_nulls("concept")), comparison, against)

    def _pairs(self, strings: pl.Series, n_names: int) -> pl.DataFrame:
        """Each `query` with a `name` of a `concept`. A learnt one has `n_concepts`, which may be 0."""
        bags = Bags.of(strings)
        grams, of_words = bags.grams(self.ngrams.bits)
        core = bags.matrix.multiply(~bags.qualifies).tocsr() @ of_words
        weighted = grams * _QUALIFIER + core.sign() * (1 - _QUALIFIER)
        weighted.sort_indices()
        weighted.data *= np.square(self._rarity(weighted.indices))
        sources = [
            (
                "ngram",
                self.ngrams.postings.nearest(weighted, n_names),
                self._postings.nearest(weighted, _WORDINGS),
            )
        ]
        if self.dense:
            vectors = self.dense[0].vectors(grams_of(strings))
            sources.append(
                (
                    "dense",
                    self.dense[1].nearest(vectors, _DENSE),
                    self._wording_vectors.nearest(vectors, _DENSE),
                )
            )
        names, wordings = [], []
        for method, (query, row), (near, wording) in sources:
            names.append(self.ngrams.take(row).with_columns(query=query, method=pl.lit(method)))
            wordings.append(self._wordings[wording].with_columns(query=near, method=pl.lit(method)))
        learnt = pl.concat(wordings).unique(["query", "name"], keep="first").explode("concept")
        # A concept that only a wording brought is compared with its own name too.
        brought = learnt.drop_nulls("concept").select("query", "concept").unique()
        brought = brought.filter(self.ngrams.sizes(brought["concept"].to_numpy()) > 0)
        names.append(
            self.ngrams.take(self.ngrams.firsts[brought["concept"].to_numpy()]).with_columns(brought["query"])
        )
        named = pl.concat(names, how="diagonal").unique(["query", "concept", "name"], keep="first")
        return pl.concat([named, learnt], how="diagonal").cast({"query": pl.UInt32})

    def _by_concept(self, pairs: pl.DataFrame) -> pl.DataFrame:
        """Each query's likeliest concepts, with the features of their best names and best wordings."""
        features = [
            name for name in pairs.columns if pairs[name].dtype == pl.Float32 and name not in ("bias", "size")
        ]
        both, learnt = ["query", "concept"], pl.col("n_concepts").is_not_null()
        closeness = (8 * pl.col("dense")).exp() * learnt
        concepts = pairs.group_by(both, maintain_order=True).agg(
            pl.first("size"),
            best_odds=pl.first("odds"),
            method=pl.max("method"),
            best_dense=pl.max("dense"),
            n_near=learnt.sum(),
            votes=closeness.sum(),
        )
        best = pairs.with_columns(learnt=learnt).unique([*both, "learnt"], keep="first")
        names = best.filter(~learnt).select(*both, *features, name="place")
        wordings = best.filter(learnt).select(
            *both, pl.col(features).name.prefix("wording_"), "n_concepts", "partners", wording="place"
        )
        rank = pl.min_horizontal(
            pl.col("best_odds", "best_dense").rank("ordinal", descending=True).over("query")
        )
        return (
            concepts.with_columns(votes=pl.col("votes") / (pl.sum("votes").over("query") + 1))
            .filter(rank <= _CONCEPTS)
            .join(names, on=both, how="left", maintain_order="left")
            .join(wordings, on=both, how="left", maintain_order="left")
            .join(self._uses, on="concept", how="left", maintain_order="left")
        )

    def _comparison(self, bags: Bags) -> Comparison:
        grams = bags.grams(self.ngrams.bits)[0]
        grams.data *= self._rarity(grams.indices)
        grams.data /= np.sqrt(grams.power(2).sum(axis=1))[rows_of(grams)]
        counts = self.ngrams.words.of(bags.root_hashes) + self._words.of(bags.root_hashes)
        return Comparison(bags, rarity(counts, self._n_names), grams, self.substitutions)

    def _rarity(self, grams: Array) -> Array:
        starts = self._lists.indptr
        return rarity(self.ngrams.postings.counts(grams) + starts[grams + 1] - starts[grams], self._n_names)

    @property
    def _n_names(self) -> int:
        return len(self.ngrams.names) + len(self._wordings)

    @cached_property
    def _bags(self) -> Bags:
        return Bags.of(self._wordings["name"])

    @cached_property
    def _words(self) -> WordCounts:
        return WordCounts.none().plus(self._bags)

    @cached_property
    def _wordings(self) -> pl.DataFrame:
        concepts = pl.col("concepts")
        return self.wordings.select(
            name=normalised(self.wordings["key"]),
            concept=concepts,
            n_concepts=concepts.list.len(),
            partners=concepts,
        ).filter(pl.col("name") != "")

    @cached_property
    def _uses(self) -> pl.DataFrame:
        """How many wordings each concept has, and in how many it stands alone."""
        return (
            self._wordings.explode("concept")
            .group_by("concept")
            .agg(uses=pl.len(), alone=(pl.col("n_concepts") == 1).sum())
        )

    @cached_property
    def _lists(self) -> csr_array:
        return self._bags.grams(self.ngrams.bits)[0].T.tocsr()

    @cached_property
    def _postings(self) -> Postings:
        lists = self._lists
        norms = np.bincount(lists.indices, np.square(self._rarity(rows_of(lists))), len(self._wordings))
        return Postings(lists.indptr, lists.indices, np.sqrt(norms, dtype=np.float32))

    @cached_property
    def _wording_vectors(self) -> VectorIndex:
        assert self.dense
        names = self._wordings["name"]
        return VectorIndex.in_memory(self.dense[0].vectors(grams_of(names)), np.arange(len(names)))


def _cosines(vectors: Array, one: Array, other: Array) -> Array:
    parts = np.array_split(np.column_stack([one, other]), len(one) // 10_000 + 1)
    return np.concatenate([np.einsum("ij,ij->i", *vectors[part.T]) for part in parts]).astype(np.float32)
