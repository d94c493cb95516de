"""A batch of texts with what every later step reads from them, each worked out once."""

from collections.abc import Callable, Iterator
from functools import cached_property

import polars as pl

from medgloss.neural.batches import chunk_by_size
from medgloss.progress import progress
from medgloss.text.abbreviations import find_definitions, find_uses
from medgloss.text.language import language
from medgloss.text.sentences import opens_sentence, sentence_spans
from medgloss.text.tokens import tokenize

_BATCH_BYTES = 2_000_000


class TextBatch:
    """In the frames here, `doc` is a row number in `texts`."""

    def __init__(self, texts: pl.Series) -> None:
        self.texts = texts
        self.strings: list[str] = texts.to_list()
        self.tokens = tokenize(texts)
        self.opens = opens_sentence(self.tokens)
        self.sentences = sentence_spans(self.tokens, self.opens)

    @cached_property
    def definitions(self) -> pl.DataFrame:
        return find_definitions(self.strings, self.sentences)

    @cached_property
    def uses(self) -> pl.DataFrame:
        return find_uses(self.strings, self.tokens, self.definitions)

    @cached_property
    def languages(self) -> pl.Series:
        return self.texts.to_frame("text").select(language(pl.col("text"))).to_series()

    def in_language(self, frame: pl.DataFrame, language: str, *, invert: bool = False) -> pl.DataFrame:
        """The frame's rows from texts of that language, or from all others."""
        return frame.filter(((self.languages == language) ^ invert).gather(frame["doc"]))


def batches_of(texts: pl.Series) -> Iterator[tuple[int, TextBatch]]:
    """The texts in batches of bounded size, each with its first row number."""
    for rows in chunk_by_size(texts.str.len_bytes().to_numpy(), _BATCH_BYTES):
        yield rows.start, TextBatch(texts[rows])


def over_batches(
    texts: pl.Series, find: Callable[[TextBatch], pl.DataFrame], description: str
) -> pl.DataFrame:
    """The rows that `find` gives for each batch, with `doc` as a row number in all the texts."""
    found = []
    with progress(description, total=len(texts), unit="documents") as advance:
        for first, batch in batches_of(texts):
            found.append(find(batch).with_columns(pl.col("doc") + first))
            advance(len(batch.texts))
    return pl.concat(found)
