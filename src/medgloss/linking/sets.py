"""Giving one term several concepts: by rule where each of its parts links, or as labels have taught."""

import numpy as np
import polars as pl

from medgloss.linking.words import Bags, normalised
from medgloss.neural.ragged import Array
from medgloss.terminology.index import NameIndex

_SCORE, _BOTH = pl.col("score"), ["query", "concept"]
# A part counts as linked from this score on.
_SURE = 0.6
_BORROWED_BONUS, _SAME_TYPE_BONUS = 0.1, 0.3
_POOL = 5
_OF_BOTH = ["score", "kept", "lost", "wording_dense", "company", "sociable", "part_score"]


def of_parts(readings: pl.DataFrame, ranked: pl.DataFrame, index: NameIndex) -> pl.DataFrame:
    """The best `concept` and `score` of each query's every `part`, given the ranks of each `reading`.

    "Breast" in "breast and ovarian cancer" is the name of an organ, so the type of the longest part counts.
    """
    # That a part is a name is sure, even where it is open which of its concepts is meant.
    sure = pl.when("shared").then(_SCORE.sum().over("query")).otherwise(_SCORE)
    best = ranked.select("concept", score=sure, reading="query").unique("reading", keep="first")
    found = readings.join(best, on="reading", how="left", maintain_order="left")
    found = index.describe(found, "semantic_type").with_columns(_SCORE.fill_null(0))
    kind, length = pl.col("semantic_type"), pl.col("string").str.len_chars() * ~pl.col("borrowed")
    agrees = kind.eq_missing(kind.get(length.arg_max()).over("query"))
    merit = _SCORE * (1 + _BORROWED_BONUS * pl.col("borrowed") + _SAME_TYPE_BONUS * agrees)
    return (
        found.sort("query", "part", -merit, maintain_order=True)
        .unique(["query", "part"], keep="first", maintain_order=True)
        .select("query", "part", "concept", "score")
    )


def by_rule(parts: pl.DataFrame, whole: pl.DataFrame) -> pl.DataFrame:
    """The concepts of the parts that link, unless one name says the whole term.

    A part that is the only one to link counts if it is also the best candidate for the whole.
    """
    best = whole.unique("query", keep="first").select("query", "whole", best="concept")
    return (
        parts.filter(_SCORE >= _SURE)
        .group_by(_BOTH, maintain_order=True)
        .agg(_SCORE.max())
        .join(best, on="query", how="left", maintain_order="left")
        .filter(
            pl.col("whole").fill_null(0) == 0,
            (pl.len().over("query") > 1) | (pl.col("concept") == pl.col("best")),
        )
        .select(*_BOTH, "score")
    )


def pool(
    strings: pl.Series, whole: pl.DataFrame, parts: pl.DataFrame, index: NameIndex
) -> tuple[pl.DataFrame, Array]:
    """The `query` and `concept` of each possible member of a set, and the features that decide on it.

    Each is seen beside the `first`, the best candidate for the whole term.
    """
    in_parts = parts.drop_nulls("concept").group_by(_BOTH).agg(part_score=_SCORE.max(), part=pl.min("part"))
    counts = parts.group_by("query").agg(
        n_parts=pl.len(), n_linked=pl.col("concept").filter(_SCORE >= _SURE).n_unique()
    )
    rows = whole.with_columns(
        place=pl.int_range(pl.len()).over("query"),
        company=(pl.col("n_concepts") > 1) * pl.col("wording_dense"),
        sociable=(pl.col("uses") - pl.col("alone")) / (pl.col("uses") + 1),
    ).join(in_parts, on=_BOTH, how="full", coalesce=True)
    first = rows.filter(place=0).select(
        "query", pl.col("concept", "partners", *_OF_BOTH).name.prefix("first_")
    )
    rows = (
        rows.join(first, on="query")
        .with_columns(
            partner=pl.col("concept").is_in(pl.col("first_partners")) & (pl.col("place") > 0).fill_null(True),
            knows_first=pl.col("first_concept").is_in(pl.col("partners")) & (pl.col("place") > 0),
        )
        .filter((pl.col("place") < _POOL) | pl.col("part_score").is_not_null() | pl.col("partner"))
        .join(counts, on="query", how="left")
        .join(by_rule(parts, whole).select(*_BOTH, ruled=True), on=_BOTH, how="left")
        .sort(_BOTH)
    )
    features = rows.select(
        *_OF_BOTH,
        *(f"first_{name}" for name in _OF_BOTH),
        *"final backed votes dense ruled partner knows_first".split(),
        pl.col("place", "part", "n_parts", "n_linked").clip(0, 4),
        is_first=pl.col("place") == 0,
        # A runner-up with no part of its own and no example beside the first is only its rival.
        rival=(pl.col("place") > 0)
        & ~pl.any_horizontal(pl.col("part_score") > 0, "partner", "knows_first").fill_null(False),
    )
    words = _overlaps(strings.gather(rows["query"]), rows, index)
    matrix = np.column_stack([features.cast(pl.Float32).fill_null(0).to_numpy(), *words])
    return rows.select(_BOTH), matrix.astype(np.float32)


def _overlaps(strings: pl.Series, rows: pl.DataFrame, index: NameIndex) -> list[Array]:
    """How the words of the string, of the concept's name and of the first's name are shared among them."""
    names = (
        index.describe(rows.select(concept=each), "concept_name") for each in ("concept", "first_concept")
    )
    texts = pl.concat([strings.alias("concept_name"), *(each["concept_name"] for each in names)])
    matrix, size = Bags.of(normalised(texts)).matrix, len(rows)
    string, own, first = (matrix[at * size : (at + 1) * size] for at in range(3))
    said, said_first = string.multiply(own), string.multiply(first)
    both, alike = said.multiply(said_first), own.multiply(first)
    counts = (said - both, said_first - both, both, own - said, own - alike, first - alike)
    return [np.log1p(each.sum(axis=1)) for each in counts]
