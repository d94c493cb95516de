"""Contexts as the published methods read them: no punctuation or stop words, and lemmatised."""

import numpy as np
import polars as pl

from medgloss.neural.ragged import Array
from medgloss.text.tokens import with_text


def cleaned_tokens(texts: pl.Series) -> pl.DataFrame:
    # Preprocessing loads NLTK, which the default methods do without.
    from medgloss.preprocess.options import PreprocessOptions
    from medgloss.preprocess.tokens import clean_tokens

    return clean_tokens(texts, PreprocessOptions())


def sides(tokens: pl.DataFrame, spans: pl.DataFrame, width: int) -> tuple[Array, Array, Array, Array]:
    """Up to `width` rows of `tokens` on each side of each span: first and end on the left, then the right."""

    def keys(frame: pl.DataFrame, offset: str) -> Array:
        combined: Array = frame["doc"].to_numpy().astype(np.int64) << 32 | frame[offset].to_numpy()
        return combined

    left = np.searchsorted(keys(tokens, "end_char"), keys(spans, "start_char"), side="right")
    right = np.searchsorted(keys(tokens, "start_char"), keys(spans, "end_char"))
    first, end = (
        np.searchsorted(tokens["doc"].to_numpy(), spans["doc"].to_numpy() + step) for step in (0, 1)
    )
    return np.maximum(left - width, first), left, right, np.minimum(right + width, end)


def cleaned_contexts(texts: pl.Series, spans: pl.DataFrame, width: int) -> tuple[pl.Series, pl.DataFrame]:
    """A cleaned text for each span, and the span in it. The term stays even if it is a stop word."""
    tokens = cleaned_tokens(texts)
    words = tokens["token"].to_list()
    terms = with_text(spans, texts.to_list())["text"]
    rows = []
    for doc, (term, first, left, right, end) in enumerate(
        zip(terms, *sides(tokens, spans, width), strict=True)
    ):
        upto = " ".join([*words[first:left], term])
        rows.append((" ".join([upto, *words[right:end]]), doc, len(upto) - len(term), len(upto)))
    made = pl.DataFrame(rows, schema=["text", "doc", "start_char", "end_char"], orient="row")
    return made["text"], made.drop("text")
