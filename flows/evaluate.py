"""Scoring on a labelled set. Each flow gives its scores, and records them in `metrics`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from medgloss.errors import MedglossError
from medgloss.flows.annotate import build_indexes_for
from medgloss.flows.ingest import build_indexes, ensure_terminology
from medgloss.flows.link import build_link_indexes
from medgloss.storage.choices import chosen_dataset
from medgloss.storage.manifest import Model, Step
from medgloss.storage.models import models_for_dataset, record_metrics
from medgloss.storage.plan import Recipe
from medgloss.storage.sources import Profile
from medgloss.storage.writer import Writer, writing
from medgloss.tasks.declare import flow
from medgloss.tasks.evaluate import score_pipeline, score_sense_model, score_tagger
from medgloss.tasks.link import score_linker


@flow
def evaluate_tagger(
    workspace: Path, dataset: str, split: str = "test", model: str | None = None
) -> dict[str, Any]:
    with writing(workspace, "evaluate tagger") as writer:
        labelled = chosen_dataset(writer.manifest, dataset, split)
        models = _models(writer, "tagger", dataset, model)
        scores = score_tagger(writer.root, labelled, split, models)
        return _recorded(writer, "tagger", dataset, split, models.values(), scores)


@flow
def evaluate_senses(
    workspace: Path,
    dataset: str,
    split: str = "test",
    model: str | None = None,
    profile: Profile = "standard",
    without_definitions: bool = False,
) -> dict[str, Any]:
    with writing(workspace, "evaluate senses") as writer:
        labelled = chosen_dataset(writer.manifest, dataset, split)
        models = _models(writer, "senses", dataset, model)
        build_indexes(writer)
        releases = list(writer.manifest.terminologies.values())
        chosen, scores = score_sense_model(
            writer.root, labelled, split, models, releases, fast=profile == "fast", blind=without_definitions
        )
        step = "senses" + ", fast" * (profile == "fast") + ", without definitions" * without_definitions
        return _recorded(writer, step, dataset, split, [chosen], scores)


@flow
def evaluate_linker(
    workspace: Path, dataset: str, split: str = "test", model: str | None = None
) -> dict[str, Any]:
    """With no linker trained, this scores the cascade that needs no training."""
    with writing(workspace, "evaluate linker") as writer:
        labelled = chosen_dataset(writer.manifest, dataset, split)
        models = models_for_dataset(writer.manifest, "linker", dataset, model)
        ensure_terminology(writer)
        build_link_indexes(writer, models.values())
        return _recorded(
            writer, "linker", dataset, split, *score_linker(writer.root, labelled, split, models)
        )


@flow
def evaluate_pipeline(
    workspace: Path, dataset: str, split: str = "test", profile: Profile = "standard"
) -> dict[str, Any]:
    with writing(workspace, "evaluate pipeline") as writer:
        manifest = writer.manifest
        labelled = chosen_dataset(manifest, dataset, split)
        ensure_terminology(writer)
        recipe = Recipe.of(
            manifest,
            writer.workspace.settings,
            profile,
            lambda step: models_for_dataset(manifest, step, dataset),
        )
        build_indexes_for(writer, recipe)
        scores = score_pipeline(writer.root, labelled, split, recipe)
        return _recorded(writer, "pipeline", dataset, split, recipe.models, scores)


def _models(writer: Writer, step: Step, dataset: str, model_id: str | None) -> dict[str, Model]:
    models = models_for_dataset(writer.manifest, step, dataset, model_id)
    if not models:
        raise MedglossError(f"There is no {step} model to score. Train one with `medgloss train {step}`.")
    return models


def _recorded(
    writer: Writer, step: str, dataset: str, split: str, models: Iterable[Model], scores: dict[str, Any]
) -> dict[str, Any]:
    model_id = ", ".join(dict.fromkeys(model.model_id for model in models)) or None
    record_metrics(writer.manifest, scores, step=step, model_id=model_id, dataset=dataset, split=split)
    return {"step": step, "dataset": dataset, "split": split, "model_id": model_id, **scores}
