"""Finding a terminology's names in running text."""

from collections.abc import Collection
from functools import lru_cache

import numpy as np
import polars as pl

from medgloss.terminology.index import BEGINS_NAME, IS_NAME, NameIndex, slots
from medgloss.terminology.terms import Terms, hash_names
from medgloss.text.batch import TextBatch
from medgloss.text.function_words import FUNCTION_WORDS
from medgloss.text.spelling import is_acronym


def find_names(
    batch: TextBatch, terms: Terms, index: NameIndex, *, ignored: Collection[str], labelled: Collection[str]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Every span that is a name, overlapping ones too, and the candidates for each span's `query`.

    A name starts and ends at the edges of words, within one sentence. All places are tried at once, and
    each round adds a term to the runs that can still become a name. `labelled` are spellings that a labelled
    set has marked as terms.
    """
    tokens = batch.tokens
    inside = tokens.inside_word()
    # Whether each term can be added to a run, with one more for the end of the batch.
    joins = np.append(np.diff(np.cumsum(batch.opens, dtype=np.int32)[terms.token], prepend=0) == 0, False)
    first = last = np.flatnonzero(~inside[terms.token])
    key = terms.value[terms.entry[first]]
    firsts, lasts, keys = [first[:0]], [last[:0]], [key[:0]]
    while len(first):
        flags = index.filter[slots(key, len(index.filter))]
        named = np.flatnonzero(flags & IS_NAME)
        named = named[~inside[terms.token[last[named]] + 1]]
        firsts.append(first[named])
        lasts.append(last[named])
        keys.append(key[named])
        open_ended = (flags >= BEGINS_NAME) | terms.is_prefix[terms.entry[last]] & (len(keys) < 64)
        growing = np.flatnonzero(open_ended & joins[last + 1])
        first, last = first[growing], last[growing] + 1
        entry = terms.entry[last]
        key = key[growing] * terms.scale[entry] + terms.value[entry]

    first, last = np.concatenate(firsts), np.concatenate(lasts)
    spans = pl.DataFrame(
        {
            "doc": tokens.doc[terms.token[first]],
            "start_char": tokens.start[terms.token[first]],
            "end_char": tokens.end[terms.token[last]],
            "key": np.concatenate(keys),
            **terms.spellings(first, last + 1),
        }
    )
    spellings = (
        spans.select("key", "lower", "cased")
        .unique()
        .join(_hashed(frozenset(ignored)), on="key", how="anti")
        .sort("key", "cased")
    )
    candidates = index.candidates(spellings.with_columns(meant=_is_labelled(frozenset(labelled))))
    named_spellings = spellings.with_row_index("query").join(candidates, on="query", how="semi")
    spans = spans.join(named_spellings, on=spellings.columns, maintain_order="left")
    return spans.drop(spellings.columns), candidates


@lru_cache(maxsize=4)
def _hashed(names: frozenset[str]) -> pl.DataFrame:
    return hash_names(pl.Series(list(names), dtype=pl.String))[0]


@lru_cache(maxsize=4)
def _is_labelled(spellings: frozenset[str]) -> pl.Expr:
    """An acronym counts in its own case, and a word in any, unless it is too small to be told from noise."""
    name = pl.col("name")
    names = pl.DataFrame({"name": list(spellings)}, {"name": pl.String})
    names = names.filter(~name.str.to_lowercase().is_in(FUNCTION_WORDS))
    hashed = names.hstack(hash_names(names["name"])[0])
    acronyms, words = (
        hashed.filter(is_acronym(name)),
        hashed.filter(~is_acronym(name), name.str.len_chars() > 2),
    )
    return pl.col("cased").is_in(acronyms["cased"].implode()) | pl.col("key").is_in(words["key"].implode())
