"""Instances grouped into cases: a term in a text, with its candidates. One sense holds through a case."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from medgloss.neural.ragged import Array, Ragged, firsts_of
from medgloss.senses.concepts import Glossary
from medgloss.senses.instances import INSTANCES
from medgloss.senses.words import Words
from medgloss.text.spelling import is_acronym
from medgloss.text.tokens import with_text

# More occurrences add little evidence, and this bounds the work on a long document.
MAX_OCCURRENCES = 8


@dataclass(frozen=True)
class Cases:
    """Cases, and all that a method may know about them.

    `table` has each case's `doc`, `term` (the spelling that the term's forms share) and `loose` (the term as
    a phrase). `occurrences` has `case`, the `first` and `last` token, `start_char` and `end_char`, in order,
    and at least one row a case. `candidates` holds rows of `concepts`, in the order of their ids. A *pair* is
    a case with one of its candidates.
    """

    texts: pl.Series
    words: Words
    table: pl.DataFrame
    occurrences: pl.DataFrame
    concepts: pl.DataFrame
    candidates: Ragged

    def __len__(self) -> int:
        return self.table.height

    @cached_property
    def pair_cases(self) -> Array:
        return np.repeat(np.arange(len(self)), self.candidates.lengths)

    @cached_property
    def pairs(self) -> pl.DataFrame:
        """Each pair's `case`, `doc`, `term`, `concept` (a row of `concepts`) and `concept_id`."""
        return self.table[self.pair_cases].with_columns(
            case=pl.Series(self.pair_cases),
            concept=pl.Series(self.candidates.values),
            concept_id=self.concepts["concept_id"].gather(self.candidates.values),
        )

    @cached_property
    def spans(self) -> pl.DataFrame:
        """Each occurrence's `case`, `doc`, `start_char` and `end_char`."""
        docs = self.table["doc"].gather(self.occurrences["case"])
        return self.occurrences.select("case", docs, "start_char", "end_char")

    @cached_property
    def first_occurrences(self) -> pl.DataFrame:
        return self.spans.filter(pl.col("case").is_first_distinct())

    def keep(self, pairs: Array) -> "Cases":
        """Only the pairs of this mask, and the cases that still have one."""
        lengths = np.bincount(self.pair_cases[pairs], minlength=len(self))
        kept, case = lengths > 0, self.occurrences["case"].to_numpy()
        return replace(
            self,
            table=self.table.filter(kept),
            occurrences=self.occurrences.with_columns(case=firsts_of(kept)[case]).filter(kept[case]),
            candidates=Ragged(self.candidates.values[pairs], lengths[kept]),
        )


def term_keys(forms: pl.Series) -> pl.Series:
    """The spelling that each term shares with its other forms: "HHV-8" and "hhv 8" are one term."""
    words = Words.of(forms)
    parts = words.kinds[words.tokens.entry].with_columns(row=pl.Series(words.tokens.doc)).filter("is_word")
    keys = parts.group_by("row").agg(pl.col("folded").str.join(" "))
    return forms.alias("term").clone().scatter(keys["row"], keys["folded"])


def gather_cases(texts: pl.Series, instances: pl.DataFrame, glossary: Glossary) -> tuple[Cases, Array]:
    """The cases of instances that have candidates, and each instance's case.

    A term's occurrences are looked up in the text, so a case is the same whichever of them were passed.
    """
    docs, renumbered = np.unique(instances["doc"].to_numpy(), return_inverse=True)
    texts = texts.gather(docs)
    spans = with_text(
        instances.select(
            pl.Series("doc", renumbered),
            "start_char",
            "end_char",
            pl.col("candidates").list.unique().list.sort(),
        ).cast(INSTANCES),
        texts.to_list(),
    )
    spans = spans.join(_forms(spans["text"].unique()), on="text", maintain_order="left")
    identity = ["doc", "key", "term", "candidates"]
    table = spans.unique(identity, keep="first", maintain_order=True).with_row_index("case")
    spans = spans.join(table.select("case", *identity), on=identity, maintain_order="left")

    words = Words.of(texts)
    ids = table["candidates"].explode()
    concepts = glossary.describe(ids.unique().sort())
    candidates = Ragged(
        concepts["concept_id"].search_sorted(ids).to_numpy().astype(np.int64),
        table["candidates"].list.len().to_numpy().astype(np.int64),
    )
    occurrences = _occurrences(words, table, spans)
    cases = Cases(texts, words, table.select("doc", "term", "loose"), occurrences, concepts, candidates)
    return cases, spans["case"].to_numpy().astype(np.int64)


def _forms(forms: pl.Series) -> pl.DataFrame:
    """Each form's term, and the phrase that finds it. Case counts in an acronym: "ALL" is not "all"."""
    words = Words.of(forms)
    exact, loose = (words.as_phrases(len(forms), key=key, among="is_word") for key in ("exact", "loose"))
    cased = is_acronym(pl.col("text"))
    return forms.to_frame("text").with_columns(
        loose["n_words"],
        loose["key"].alias("loose"),
        term_keys(forms),
        cased=cased,
        key=pl.when(cased).then(exact["key"]).otherwise(loose["key"]),
    )


def _occurrences(words: Words, table: pl.DataFrame, spans: pl.DataFrame) -> pl.DataFrame:
    runs = pl.concat(
        words.find(table.filter(cased=key == "exact"), key=key, among="is_word") for key in ("exact", "loose")
    )
    found = table.select("case", "doc", "key").join(words.spans(runs), on=["doc", "key"])
    found = found.select("case", "first", "last", "start_char", "end_char")
    # A term that never stands as a word of its own, like the "Ca" of "Ca2+", is where the caller says.
    rest = spans.join(found, on="case", how="anti")
    docs = rest["doc"].to_numpy()
    given = rest.select(
        "case",
        first=pl.Series(words.at(docs, rest["start_char"].to_numpy())),
        last=pl.Series(words.at(docs, rest["end_char"].to_numpy() - 1)),
        start_char="start_char",
        end_char="end_char",
    )
    return (
        pl.concat([found, given.unique()])
        .cast({"case": pl.Int64})
        .sort("case", "start_char")
        .filter(pl.int_range(pl.len()).over("case") < MAX_OCCURRENCES)
    )
