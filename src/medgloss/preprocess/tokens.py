"""Clean texts into tokens: alphanumeric, lower-case, without stop words, lemmatised."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from medgloss import frames
from medgloss.preprocess.lexicon import word_cleaner
from medgloss.preprocess.options import PreprocessOptions
from medgloss.preprocess.words import Words, find_words
from medgloss.readers.batches import slices

# Stop words, except as the end of a name: hepatitis A, type I.
_NAME_LETTERS = frozenset("AI")


def clean_tokens(texts: pl.Series, options: PreprocessOptions) -> pl.DataFrame:
    """One row per kept token, in text order, with offsets into the untouched text.

    `doc` is the row number in `texts`, and `position` counts a text's kept tokens from 0.
    """
    texts = texts.cast(pl.String).fill_null("")
    # The working arrays take many bytes a character, so a long series goes in batches.
    return pl.concat(_clean(texts[run].to_list(), run.start, options) for run in slices(texts.to_frame()))


def _clean(strings: list[str], first_doc: int, options: PreprocessOptions) -> pl.DataFrame:
    doc_starts = np.cumsum([0, *(len(string) + 1 for string in strings)])
    text = "\n".join(strings)
    words = find_words(text)

    tokens = list(map(word_cleaner(options), words.distinct))
    kept = np.array([token is not None for token in tokens], np.bool_)[words.forms]
    letters = _NAME_LETTERS - {word.upper() for word in options.stop_words}
    is_letter = np.zeros(len(tokens), np.bool_)
    for form in map(words.distinct.index, letters.intersection(words.distinct)):
        tokens[form], is_letter[form] = words.distinct[form].lower(), True
    kept[_following_kept_word(is_letter[words.forms], words, kept, text)] = True

    rows = np.flatnonzero(kept)
    starts = words.starts[rows]
    first_rows = np.searchsorted(starts, doc_starts)
    counts = np.diff(first_rows)
    shifts = np.repeat(doc_starts[:-1], counts)
    return pl.DataFrame(
        {
            "doc": np.repeat(np.arange(first_doc, first_doc + len(strings), dtype=np.int32), counts),
            "position": (np.arange(len(rows)) - np.repeat(first_rows[:-1], counts)).astype(np.int32),
            "start_char": (starts - shifts).astype(np.int32),
            "end_char": (words.ends[rows] - shifts).astype(np.int32),
            "token": pl.Series(tokens, dtype=pl.String).gather(words.forms[rows]),
        },
        schema=frames.TOKENS,
    )


def _following_kept_word(
    wanted: NDArray[np.bool_], words: Words, kept: NDArray[np.bool_], text: str
) -> list[int]:
    """The wanted words that one space or hyphen parts from a kept word before them."""
    rows = np.flatnonzero(wanted[1:]) + 1
    rows = rows[kept[rows - 1] & (words.starts[rows] == words.ends[rows - 1] + 1)]
    return [row for row in rows.tolist() if text[words.starts[row] - 1] in " -"]
