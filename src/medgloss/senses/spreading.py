"""A `lexical` model from examples of which few have a known sense.

The known senses and the terminology's evidence spread to a term's other uses, through the likeness of their
contexts. A use is judged only by the others, so that no guess confirms itself.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import softmax

from medgloss.neural.batches import chunk_by_size
from medgloss.neural.ragged import Array
from medgloss.progress import progress
from medgloss.senses import stored
from medgloss.senses.bags import Lexicon, passage_bags, stems, unit
from medgloss.senses.cases import gather_cases, term_keys
from medgloss.senses.choice import RULED_OUT
from medgloss.senses.clues import lexical_clues
from medgloss.senses.concepts import Glossary
from medgloss.senses.evidence import Evidence, open_priors
from medgloss.senses.instances import Examples
from medgloss.senses.options import SenseOptions
from medgloss.senses.ridge import Ridge, fit_term, left_out_weights
from medgloss.senses.spellings import Spellings
from medgloss.senses.words import Words

# What the terminology's own evidence and a term's classifier are worth, with no labels to weigh them.
_WEIGHTS = {
    "name_words": 4.0,
    "name_words_near": 1.0,
    "background_words": 3.0,
    "topics": 5.0,
    "window_topics": 6.0,
    "name_found": 0.7,
    "name_count": 0.3,
    "name_beside": 0.5,
}
_RIDGE_WEIGHT, _PENALTY, _ROUNDS = 8.0, 2.0, 8
# This share of a sense's mean evidence is taken off, or the sense with the fuller description takes all.
_LEVELLING = 0.5
# Spreading makes a model surer than it is right.
_SHARPNESS = 0.4
# A term's classifier takes time cubic in its examples.
_MOST_EXAMPLES_OF_TERM = 1500
_EXAMPLES_AT_ONCE = 5000
# The lexicon reads so many of the texts.
_MOST_TEXTS = 30_000


def spread_senses(
    examples: Examples, spellings: Spellings, glossary: Glossary, out: Path, *, seed: int
) -> int:
    """Write a model that knows these `spellings` too, and give its number of terms. There may be no examples.

    The instances have a `text` and an `origin`. One whose origin is `synonym` is made up, and so says nothing
    of how common a sense is.
    """
    rows = _with_rivals(examples)
    words = Words.of(examples.texts.head(_MOST_TEXTS))
    lexicon = Lexicon.learn(
        passage_bags(words, stems(words), min(len(examples.texts), _MOST_TEXTS))[0], seed=seed
    )
    terms = rows.group_by("term", maintain_order=True).agg(pl.first("candidates"))
    parts, centroids = (
        [Ridge.empty(2 * lexicon.topics.shape[1])],
        [np.zeros((0, 2 * lexicon.topics.shape[1]))],
    )
    with progress("Learning senses", total=len(terms), unit="terms") as advance:
        for part, centres in _fit_terms(examples.texts, rows, lexicon, glossary):
            parts.append(part)
            centroids.append(centres)
            advance(1)
    weights = np.array(list(_WEIGHTS.values()))
    evidence = Evidence(
        Ridge.stacked(parts),
        np.vstack(centroids).astype(np.float32),
        open_priors(weights, n_vectors=2),
        np.append(weights, _RIDGE_WEIGHT),
    )
    senses = terms.select("term", concept_id="candidates").explode("concept_id")
    stored.save_lexical(out, senses, spellings.table, lexicon, evidence)
    stored.write_settings(out, SenseOptions(method="lexical", seed=seed), sharpness=_SHARPNESS)
    return len(terms)


def _with_rivals(examples: Examples) -> pl.DataFrame:
    """The instances by term, each with its `own` candidates, and with all the term's as `candidates`."""
    own = pl.col("own")
    rows = (
        examples.instances.rename({"candidates": "own"})
        .with_columns(term_keys(examples.instances["text"]), gold=examples.gold.cast(pl.String))
        .filter(own.list.len() > 1, pl.col("gold").is_in(own).fill_null(True))
        .unique(["doc", "term"], keep="first", maintain_order=True)
        .sort("term", pl.col("origin") != "label", maintain_order=True)
        .filter(pl.int_range(pl.len()).over("term") < _MOST_EXAMPLES_OF_TERM)
    )
    rivals = rows.explode("own").group_by("term").agg(candidates=own.unique().sort())
    return rows.join(rivals, on="term", maintain_order="left")


def _fit_terms(
    texts: pl.Series, rows: pl.DataFrame, lexicon: Lexicon, glossary: Glossary
) -> Iterator[tuple[Ridge, Array]]:
    """Each term's classifier, and its senses' mean contexts. A few terms are in memory at a time."""
    terms = rows.partition_by("term")
    for run in chunk_by_size(np.array([len(each) for each in terms], np.int64), _EXAMPLES_AT_ONCE):
        cases, of_row = gather_cases(texts, pl.concat(terms[run]), glossary)
        clues = lexical_clues(cases, lexicon)
        evidence = np.sum([weight * clues.matches[name] for name, weight in _WEIGHTS.items()], axis=0)
        dense, bounds = clues.dense(), np.cumsum([len(each) for each in terms[run]])
        for term, own in zip(terms[run], np.split(of_row, bounds[:-1]), strict=True):
            words, pairs = clues.words[own], cases.candidates.places(own).reshape(len(own), -1)
            chances, levels = _settle(term, evidence[pairs], left_out_weights(words, dense[own], _PENALTY))
            ridge = fit_term(words, dense[own], chances - 1 / chances.shape[1], _PENALTY)[0]
            yield (
                replace(ridge, intercepts=ridge.intercepts - levels / _RIDGE_WEIGHT),
                np.hstack([unit(chances.T @ vectors[own]) for vectors in clues.vectors.values()]),
            )


def _settle(term: pl.DataFrame, evidence: Array, others: Array) -> tuple[Array, Array]:
    """Each example's chances, and what is taken off each sense's logit."""
    senses = term["candidates"][0]
    known = np.column_stack([term["gold"].eq_missing(each) for each in senses])
    ruled_out = RULED_OUT * ~np.column_stack([term["own"].list.contains(each) for each in senses])
    is_use = (term["origin"] != "synonym").to_numpy()
    logits = evidence
    for _ in range(_ROUNDS):
        levels = _LEVELLING * logits[is_use].sum(axis=0) / max(is_use.sum(), 1)
        chances = np.where(
            known.any(axis=1, keepdims=True), known, softmax(logits - levels + ruled_out, axis=1)
        )
        logits = evidence + _RIDGE_WEIGHT * others @ (chances - 1 / len(senses))
    return chances, levels
