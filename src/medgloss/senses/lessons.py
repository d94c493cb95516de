"""Labelled instances made ready for training."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from medgloss.neural.ragged import Array
from medgloss.senses.cases import Cases, gather_cases, term_keys
from medgloss.senses.concepts import Glossary
from medgloss.senses.instances import Examples
from medgloss.text.tokens import with_text

# A term's classifier takes time cubic in its examples, and gains little from more.
MOST_EXAMPLES_OF_TERM = 3000

UNSEEN = -1


def usable(examples: Examples) -> tuple[Examples, dict[str, int]]:
    """The instances that teach something, and the number of the others for each reason."""
    spans = examples.instances.select("doc", "start_char", "end_char", "candidates")
    rows = spans.with_columns(
        term_keys(with_text(spans, examples.texts.to_list())["text"]),
        gold=examples.gold.cast(pl.String),
        wording=examples.texts.hash().gather(spans["doc"]),
    )
    sense = ("term", "gold")
    # Every sense loses the same share, and keeps its first example.
    turn = (pl.int_range(pl.len()) / pl.len()).over(sense)
    faults = {
        "n_without_gold": pl.col("gold").is_null(),
        "n_gold_missing": ~pl.col("candidates").list.contains(pl.col("gold")).fill_null(False),
        "n_unambiguous": pl.col("candidates").list.n_unique() < 2,
        "n_repeated": ~pl.struct("wording", *sense).is_first_distinct(),
        "n_over_limit": turn.rank("ordinal").over("term") > MOST_EXAMPLES_OF_TERM,
    }
    counts = {}
    for name, fault in faults.items():
        kept = rows.filter(~fault)
        counts[name], rows = rows.height - kept.height, kept
    return Examples(examples.texts, rows.select(spans.columns), rows["gold"]), counts


def sense_rows(senses: pl.DataFrame, cases: Cases) -> Array:
    """Each pair's row among the trained `senses`, or UNSEEN."""
    rows = cases.pairs.join(
        senses.with_row_index("row"), on=["term", "concept_id"], how="left", maintain_order="left"
    )
    return rows["row"].cast(pl.Int64).fill_null(UNSEEN).to_numpy()


@dataclass(frozen=True)
class Lessons:
    """Examples in one or more views: `views[v, e]` is a case, and `answers[e]` one of its candidates."""

    cases: Cases
    views: Array
    answers: Array

    @classmethod
    def of(cls, views: list[Examples], glossary: Glossary) -> "Lessons":
        """The views hold the same usable instances, and the last one's texts begin with the others'."""
        instances = pl.concat([view.instances for view in views])
        cases, of_instance = gather_cases(views[-1].texts, instances, glossary)
        place = pl.col("candidates").list.unique()
        ranked = (
            views[0]
            .instances.select(place, gold=views[0].gold)
            .with_row_index("example")
            .explode("candidates")
        )
        answers = ranked.group_by("example", maintain_order=True).agg(
            (pl.col("candidates") < pl.col("gold")).sum()
        )
        return cls(
            cases, of_instance.reshape(len(views), -1), answers["candidates"].to_numpy().astype(np.int64)
        )

    @cached_property
    def gold_pairs(self) -> Array:
        pairs: Array = self.cases.candidates.firsts[self.views[0]] + self.answers
        return pairs

    @cached_property
    def senses(self) -> pl.DataFrame:
        """Each `term` and `concept_id` that has an example, sorted."""
        return self.cases.pairs[self.gold_pairs].select("term", "concept_id").unique().sort(pl.all())

    def choices(self) -> tuple[Array, Array, Array]:
        """For each candidate of each example in each view: its pair, its group, and whether it is the answer.

        Group `g` is a view of example `g % len(answers)`.
        """
        cases, candidates = self.views.ravel(), self.cases.candidates
        pairs, groups = candidates.places(cases), np.repeat(np.arange(len(cases)), candidates.lengths[cases])
        answers = candidates.firsts[cases] + np.tile(self.answers, len(self.views))
        return pairs, groups, pairs == answers[groups]
