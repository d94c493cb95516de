"""Which words a terminology uses for one another, learnt from names that differ in one word."""

import polars as pl

from medgloss.frames import schema
from medgloss.linking.words import WORD

SUBSTITUTIONS = schema({"word": pl.String, "other": pl.String, "likeness": pl.Float32})

_LEAST_CONCEPTS = 2
# A concept with more names than this of one pattern is a list of codes or brands.
_MOST_ALIKE = 8


def learn_substitutions(names: pl.DataFrame) -> pl.DataFrame:
    """From each `concept`'s normalised `name`: how often swapping two words leaves the concept the same.

    "Kidney calculus" and "kidney stone" speak for a swap, and "kidney cyst" and "kidney stone" against one.
    """
    words = names.select("concept", word=pl.col("name").str.split(" ")).with_row_index("row")
    words = words.filter(WORD.list.len() > 1).explode("word").with_columns(hash=WORD.hash() // 2**8)
    slots = (
        words.with_columns(rest=pl.sum("hash").over("row") - pl.col("hash"))
        .filter(WORD.str.contains(r"^[a-z]{3}"))
        .select("concept", "word", "rest")
        .unique()
        .filter(pl.len().over("rest") > 1)
    )
    others = slots.rename({"word": "other"})
    agreed = (
        slots.filter(pl.len().over("concept", "rest") <= _MOST_ALIKE)
        .join(others, on=["concept", "rest"])
        .filter(pl.col("other") > WORD)
        .group_by("word", "other")
        .agg(agreed=pl.col("concept").n_unique(), same=pl.col("rest").n_unique())
        .filter(pl.col("agreed") >= _LEAST_CONCEPTS)
    )
    pairs = (
        agreed.join(slots.select("word", "rest").unique(), on="word")
        .join(others, on=["other", "rest"], how="semi")
        .group_by("word", "other", "same")
        .len()
        .select("word", "other", likeness=0.85 * pl.col("same") / (pl.col("len") + 1))
    )
    both = pl.concat([pairs, pairs.select(word="other", other="word", likeness="likeness")])
    return both.cast(SUBSTITUTIONS).sort("word", "other")
