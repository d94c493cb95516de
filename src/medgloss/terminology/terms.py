"""Hashes under which a name and its spellings in text meet."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from medgloss.text.spelling import fold_plain, plain
from medgloss.text.tokens import GAP, WORD, Tokens, tokenize

BASE = np.uint64(0x9E3779B97F4A7C15)

_HYPHEN = WORD.is_in(list("-‐‑‒–−")) & (GAP == "")
_AFTER_HYPHEN = WORD.str.contains(r"^[\p{L}\d(\[]") & GAP.str.contains(r"^$|^\r?\n")
_POSSESSIVE = WORD.str.contains(r"^['’′][sS]?$") & (GAP == "")
# These are written apart, hyphenated or closed up at will: "non small", "non-small", "nonsmall".
_PREFIX = (
    r"^(?:non|anti|pre|post|re|co|un|de|bi|di|tri|sub|hyper|intra|inter|extra|multi|poly|semi|peri|para"
    r"|supra|ultra|over|under|alpha|beta|[a-z]{3,}(?:o|yl|oxy))$"
)


@dataclass(frozen=True)
class Terms:
    """The tokens that count in a name: all but hyphens and possessives.

    A run of terms has the `key` of its folded words joined by spaces, a polynomial that grows by
    `key * scale + value`. A prefix is followed by no space. The sums of `lower` and of `cased` over a run
    tell apart the spellings that share a key. All but `token` and `entry` have a row per vocabulary entry.
    """

    token: NDArray[np.intp]
    entry: NDArray[np.int32]
    value: NDArray[np.uint64]
    scale: NDArray[np.uint64]
    is_prefix: NDArray[np.bool_]
    lower: NDArray[np.uint32]
    cased: NDArray[np.uint32]

    def spellings(self, first: NDArray[np.intp], stop: NDArray[np.intp]) -> dict[str, NDArray[np.uint32]]:
        """`lower` and `cased` for each run of terms."""
        sums = {}
        for name, hashes in (("lower", self.lower), ("cased", self.cased)):
            reached = np.zeros(len(self.entry) + 1, dtype=np.uint32)
            np.cumsum(hashes[self.entry], out=reached[1:])
            sums[name] = reached[stop] - reached[first]
        return sums


def find_terms(tokens: Tokens) -> Terms:
    skipped = tokens.where(_POSSESSIVE).copy()
    hyphens = np.flatnonzero(tokens.where(_HYPHEN))
    skipped[hyphens] = tokens.near(hyphens, 1, _AFTER_HYPHEN)
    token = np.flatnonzero(~skipped | tokens.opens_document())
    folded = pl.col("folded")
    words = (
        tokens.vocabulary.select(cased=plain(WORD))
        .with_columns(folded=fold_plain(pl.col("cased")))
        .with_columns(is_prefix=folded.str.contains(_PREFIX), lower=pl.col("cased").str.to_lowercase())
        .with_columns(folded=pl.when("is_prefix").then(folded).otherwise(folded + " "))
    )
    value, scale = _polynomial(words["folded"])
    lower, cased = (_scrambled(words[name]) for name in ("lower", "cased"))
    return Terms(token, tokens.entry[token], value, scale, words["is_prefix"].to_numpy(), lower, cased)


def hash_names(names: pl.Series) -> tuple[pl.DataFrame, NDArray[np.uint64]]:
    """Each name's `key`, `lower` and `cased`, and the keys of all their proper beginnings."""
    tokens = tokenize(names)
    terms = find_terms(tokens)
    bounds = np.searchsorted(tokens.doc[terms.token], np.arange(len(names) + 1))
    keys = np.zeros(len(names), dtype=np.uint64)
    beginnings = [keys[:0]]
    growing = np.flatnonzero(np.diff(bounds))
    at = bounds[growing]
    while len(growing):
        entry = terms.entry[at]
        keys[growing] = keys[growing] * terms.scale[entry] + terms.value[entry]
        more = at + 1 < bounds[growing + 1]
        growing, at = growing[more], at[more] + 1
        beginnings.append(keys[growing])
    return pl.DataFrame({"key": keys, **terms.spellings(bounds[:-1], bounds[1:])}), np.concatenate(beginnings)


def _polynomial(words: pl.Series) -> tuple[NDArray[np.uint64], NDArray[np.uint64]]:
    """Each word's bytes as the digits of a number, and BASE to the power of their count."""
    lengths = words.str.len_bytes().cast(pl.Int64).to_numpy()
    digits = np.frombuffer(words.str.join().cast(pl.Binary).item(), dtype=np.uint8)
    ends = np.cumsum(lengths)
    powers = BASE ** np.arange(lengths.max(initial=0) + 1, dtype=np.uint64)
    reached = np.zeros(len(digits) + 1, dtype=np.uint64)
    np.cumsum(digits * powers[np.repeat(ends - 1, lengths) - np.arange(len(digits))], out=reached[1:])
    return reached[ends] - reached[ends - lengths], powers[lengths]


def _scrambled(words: pl.Series) -> NDArray[np.uint32]:
    """Hashes that are not linear in the letters, so that their sums differ where the words do."""
    value = _polynomial(words)[0] * BASE
    return ((value ^ (value >> 32)) * BASE >> 32).astype(np.uint32)
