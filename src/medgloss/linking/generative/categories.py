"""A concept's category: the top of its branch of the terminology's hierarchy."""

from collections import Counter

import polars as pl

# The category of concepts that stand outside the hierarchy, so of all where there is none.
OTHER = ""
# The generator has a token for each category, and cannot learn thousands.
_MOST_CATEGORIES = 500


def categories_of(concept_ids: pl.Series, relations: pl.LazyFrame) -> pl.Series:
    """Each concept's topmost ancestor by way of the first parents. A root that all share does not count."""
    known = concept_ids.implode()
    parents = (
        relations.filter(pl.col("relation") == "parent", pl.col("related_id") != pl.col("concept_id"))
        .filter(pl.col("concept_id").is_in(known), pl.col("related_id").is_in(known))
        .group_by("concept_id")
        .agg(pl.col("related_id").min())
    )
    parent_of: dict[str, str] = dict(parents.collect().iter_rows())
    while True:
        tops = _tops(parent_of)
        sizes = Counter(tops.values())
        if len(sizes) != 1:
            break
        parent_of = {child: parent for child, parent in parent_of.items() if parent not in sizes}
    kept = set(sorted(sizes, key=lambda top: (-sizes[top], top))[:_MOST_CATEGORIES])
    found = (tops.get(concept_id, OTHER) for concept_id in concept_ids)
    return pl.Series("category", [top if top in kept else OTHER for top in found], pl.String)


def _tops(parent_of: dict[str, str]) -> dict[str, str]:
    """The top of each concept that has a parent or a child. A cycle ends where it was entered."""
    tops: dict[str, str] = {}
    for concept in sorted(parent_of):
        path = set()
        while concept not in tops and concept not in path:
            path.add(concept)
            concept = parent_of.get(concept, concept)
        tops |= dict.fromkeys(path, tops.get(concept, concept))
    return tops
