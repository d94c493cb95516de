"""The candidates of a string, pooled from its pseudo terms, with the evidence for each."""

import polars as pl

from medgloss.linking.generative.filter import Filter, similarities
from medgloss.linking.generative.vocabulary import GRANULARITIES

# For each granularity: the similarity of the pseudo term that brought the candidate, so far as the generator
# could read the string, and that times the generator's confidence. Both are 0 if none brought it.
KEPT = [f"kept_{number}" for number in range(len(GRANULARITIES))]
TRUSTED = [f"trusted_{number}" for number in range(len(GRANULARITIES))]


def nearest_to_pseudo_terms(pseudo_terms: pl.DataFrame, filter: Filter, *, keep: int) -> pl.DataFrame:
    """Every granularity's pseudo terms are looked up in the categories that the first one writes."""
    categories = (
        pseudo_terms.filter(granularity=0).group_by("query").agg(categories=pl.col("category").unique())
    )
    probes = pseudo_terms.join(categories, on="query", maintain_order="left")
    return filter.nearest(probes.drop("category").rename({"pseudo_term": "text"}), keep=keep)


def nearest_to_strings(strings: pl.Series, filter: Filter, *, keep: int) -> pl.DataFrame:
    probes = strings.to_frame("text").with_row_index("query")
    return filter.nearest(probes.with_columns(categories=pl.lit([None], pl.List(pl.String))), keep=keep)


def find_candidates(
    strings: pl.Series, pseudo_terms: pl.DataFrame, filter: Filter, *, keep: int
) -> pl.DataFrame:
    """A row for each `query` and concept, with `KEPT`, `TRUSTED`, and the generated `count` of concepts.

    `similarity` is that of the string itself to the concept's nearest name. The string brings candidates too,
    so that a name which the generator has not learnt, as in a later release, is still found.
    """
    keys, similarity = ["query", "concept_id"], pl.col("similarity")
    kept = similarity * pl.col("known")
    found = [
        nearest_to_pseudo_terms(pseudo_terms, filter, keep=keep),
        nearest_to_strings(strings, filter, keep=keep),
    ]
    evidence = {
        name: pl.when(pl.col("granularity") == number).then(value).otherwise(0).max()
        for names, value in ((KEPT, kept), (TRUSTED, kept * pl.col("confidence")))
        for number, name in enumerate(names)
    }
    pooled = pl.concat(found, how="diagonal").group_by(*keys, "term").agg(**evidence)
    named = pooled.select(keys).join(filter.catalogue.names, on="concept_id")
    named = named.with_columns(similarity=similarities(strings.gather(named["query"]), named["name"]))
    counts = pseudo_terms.filter(granularity=0).group_by("query").len("count")
    return (
        pooled.join(named.group_by(keys).agg(similarity.max()), on=keys)
        .join(counts, on="query", how="left")
        .with_columns(pl.col("count").fill_null(0))
        .sort(keys)
    )
