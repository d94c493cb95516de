"""From a string's candidate concepts to its link."""

import polars as pl

from medgloss.frames import schema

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

_SCORE_BY_DISTANCE = [1.0, 1.0, 0.95, 0.8, 0.7]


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
