"""Texts as arrays of folded words, and phrases found in them."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from medgloss.neural.ragged import Array
from medgloss.text.function_words import FUNCTION_WORDS
from medgloss.text.spelling import fold, plain
from medgloss.text.tokens import WORD, Tokens, tokenize


@dataclass(frozen=True)
class Words:
    """Tokens with what each entry of their vocabulary is.

    `kinds` has `folded`, its hash `loose`, the hash `exact` of the word with its letter case, `is_word`
    (no punctuation mark) and `is_content` (a word that is neither a number nor a function word).
    """

    tokens: Tokens
    kinds: pl.DataFrame

    @classmethod
    def of(cls, texts: pl.Series) -> "Words":
        tokens = tokenize(texts)
        folded = pl.col("folded")
        kinds = tokens.vocabulary.with_columns(folded=fold(WORD)).select(
            folded,
            loose=folded.hash(),
            exact=plain(WORD).hash(seed=1),
            is_word=WORD.str.contains(r"^[\p{L}\d]"),
            is_content=WORD.str.contains(r"^\p{L}") & ~WORD.str.to_lowercase().is_in(sorted(FUNCTION_WORDS)),
        )
        return cls(tokens, kinds)

    def each(self, column: str) -> Array:
        """A column of `kinds`, for each token."""
        values: Array = self.kinds[column].to_numpy()
        return values[self.tokens.entry]

    def at(self, docs: Array, offsets: Array) -> Array:
        """The first token that ends after each offset."""
        keys = self.tokens.doc.astype(np.int64) << 32 | self.tokens.end
        places: Array = np.searchsorted(keys, docs.astype(np.int64) << 32 | offsets, side="right")
        return places

    def as_phrases(self, n_texts: int, *, key: str, among: str) -> pl.DataFrame:
        """Each text as a phrase: the `key` and `n_words` of its tokens of the kind `among`, in any order."""
        kept = self.each(among)
        keys = np.zeros(n_texts, np.uint64)
        np.add.at(keys, self.tokens.doc[kept], self.each(key)[kept])
        return pl.DataFrame({"key": keys, "n_words": np.bincount(self.tokens.doc[kept], minlength=n_texts)})

    def find(self, phrases: pl.DataFrame, *, key: str, among: str) -> pl.DataFrame:
        """Each run of tokens that is one of the phrases: its `key`, `doc`, `first` and `last` token."""
        places = np.flatnonzero(self.each(among))
        # A phrase's key is the sum of its words' hashes, so every run's key is one subtraction away.
        sums = np.append(np.uint64(0), np.cumsum(self.each(key)[places]))
        found = [pl.DataFrame(schema={"key": pl.UInt64, "first": pl.Int64, "last": pl.Int64})]
        for (n,), group in phrases.filter(pl.col("n_words") > 0).group_by("n_words"):
            keys = pl.Series(sums[n:] - sums[:-n])
            hits = np.flatnonzero(keys.is_in(group["key"].implode()).to_numpy())
            found.append(
                pl.DataFrame({"key": keys.gather(hits), "first": places[hits], "last": places[hits + n - 1]})
            )
        runs = pl.concat(found)
        first, last = (self.tokens.doc[runs[end].to_numpy()] for end in ("first", "last"))
        return runs.with_columns(doc=pl.Series(first)).filter(first == last)

    def spans(self, runs: pl.DataFrame) -> pl.DataFrame:
        """The runs that neither start nor end inside a word, with their `start_char` and `end_char`."""
        first, last = runs["first"].to_numpy(), runs["last"].to_numpy()
        inside = self.tokens.inside_word()
        placed = runs.with_columns(start_char=self.tokens.start[first], end_char=self.tokens.end[last])
        return placed.filter(~inside[first] & ~inside[last + 1])
