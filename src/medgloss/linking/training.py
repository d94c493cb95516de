"""Training the cascade.

The reranker must learn how far to trust wordings and embeddings on strings that they have not seen. So the
labels are cut into folds, and each fold's candidates come from a cascade that learnt from the others.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy.sparse import vstack
from scipy.special import expit

from medgloss.linking import reranker, sets
from medgloss.linking.candidates import Candidates
from medgloss.linking.cascade import Cascade
from medgloss.linking.choice import Choices
from medgloss.linking.edits import edit_features, fit_edits
from medgloss.linking.lessons import Lessons
from medgloss.linking.links import as_queries
from medgloss.linking.model import CascadeModel
from medgloss.linking.network import Network
from medgloss.linking.substitutions import learn_substitutions
from medgloss.linking.wordings import count_wordings, in_terminology, keys
from medgloss.neural.ragged import Array
from medgloss.progress import progress
from medgloss.terminology.terminology import Terminology

_FOLDS, _RUNS = 5, 50
_MOST_QUERIES_IN_FOLD = 1_500
# With fewer examples than these, the built-in odds and the rule for parts do better than what is learnt.
_LEAST_TO_RERANK, _LEAST_TO_JOIN = 100, 30


@dataclass(frozen=True)
class _Fold:
    """The wordings that a cascade has not learnt, with their candidates."""

    cascade: Cascade
    queries: pl.DataFrame
    found: Candidates


@dataclass(frozen=True)
class Course:
    """What a cascade can learn from a terminology and labels. `start` has learnt the synonyms alone."""

    terminology: Terminology
    lessons: Lessons
    start: CascadeModel
    rng: np.random.Generator

    @classmethod
    def of(cls, gold: pl.DataFrame, terminology: Terminology, *, seed: int) -> "Course":
        """`gold` is from `examples.with_gold`, and may be empty. The methods take any part of it."""
        rng = np.random.default_rng(seed)
        lessons = Lessons.of(terminology.ngrams, in_terminology(_wordings(gold), terminology), rng)
        substitutions = learn_substitutions(lessons.names)
        return cls(
            terminology,
            lessons,
            CascadeModel(substitutions=substitutions, embeddings=lessons.from_synonyms(rng)),
            rng,
        )

    def train(self, gold: pl.DataFrame) -> CascadeModel:
        model = self.taught(self.start, gold)
        # Runs of rows keep the spans of one document together.
        fold = (pl.int_range(pl.len()) * _RUNS // pl.len() % _FOLDS).alias("fold")
        gold = gold.with_columns(keys(gold["wording"]), fold).with_columns(pl.first("fold").over("key"))
        if gold["key"].n_unique() < _LEAST_TO_RERANK:
            return model
        with progress("Training the linker", total=_FOLDS + 1, unit="steps") as advance:
            folds = []
            for number in gold["fold"].unique().sort():
                folds.append(self._fold(gold.filter(fold=number), gold.remove(fold=number)))
                advance(1)
            return _with_ranking(model, folds, self.rng)

    def taught(self, model: CascadeModel, gold: pl.DataFrame) -> CascadeModel:
        """The model with the wordings of these labels, and with embeddings that have learnt them."""
        wordings = _wordings(gold)
        embeddings = self.lessons.from_wordings(self.start.embeddings, wordings["key"], self.rng)
        return replace(model, wordings=wordings, embeddings=embeddings)

    def _fold(self, own: pl.DataFrame, others: pl.DataFrame) -> _Fold:
        model = self.taught(self.start, others)
        cascade = model.cascade(self.terminology, self.lessons.index(model.embeddings))
        own = own.unique("key", keep="first", maintain_order=True)
        own = own[np.sort(self.rng.permutation(len(own))[:_MOST_QUERIES_IN_FOLD])]
        queries = as_queries(own["wording"]).hstack([own["concept_ids"]]).with_row_index("query")
        unknown = cascade.known(queries)[1]["query"]
        queries = queries.with_columns(known=~pl.col("query").is_in(unknown.implode()))
        return _Fold(cascade, queries, cascade.candidates(queries))


def reliability(cascade: Cascade, gold: pl.DataFrame) -> dict[str, float]:
    """By method, what the scores of known names must be multiplied by to match how often they are right."""
    strings = gold["wording"].unique(maintain_order=True)
    known = cascade.known(as_queries(strings).with_row_index("query"))[0].filter("chosen")
    known = cascade.index.describe(known, "concept_id").with_columns(strings.gather(known["query"]))
    right = pl.col("concept_id").is_in(pl.col("concept_ids"))
    # Ten right answers in advance keep a rare method near its built-in score.
    ratios = (
        known.join(gold, on="wording").group_by("method").agg((right.sum() + 10) / (pl.sum("score") + 10))
    )
    return {method: round(ratio, 3) for method, ratio in ratios.sort("method").rows()}


def _wordings(gold: pl.DataFrame) -> pl.DataFrame:
    """A short form is learnt as it stands too, for the texts that do not define it."""
    short = gold.filter(pl.col("text") != pl.col("wording")).with_columns(wording="text")
    return count_wordings(*pl.concat([gold, short]).select("wording", "concept_ids"))


def _with_ranking(model: CascadeModel, folds: Sequence[_Fold], rng: np.random.Generator) -> CascadeModel:
    rows = pl.concat(
        fold.found.rows.with_columns(
            right=_right(fold, fold.found.rows),
            known=fold.queries["known"].gather(fold.found.rows["query"]),
            fold=number,
            query=pl.col("query") + number * _MOST_QUERIES_IN_FOLD,
        )
        for number, fold in enumerate(folds)
    )
    if rows.filter(~pl.col("known"))["query"].n_unique() < _LEAST_TO_RERANK:
        return model
    choices = Choices(*(rows[name].to_numpy() for name in ("query", "right", "known")))
    number, odds = rows["fold"].to_numpy(), rows["best_odds"].to_numpy()
    # Starting from the name's built-in odds alone makes the edits a second opinion beside the embeddings.
    words, prior = (
        vstack([edit_features(fold.found) for fold in folds]),
        rows["odds"].fill_null(-8).to_numpy() / 2,
    )

    def edits(among: Array) -> Array:
        return fit_edits(words[among], prior[among], choices.among(among))

    weights = [edits(number != at) for at in range(len(folds))]
    edited = [words[number == at] @ each for at, each in enumerate(weights)]
    features = reranker.features(rows, np.concatenate(edited))
    network = Network.fit(
        features, lambda more: choices.loss(odds + more), width=12, penalty=20, steps=80, rng=rng
    )
    folds = [
        replace(fold, cascade=replace(fold.cascade, reranker=reranker.Reranker(each, network)))
        for fold, each in zip(folds, weights, strict=True)
    ]
    final = reranker.Reranker(edits(np.ones(len(rows), np.bool_)), network)
    return replace(model, reranker=final, joiner=_joiner(folds, rng))


def _joiner(folds: Sequence[_Fold], rng: np.random.Generator) -> Network | None:
    if sum((fold.queries["concept_ids"].list.len() > 1).sum() for fold in folds) < _LEAST_TO_JOIN:
        return None
    pools = [
        sets.pool(
            fold.queries["string"],
            fold.cascade.scored(fold.found),
            fold.cascade.parts(fold.queries),
            fold.cascade.index,
        )
        for fold in folds
    ]
    right = pl.concat(_right(fold, rows) for fold, (rows, _) in zip(folds, pools, strict=True)).to_numpy()

    def loss(odds: Array) -> tuple[float, Array]:
        return float(np.logaddexp(0, np.where(right, -odds, odds)).sum()), expit(odds) - right

    return Network.fit(
        np.vstack([features for _, features in pools]), loss, width=12, penalty=10, steps=100, rng=rng
    )


def _right(fold: _Fold, rows: pl.DataFrame) -> pl.Series:
    """Whether each candidate is gold, or is another code of the same name."""
    index = fold.cascade.index
    gold = (
        fold.queries.select(concept_id="concept_ids")
        .with_row_index("query")
        .explode("concept_id")
        .drop_nulls()
    )
    gold = index.describe(gold.select("query", concept=index.rows(gold["concept_id"])), "concept_name")
    gold = gold.select("query", "concept_name", right=True).unique()
    named = index.describe(rows.select("query", "concept"), "concept_name")
    return named.join(gold, on=["query", "concept_name"], how="left", maintain_order="left")[
        "right"
    ].fill_null(False)
