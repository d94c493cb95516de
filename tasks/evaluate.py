"""Scoring models on a split of a labelled set."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import polars as pl

from medgloss.annotation.tagged import tag_spans
from medgloss.evaluation.examples import Labelled
from medgloss.evaluation.pipeline import score_mentions, score_spans
from medgloss.storage.datasets import read_split
from medgloss.storage.manifest import Dataset, Model, Release
from medgloss.storage.plan import Recipe
from medgloss.storage.terminologies import open_terminology
from medgloss.storage.workspace import Workspace
from medgloss.tasks.declare import task
from medgloss.tasks.loading import annotate_batch, load_annotator, load_senses, load_taggers
from medgloss.text.batch import TextBatch, over_batches


@task
def score_tagger(root: Path, dataset: Dataset, split: str, models: dict[str, Model]) -> dict[str, Any]:
    workspace = Workspace(root)
    labelled, taggers = read_split(workspace, dataset, split), load_taggers(workspace, models)
    scores = score_spans(_predict(labelled, lambda batch: tag_spans(batch, taggers)), labelled.labels)
    return scores | {"computed_in": next(iter(taggers.values())).engine.precision}


@task
def score_pipeline(root: Path, dataset: Dataset, split: str, recipe: Recipe) -> dict[str, Any]:
    workspace = Workspace(root)
    labelled = read_split(workspace, dataset, split)
    mentions = _predict(labelled, lambda batch: annotate_batch(workspace, recipe, batch).mentions)
    return score_mentions(mentions, labelled.labels, load_annotator(workspace, recipe).terminologies)


@task
def score_sense_model(
    root: Path,
    dataset: Dataset,
    split: str,
    models: dict[str, Model],
    releases: list[Release],
    *,
    fast: bool,
    blind: bool,
) -> tuple[Model, dict[str, Any]]:
    """Score the model of the split's language.

    With `fast`, the model uses no transformer. With `blind`, the texts lose their definitions.
    """
    from medgloss.evaluation.senses import score_senses
    from medgloss.senses.rewriting import without_definitions

    workspace = Workspace(root)
    labelled = read_split(workspace, dataset, split)
    terminology, examples = labelled.in_best_terminology(
        [open_terminology(workspace, each) for each in releases]
    )
    terms = examples.instances["text"]
    if blind:
        examples = without_definitions(examples)
    model = models.get(labelled.language()) or next(iter(models.values()))
    senses = load_senses(workspace, model, transformer=not fast)
    scores = senses.score(examples.texts, examples.instances, terminology.glossary)
    report = score_senses(terms, examples.gold, scores, threshold=senses.threshold)
    return model, {"method": senses.method, "terminology": terminology.name, **report.as_dict()}


def _predict(labelled: Labelled, find: Callable[[TextBatch], pl.DataFrame]) -> pl.DataFrame:
    return over_batches(labelled.texts["text"], find, "Evaluating")
