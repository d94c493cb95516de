"""From a string's candidate concepts to its link."""

from typing import Protocol

import polars as pl

from medgloss.frames import schema
from medgloss.terminology.index import NameIndex

# `candidates` are the concepts that fit the string equally well. `concept` is the one to take when context
# says nothing, or NULL. Both are row numbers in the index's concepts.
LINKS = schema(
    {
        "query": pl.UInt32,
        "candidates": pl.List(pl.UInt32),
        "concept": pl.UInt32,
        "score": pl.Float32,
        "method": pl.String,
    }
)
LINK = LINKS.names()[1:]

# What a linker gives: each query's candidates, best first, each with the probability that it is right. The
# `chosen` are its answer. `shared` marks concepts with the same name, and `guess` one that nothing singles
# out.
RANKED = schema(
    {
        "query": pl.UInt32,
        "concept": pl.UInt32,
        "score": pl.Float32,
        "chosen": pl.Boolean,
        "method": pl.String,
        "shared": pl.Boolean,
        "guess": pl.Boolean,
    }
)

# The methods of strings that are a name or a learnt wording.
KNOWN = ["name", "variant", "learnt"]

_SCORE_BY_DISTANCE = [1.0, 1.0, 0.95, 0.8, 0.7]


class Linker(Protocol):
    def rank(self, queries: pl.DataFrame) -> pl.DataFrame:
        """RANKED rows for each `string`, within its `types`. A `query` is a row number in `queries`."""


def as_queries(strings: pl.Series) -> pl.DataFrame:
    """Strings that may link to a concept of any type."""
    return strings.to_frame("string").with_columns(types=pl.lit([], pl.List(pl.String)))


def nearest_links(candidates: pl.DataFrame) -> pl.DataFrame:
    """Link each query of `NameIndex.candidates` to the concepts whose names are spelt most like it.

    Among several, a word goes to the one concept that has it as preferred name. An acronym does not, since
    it is the preferred name of genes and brands, and merely a synonym of what people mostly mean.
    """
    distance = pl.col("distance").clip(lower_bound=1)
    alone = pl.len().over("query") == 1
    preferred = (pl.col("origin") == 0) & ~pl.col("acronym").any().over("query")
    return (
        candidates.filter(distance == distance.min().over("query"))
        .with_columns(
            chosen=pl.when(alone | preferred & (preferred.sum().over("query") == 1)).then("concept")
        )
        .group_by("query")
        .agg(pl.col("distance").min(), candidates=pl.col("concept").sort(), concept=pl.col("chosen").max())
        .with_columns(
            score=pl.lit(pl.Series(_SCORE_BY_DISTANCE, dtype=pl.Float32)).gather("distance")
            / pl.col("candidates").list.len().cast(pl.Float32),
            method=pl.when(pl.col("distance") == 3).then(pl.lit("variant")).otherwise(pl.lit("name")),
        )
        .select(LINKS.names())
    )


def within_types(found: pl.DataFrame, queries: pl.DataFrame, index: NameIndex) -> pl.DataFrame:
    """The rows whose `concept` has one of the `types` of their `query`. No types stand for any."""
    if not queries["types"].list.len().sum():
        return found
    types = pl.col("types")
    fits = (types.list.len() == 0) | (types.list.set_intersection("semantic_types").list.len() > 0)
    typed = index.describe(found.select("query", "concept"), "semantic_types")
    typed = typed.join(queries.select("query", types.fill_null([])), on="query", maintain_order="left")
    return found.filter(typed.select(fits).to_series())
