"""The generator's tokens: characters, the words of a lexicon, and markers for categories."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, Self

import numpy as np
import polars as pl

from medgloss.errors import MedglossError
from medgloss.linking.generative.catalogue import spelling
from medgloss.linking.generative.options import MOST_WORDS
from medgloss.neural.ragged import Ragged
from medgloss.preprocess.words import find_words
from medgloss.readers.sources import find_sources

Unit = Literal["character", "word"]

# The units that are read, and those that are written. The first granularity gives the categories.
GRANULARITIES: tuple[tuple[Unit, Unit], ...] = (
    ("character", "character"),
    ("word", "word"),
    ("character", "word"),
)

PAD, END, UNKNOWN, FIRST_GRANULARITY = range(4)
_N_SPECIAL = FIRST_GRANULARITY + len(GRANULARITIES)
# Each special token and category is a character of private use, so a sequence of tokens is a plain string.
_FIRST_MARKER = 0xF0000
_MARKED = re.compile("([\U000f0000-\U000ffffd])([^\U000f0000-\U000ffffd]*)")
_FILE = "vocabulary.json"


def read_lexicon(path: str) -> list[str]:
    with TemporaryDirectory() as scratch:
        sources = find_sources(Path(path).expanduser(), Path(scratch))
        lines = [line for source in sources for line in source.text().splitlines()]
    words = pl.select(spelling(pl.lit(pl.Series(lines, dtype=pl.String)))).to_series()
    if len(words := words.filter(words.str.len_chars() > 1).unique()) > MOST_WORDS:
        raise MedglossError(f"The lexicon {path} has {len(words):,} words. Keep up to {MOST_WORDS:,}.")
    return words.to_list()


def common_words(names: pl.Series, n_words: int) -> list[str]:
    """The words that save most tokens in the names: in a classification, its body parts and procedures."""
    words = find_words(names.str.join("\n").item())
    counts = zip(words.distinct, np.bincount(words.forms).tolist(), strict=True)
    saved = Counter({word: count * (len(word) - 1) for word, count in sorted(counts) if count > 1})
    return [word for word, _ in (+saved).most_common(n_words)]


@dataclass(frozen=True)
class Vocabulary:
    """Source and target share it, as do the granularities."""

    categories: list[str]
    characters: list[str]
    words: list[str]

    @classmethod
    def of(cls, categories: Iterable[str], texts: Iterable[str], words: Iterable[str]) -> Self:
        longest_first = sorted(set(words), key=lambda word: (-len(word), word))
        return cls(sorted(set(categories)), sorted(set("".join(texts))), longest_first)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(**json.loads((folder / _FILE).read_bytes()))

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_text(json.dumps(asdict(self)))

    @cached_property
    def tokens(self) -> list[str]:
        markers = [chr(_FIRST_MARKER + number) for number in range(_N_SPECIAL + len(self.categories))]
        return [*markers, *self.characters, *self.words]

    def marker(self, category: pl.Expr) -> pl.Expr:
        return category.replace_strict(self.categories, self.tokens[_N_SPECIAL:][: len(self.categories)])

    def sources(self, strings: pl.Series, granularity: int) -> Ragged:
        """The strings' ids, after the token that asks for this granularity."""
        asked = self.tokens[FIRST_GRANULARITY + granularity]
        return self._encode(asked + strings, GRANULARITIES[granularity][0])

    def targets(self, marked: pl.Series, granularity: int) -> Ragged:
        """The ids of texts in which each term follows its category's marker."""
        return self._encode(marked, GRANULARITIES[granularity][1])

    def known_shares(self, strings: pl.Series) -> list[float]:
        known = set(self.characters)
        return [sum(map(known.__contains__, string)) / max(len(string), 1) for string in strings]

    def terms(self, ids: Iterable[int]) -> list[tuple[str, str]]:
        """The category and the pseudo term of each concept that these ids write."""
        text = "".join(self.tokens[each] for each in ids if each >= _N_SPECIAL)
        return [
            (self.categories[ord(marker) - _FIRST_MARKER - _N_SPECIAL], term)
            for marker, term in _MARKED.findall(text)
        ]

    def _encode(self, texts: pl.Series, unit: Unit) -> Ragged:
        """The segmenter takes the lexicon's longest word at each place, else one character."""
        words = pl.Series(self.words if unit == "word" else [], dtype=pl.String).str.escape_regex()
        pieces = (texts + self.tokens[END]).str.extract_all("|".join([*words, "."]))
        ids = pieces.explode().replace_strict(self.tokens, range(len(self.tokens)), default=UNKNOWN)
        return Ragged(ids.cast(pl.Int64).to_numpy(), pieces.list.len().cast(pl.Int64).to_numpy())
