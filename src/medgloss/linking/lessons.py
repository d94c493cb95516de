"""What the dense embeddings learn from: a terminology's synonyms, and labelled wordings."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from medgloss.linking.dense import Embeddings, grams_of
from medgloss.linking.ngrams import NgramIndex, rarity
from medgloss.linking.vectors import VectorIndex
from medgloss.linking.words import Bags, normalised
from medgloss.neural.ragged import Array, ranges

# Training reads about this many of a terminology's names, so that its cost is bounded.
_NAMES = 80_000
_SYNONYM_EPOCHS, _WORDING_EPOCHS = 2, 10
_MOST_LESSONS = 200_000
_LOOK_ALIKES = 10


@dataclass(frozen=True)
class Lessons:
    """`grams` has a row for each of `names`, a sample of the index's `rows`, and then one for each wording.

    `taught` has each wording's `key` and row `at`, with one `concept` and `look_alikes` among the names.
    """

    rows: Array
    names: pl.DataFrame
    grams: csr_array
    taught: pl.DataFrame

    @classmethod
    def of(cls, ngrams: NgramIndex, wordings: pl.DataFrame, rng: np.random.Generator) -> "Lessons":
        strings = normalised(wordings["key"]).alias("name")
        spelt = Bags.of(strings).grams(ngrams.bits)[0]
        spelt.data *= np.square(rarity(ngrams.postings.counts(spelt.indices), len(ngrams.names)))
        wording, alike = ngrams.postings.nearest(spelt, _LOOK_ALIKES)
        taught = (
            wordings.select("key", concept="concepts").with_row_index("at").explode("concept").drop_nulls()
        )
        taught = taught.filter(ngrams.sizes(taught["concept"].to_numpy()) > 0)
        # A name drawn at random brings its whole concept, so concepts with synonyms come first.
        drawn = rng.permutation(len(ngrams.names))[:_NAMES]
        others = ngrams.take(drawn)["concept"].unique(maintain_order=True).to_numpy()
        concepts = np.union1d(taught["concept"].to_numpy(), others[np.cumsum(ngrams.sizes(others)) <= _NAMES])
        rows = np.union1d(ranges(ngrams.firsts[concepts], ngrams.sizes(concepts)), alike)
        alikes = pl.DataFrame({"at": wording.astype(np.uint32), "look_alikes": np.searchsorted(rows, alike)})
        taught = taught.join(
            alikes.group_by("at").agg(pl.col("look_alikes").sort()),
            on="at",
            how="left",
            maintain_order="left",
        )
        names = ngrams.take(rows)
        return cls(
            rows,
            names,
            grams_of(pl.concat([names["name"], strings])),
            taught.with_columns(pl.col("at") + len(rows)),
        )

    def from_synonyms(self, rng: np.random.Generator) -> Embeddings:
        concepts = self.names["concept"]
        anchors = np.tile(np.flatnonzero(concepts.is_duplicated()), _SYNONYM_EPOCHS)
        lessons = np.column_stack([anchors, self._names_of(concepts.to_numpy()[anchors], rng)])
        return Embeddings.random(self.grams, rng).trained(self.grams, concepts.to_numpy(), lessons, rng)

    def from_wordings(self, start: Embeddings, keys: pl.Series, rng: np.random.Generator) -> Embeddings:
        """The embeddings after the lessons of these wordings."""
        taught = self.taught.filter(pl.col("key").is_in(keys.implode()))
        taught = taught[rng.permutation(np.tile(np.arange(len(taught)), _WORDING_EPOCHS))[:_MOST_LESSONS]]
        alikes = pl.col("look_alikes")
        turn = pl.Series(rng.integers(2**31, size=len(taught))) % alikes.list.len()
        alike = taught.select(alikes.list.get(turn).fill_null(0)).to_series()
        lessons = np.column_stack([taught["at"], self._names_of(taught["concept"].to_numpy(), rng), alike])
        return start.trained(self.grams, self.names["concept"].to_numpy(), lessons, rng)

    def index(self, embeddings: Embeddings) -> VectorIndex:
        return VectorIndex.in_memory(embeddings.vectors(self.grams[: len(self.rows)]), self.rows)

    def _names_of(self, concepts: Array, rng: np.random.Generator) -> Array:
        own = self.names["concept"].to_numpy()
        return rng.integers(np.searchsorted(own, concepts), np.searchsorted(own, concepts, side="right"))
