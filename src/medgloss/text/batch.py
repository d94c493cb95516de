"""A batch of texts with what every later step reads from them, each worked out once."""

from functools import cached_property

import polars as pl

from medgloss.text.abbreviations import find_definitions, find_uses
from medgloss.text.language import language
from medgloss.text.sentences import opens_sentence, sentence_spans
from medgloss.text.tokens import tokenize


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
