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


def of_parts(readings: pl.DataFrame, ranked: pl.DataFrame, index: NameIndex) -> pl.DataFrame:
    """The best `concept` and `score` of each query's every `part`, given the ranks of the readings' rows.

    "Breast" in "breast and ovarian cancer" is the name of an organ, so the type of the longest part counts.
    """
    best = ranked.unique("query", keep="first").select("concept", "score", "chosen", reading="query")
    found = readings.with_row_index("reading").join(best, on="reading", how="left", maintain_order="left")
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
    """The concepts of the parts that link, where those are several and no one name says the whole term."""
    said = whole.filter(pl.col("query").is_first_distinct(), pl.col("whole") > 0, "chosen")
    return (
        parts.filter(_SCORE >= _SURE)
        .join(said, on="query", how="anti", maintain_order="left")
        .group_by(_BOTH, maintain_order=True)
        .agg(_SCORE.max())
        .filter(pl.len().over("query") > 1)
    )


def pool(
    strings: pl.Series, whole: pl.DataFrame, parts: pl.DataFrame, index: NameIndex
) -> tuple[pl.DataFrame, Array]:
    """The `query` and `concept` of each possible member of a set, and the features that decide on it."""
    whole = whole.with_columns(place=pl.int_range(pl.len()).over("query"))
    closeness, company = pl.col("wording_dense"), pl.col("n_concepts") > 1
    top = whole.filter(place=0).select(
        "query", first="concept", first_score="score", first_kept="kept", first_lost="lost",
        first_partners="partners", first_closeness=closeness, first_company=company,
    )  # fmt: skip
    in_parts = parts.drop_nulls("concept").group_by(_BOTH).agg(part_score=_SCORE.max(), part=pl.min("part"))
    counts = parts.group_by("query").agg(
        n_parts=pl.len(), n_linked=pl.col("concept").filter(_SCORE >= _SURE).n_unique()
    )
    firsts = (
        parts.join(top, left_on=_BOTH, right_on=["query", "first"])
        .group_by("query")
        .agg(first_part=_SCORE.max())
    )
    rows = (
        whole.join(in_parts, on=_BOTH, how="full", coalesce=True)
        .join(top, on="query")
        .with_columns(partner=pl.col("concept").is_in(pl.col("first_partners")) & pl.col("first_company"))
        .filter((pl.col("place") < _POOL) | pl.col("part_score").is_not_null() | pl.col("partner"))
        .join(counts, on="query", how="left")
        .join(firsts, on="query", how="left")
        .join(by_rule(parts, whole).select(*_BOTH, ruled=True), on=_BOTH, how="left")
        .sort(_BOTH)
    )
    features = rows.select(
        *(
            "score",
            "final",
            "kept",
            "backed",
            "votes",
            "dense",
            "wording_dense",
            "part_score",
            "ruled",
            "partner",
        ),
        *("first_score", "first_kept", "first_lost", "first_closeness", "first_company", "first_part"),
        pl.col("place", "part", "n_parts", "n_linked").clip(0, 4),
        is_first=pl.col("place") == 0,
        company=company * closeness,
        knows_first=pl.col("first").is_in(pl.col("partners")) & company,
        sociable=(pl.col("uses") - pl.col("alone")) / (pl.col("uses") + 1),
        first_sociable=((pl.col("uses") - pl.col("alone")) / (pl.col("uses") + 1) * (pl.col("place") == 0))
        .max()
        .over("query"),
    )
    words = _news(strings.gather(rows["query"]), rows, index)
    return rows.select(_BOTH), np.column_stack(
        [features.cast(pl.Float32).fill_null(0).to_numpy(), *words]
    ).astype(np.float32)


def _news(strings: pl.Series, rows: pl.DataFrame, index: NameIndex) -> list[Array]:
    """How much of its string a concept's name says that the first's does not, and the reverse, and both say."""
    names = [
        index.describe(rows.select(concept=each), "concept_name")["concept_name"]
        for each in ("concept", "first")
    ]
    matrix, size = (
        Bags.of(normalised(pl.concat([strings, *(each.alias(strings.name) for each in names)]))).matrix,
        len(rows),
    )
    string, own, first = (matrix[at * size : (at + 1) * size] for at in range(3))
    said, said_first = string.multiply(own), string.multiply(first)
    both = said.multiply(said_first).sum(axis=1)
    return [
        np.log1p(each)
        for each in (
            said.sum(axis=1) - both,
            said_first.sum(axis=1) - both,
            both,
            own.sum(axis=1) - said.sum(axis=1),
        )
    ]
