"""Sentence boundaries, for prose and for notes laid out in lines."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from medgloss.text.tokens import GAP, WORD, Tokens, tokenize

_NEVER_LAST = "al approx ca cf dr drs eq fig figs mr mrs prof ref refs sp spp st subsp var viz vol vs"
_CONNECTORS = "a an and as at by for from in no not of on or the to with without , - ( /"
_CLOSERS = list(")]\"'”’」』）")
# A line of capitals at least this long has been wrapped, and is no heading.
_WRAPPED_LINE = 60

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
    for places in (_after_stops(tokens), _new_lines(tokens, opens)):
        opens[places[places < len(tokens)]] = True
    return opens


def _after_stops(tokens: Tokens) -> NDArray[np.intp]:
    stop = np.flatnonzero(tokens.where(WORD.is_in(list(".!?。！？"))))
    after = stop + 1
    for _ in range(2):
        after += tokens.where(WORD.is_in([*_CLOSERS, ","]) & (GAP == ""), after)
    capital = tokens.where(_CAPITAL, after)
    spaced = tokens.where(GAP != "", after)
    # Exports that turn line ends into commas leave "stable.,PLAN".
    comma = tokens.where(WORD == ",", after - 1)
    shortened = tokens.where(WORD.str.to_lowercase().is_in(_NEVER_LAST.split()), stop - 1)
    dotted = tokens.where(WORD.str.contains(r"^\p{Ll}$") & (GAP == ""), stop - 1) & tokens.where(
        WORD == ".", stop - 2
    )
    # Before a small letter or a digit, only a whole word ends a sentence: not "E. coli" or "no. 4".
    whole_word = tokens.where(WORD.str.len_chars() > 3, stop - 1) | tokens.where(
        WORD.is_in(_CLOSERS), stop - 1
    )
    latin = ~shortened & ~dotted & np.where(comma, capital & ~spaced, spaced & (capital | whole_word))
    return after[latin | tokens.where(WORD.is_in(list("。！？")), stop)]


def _new_lines(tokens: Tokens, opens_document: NDArray[np.bool_]) -> NDArray[np.intp]:
    first = np.flatnonzero(tokens.where(GAP.str.contains(r"[\n\r\f\x{2028}\x{2029}]")) | opens_document)
    blank_line = tokens.where(GAP.str.contains(r"\n\s*\n|\r\s*\r|\f|\x{2029}"), first)
    line_length = tokens.end[first - 1] - tokens.start[np.roll(first, 1)]
    wrapped = (
        tokens.where(WORD.str.contains(r"^\p{Ll}"), first) & ~tokens.where(WORD == ":", first + 1)
        | tokens.where(WORD.is_in(_CONNECTORS.split()), first - 1)
        | (line_length >= _WRAPPED_LINE)
        & tokens.where(_CAPITALS, first - 1)
        & tokens.where(_CAPITALS, first)
    )
    return first[blank_line | ~wrapped]
