"""The candidate concepts of strings that are no known name, each with the evidence for it."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from medgloss.linking.dense import Embeddings, grams_of
from medgloss.linking.likeness import Comparison
from medgloss.linking.ngrams import NgramIndex, Postings, rarity
from medgloss.linking.substitutions import SUBSTITUTIONS
from medgloss.linking.vectors import VectorIndex
from medgloss.linking.words import Bags, normalised, qualifiers, rows_of
from medgloss.neural.ragged import Array

_NAMES, _WORDINGS, _DENSE = 24, 24, 10
_CONCEPTS = 32
_QUALIFIER = 0.1
# What it adds to the log-odds of no concept that the closest match of all is a wording with none.
_AGAINST = 4

# The log-odds that a name is the string's concept, with nothing learnt. They are set so as to be calibrated on
# the training sets of NCBI-disease and BC5CDR, and to let a misspelling through.
ODDS = {
    "bias": -6.7,
    "cosine": 3.8,
    "sequence": 1.4,
    "kept": 0.5,
    "backed": 2.5,
    "whole": 1.8,
    "added": -1.5,
    "lost_mark": -1.0,
    "added_mark": -2.5,
    "clash": -2.5,
    "size": 0.2,
}


@dataclass(frozen=True)
class Candidates:
    """`rows` has a `query` and `concept`, where `string`, `name` and `wording` are rows in the comparison.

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

    def find(self, strings: pl.Series) -> Candidates:
        """`strings` are normalised, and none is empty."""
        pairs = self._pairs(strings)
        distinct = pl.concat([strings, pairs["name"].unique(maintain_order=True)]).alias("name")
        place = distinct.to_frame().with_row_index("place").unique("name", keep="first")
        pairs = pairs.join(place, on="name", maintain_order="left")
        comparison = self._comparison(Bags.of(distinct))
        query, name = pairs["query"].to_numpy(), pairs["place"].to_numpy()
        vectors = self.dense[0].vectors(grams_of(distinct)) if self.dense else np.zeros((len(distinct), 1))
        concept = pairs["concept"].fill_null(0).to_numpy()
        pairs = pairs.hstack(comparison.features(query, name)).with_columns(
            dense=np.einsum("ij,ij->i", vectors[query], vectors[name]).astype(np.float32),
            size=np.log1p(self.ngrams.sizes(concept), dtype=np.float32),
            bias=pl.lit(1, pl.Float32),
        )
        odds = pl.sum_horizontal(weight * pl.col(name) for name, weight in ODDS.items())
        pairs = pairs.with_columns(odds=odds).sort("query", -pl.col("odds"), "concept", "name")
        against = np.zeros(len(strings))
        absent = pairs.filter(pl.col("query").is_first_distinct(), pl.col("concept").is_null())
        against[absent["query"].to_numpy()] = np.exp(absent["odds"].to_numpy() + _AGAINST)
        return Candidates(self._by_concept(pairs.drop_nulls("concept")), comparison, against)

    def _pairs(self, strings: pl.Series) -> pl.DataFrame:
        """Each `query` with a `name` of a `concept`. A learnt one has `n_concepts`, and may have no concept."""
        bags = Bags.of(strings)
        grams, of_words = bags.grams(self.ngrams.bits)
        core = bags.matrix.multiply(~bags.among(qualifiers())).tocsr() @ of_words
        weighted = grams * _QUALIFIER + core.sign() * (1 - _QUALIFIER)
        weighted.sort_indices()
        weighted.data *= np.square(self._rarity(weighted.indices))
        spelt = self.ngrams.postings.nearest(weighted, _NAMES)
        found = [(*spelt, "ngram")]
        near = [self._postings.nearest(weighted, _WORDINGS)]
        if self.dense:
            vectors = self.dense[0].vectors(grams_of(strings))
            found.append((*self.dense[1].nearest(vectors, _DENSE), "dense"))
            near.append(self._wording_vectors.nearest(vectors, _DENSE))
        query, row = (np.concatenate(each) for each in zip(*near, strict=True))
        learnt = self._wordings[row].with_columns(query=query).unique(["query", "name"]).explode("concept")
        names = [
            self.ngrams.take(row).with_columns(query=query, method=pl.lit(how)) for query, row, how in found
        ]
        # A concept that only a wording brought is compared with its own name too.
        brought = learnt.drop_nulls("concept").select("query", "concept").unique()
        brought = brought.filter(self.ngrams.sizes(brought["concept"].to_numpy()) > 0)
        names.append(
            self.ngrams.take(self.ngrams.firsts[brought["concept"].to_numpy()]).with_columns(brought["query"])
        )
        named = pl.concat(names, how="diagonal").unique(["query", "concept", "name"], keep="first")
        return pl.concat([named, learnt], how="diagonal").cast({"query": pl.UInt32})

    def _by_concept(self, pairs: pl.DataFrame) -> pl.DataFrame:
        """A row for each of a query's likeliest concepts, with the features of its best name and best wording."""
        features = [
            name for name in pairs.columns if pairs[name].dtype == pl.Float32 and name not in ("bias", "size")
        ]
        both, learnt = ["query", "concept"], pl.col("n_concepts").is_not_null()
        closeness = (8 * pl.col("dense")).exp() * learnt
        concepts = pairs.group_by(both, maintain_order=True).agg(
            pl.first("size"),
            best_odds=pl.first("odds"),
            method=pl.when((pl.col("method") == "dense").any() & ~(pl.col("method") == "ngram").any())
            .then(pl.lit("dense"))
            .otherwise(pl.lit("ngram")),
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
            .filter(rank <= _CONCEPTS * 3 // 4)
            .join(names, on=both, how="left", maintain_order="left")
            .join(wordings, on=both, how="left", maintain_order="left")
            .join(self._uses, on="concept", how="left", maintain_order="left")
        )

    def _comparison(self, bags: Bags) -> Comparison:
        grams = bags.grams(self.ngrams.bits)[0]
        grams.data *= self._rarity(grams.indices)
        grams.data /= np.sqrt(grams.power(2).sum(axis=1))[rows_of(grams)]
        return Comparison(
            bags, self._rarity(bags.root_hashes >> (32 - self.ngrams.bits)), grams, self.substitutions
        )

    def _rarity(self, grams: Array) -> Array:
        counts = (
            self.ngrams.postings.counts(grams)
            + np.diff(self._lists.indptr[np.stack([grams, grams + 1])], axis=0)[0]
        )
        return rarity(counts, len(self.ngrams.names) + len(self._wordings))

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
        return Bags.of(self._wordings["name"]).grams(self.ngrams.bits)[0].T.tocsr()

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
