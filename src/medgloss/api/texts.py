"""Annotating a user's strings a batch at a time, so that working memory does not grow with their number."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

import polars as pl

from medgloss import frames
from medgloss.annotation.annotator import Annotations
from medgloss.api.results import Annotated
from medgloss.errors import MedglossError
from medgloss.neural.batches import chunk_by_size
from medgloss.neural.hardware import usable_cores
from medgloss.readers.limits import MAX_DOCUMENT_CHARS
from medgloss.text.batch import TextBatch

Texts = str | Iterable[str | None]

# More would only queue for the interpreter.
_MOST_THREADS = 3


def annotate_texts(texts: Texts, annotate: Callable[[TextBatch], Annotations], characters: int) -> Annotated:
    strings = _strings(texts)
    column = pl.Series("text", strings, pl.String)
    sizes = column.str.len_chars().cast(pl.Int64) + 1
    parts = [pl.DataFrame(schema=each) for each in (frames.MENTIONS, frames.ABBREVIATIONS, frames.CANDIDATES)]
    batches = chunk_by_size(sizes.to_numpy(), characters)
    with ThreadPoolExecutor(min(usable_cores(), _MOST_THREADS)) as pool:
        results = pool.map(lambda rows: annotate(TextBatch(column[rows])), batches)
        for rows, found in zip(batches, results, strict=True):
            for part, frame in zip(
                parts, (found.mentions, found.abbreviations, found.candidates), strict=True
            ):
                part.vstack(frame.with_columns(pl.col("doc") + rows.start), in_place=True)
    return Annotated(strings, *(part.rechunk() for part in parts))


def _strings(texts: Texts) -> list[str]:
    """A missing text counts as an empty one, which keeps the positions of the rest."""
    if isinstance(texts, str):
        texts = [texts]
    # Going through a table or a dict gives its column names or keys, which are strings too.
    if hasattr(texts, "columns") or isinstance(texts, dict):
        raise MedglossError(f"texts is a {type(texts).__name__}. Give a list of strings, or one column.")
    strings = ["" if text is None else text for text in texts]
    for position, text in enumerate(strings):
        if fault := _fault(text):
            raise MedglossError(f"texts[{position}] {fault}.")
    return strings


def _fault(text: object) -> str | None:
    if not isinstance(text, str):
        return f"has the type {type(text).__name__}. Give a string, or None for a missing text"
    if len(text) > MAX_DOCUMENT_CHARS:
        return f"is longer than the limit of {MAX_DOCUMENT_CHARS:,} characters. Split it"
    try:
        text.encode()
    except UnicodeEncodeError as error:
        return f"has a lone surrogate at character {error.start}. Decode its source with the right encoding"
    return None
