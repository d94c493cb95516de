"""Sentence boundaries, for prose and for notes laid out in lines."""

from functools import partial

import numpy as np
import polars as pl
from numpy.typing import NDArray

from medgloss.text.tokens import GAP, WORD, Tokens, tokenize

_NEVER_LAST = "al approx ca cf dr drs eq fig figs mr mrs prof ref refs sp spp st subsp var viz vol vs"
_CONNECTORS = "a an and as at by for from in no not of on or the to with without , - ( /"
_CLOSERS = list(")]\"'”’」』）")
# A line of capitals at least this long has been wrapped, and is no heading.
_WRAPPED_LINE = 60

NEW_LINE = GAP.str.contains(r"[\n\r\f\x{2028}\x{2029}]")
BLANK_LINE = GAP.str.contains(r"\n\s*\n|\r\s*\r|\f|\x{2029}")
_CAPITAL = WORD.str.contains(r"^\p{Lu}")
_CAPITALS = WORD.str.contains(r"^\p{Lu}{2,}$")


def split_sentences(texts: pl.Series) -> pl.DataFrame:
    """One row a sentence: `doc` (its text's row number), `start_char` and `end_char`."""
    tokens = tokenize(texts)
    return sentence_spans(tokens, opens_sentence(tokens))


def sentence_spans(tokens: Tokens, opens: NDArray[np.bool_]) -> pl.DataFrame:
    first = np.flatnonzero(opens)
    last = np.flatnonzero(np.roll(opens, -1))
    return pl.DataFrame(
        {"doc": tokens.doc[first], "start_char": tokens.start[first], "end_char": tokens.end[last]}
    )


def opens_sentence(tokens: Tokens) -> NDArray[np.bool_]:
    """Whether each token is the first of a sentence."""
    opens = tokens.opens_document()
    opens[_new_lines(tokens, opens)] = True
    opens[_after_stops(tokens)] = True
    return opens


def _after_stops(tokens: Tokens) -> NDArray[np.intp]:
    stops = np.flatnonzero(tokens.where(WORD.is_in(list(".!?。！？"))))
    near = partial(tokens.near, stops)
    after = np.ones_like(stops)
    for _ in range(2):
        after += near(after, WORD.is_in([*_CLOSERS, ","]) & (GAP == ""))
    capital = near(after, _CAPITAL)
    spaced = near(after, GAP != "")
    shortened = near(-1, WORD.str.to_lowercase().is_in(_NEVER_LAST.split()))
    dotted = near(-1, WORD.str.contains(r"^\p{Ll}$") & (GAP == "")) & near(-2, WORD == ".")
    # Before a small letter or a digit, only a whole word ends a sentence: not "E. coli" or "no. 4".
    whole_word = near(-1, (WORD.str.len_chars() > 3) | WORD.is_in(_CLOSERS))
    # Exports that turn line ends into commas leave "stable.,PLAN".
    follows = np.where(near(after - 1, WORD == ","), capital & ~spaced, spaced & (capital | whole_word))
    chinese = near(0, WORD.is_in(list("。！？"))) & near(after, WORD != "")
    return np.asarray((stops + after)[chinese | follows & ~shortened & ~dotted])


def _new_lines(tokens: Tokens, opens_document: NDArray[np.bool_]) -> NDArray[np.intp]:
    first = np.flatnonzero(tokens.where(NEW_LINE) | opens_document)
    near = partial(tokens.near, first)
    blank_line = near(0, BLANK_LINE)
    line_length = tokens.end[first - 1] - tokens.start[np.roll(first, 1)]
    wrapped = (
        (near(0, WORD.str.contains(r"^\p{Ll}")) & ~near(1, WORD == ":"))
        | near(-1, WORD.is_in(_CONNECTORS.split()))
        | ((line_length >= _WRAPPED_LINE) & near(-1, _CAPITALS) & near(0, _CAPITALS))
    )
    return first[blank_line | ~wrapped]
