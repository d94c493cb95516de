"""The language of a text, which decides the models that read it."""

import polars as pl

LANGUAGES = ("en", "zh")


def language(text: pl.Expr) -> pl.Expr:
    """`zh` where Chinese characters outnumber words in Latin letters, else `en`."""
    chinese = text.str.count_matches(r"\p{Han}")
    # Counting words is the slower half, and most texts have no Chinese at all.
    words = pl.when(chinese > 0).then(text).str.count_matches("[A-Za-z]{2,}")
    return pl.when(chinese > words).then(pl.lit("zh")).otherwise(pl.lit("en"))
