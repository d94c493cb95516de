"""The model registry: which models there are, which are active, and how they scored."""

from collections.abc import Iterator, Mapping
from typing import Any

from medgloss.errors import MedglossError
from medgloss.storage.manifest import Confusion, Manifest, Metric, Model, Step
from medgloss.storage.settings import Settings
from medgloss.text.language import LANGUAGES

_CONFUSIONS = 200


def add_model(manifest: Manifest, model: Model, *, may_activate: bool = True) -> str:
    """Name and register a model, activate it if it may be and has earned that, and say which happened."""
    model.model_id = f"{model.step}-{sum(old.step == model.step for old in manifest.models.values()) + 1}"
    model.run_id = manifest.runs[-1].run_id
    rival = _active(manifest, model.step).get(model.language)
    manifest.models[model.model_id] = model
    by_hand = f"To use the new model, run `medgloss models activate {model.model_id}`."
    if not may_activate:
        return f"{model.model_id} is kept, and not activated. {by_hand}"
    # Word vectors have no score, and the newest cover the most text.
    if rival is None or model.step == "word2vec":
        activate(manifest, model.model_id)
        return f"{model.model_id} is now active."
    if model.dev_set != rival.dev_set or model.dev_score is None or rival.dev_score is None:
        why = "the two were not scored on the same development set"
    elif model.dev_score > rival.dev_score:
        activate(manifest, model.model_id)
        why = f"{model.dev_score:.4f} beats {rival.model_id}'s {rival.dev_score:.4f}"
        return f"{model.model_id} is now active: {why}."
    else:
        why = f"{model.dev_score:.4f} does not beat its {rival.dev_score:.4f}"
    return f"{rival.model_id} stays active: {why}. {by_hand}"


def find_model(manifest: Manifest, model_id: str, step: Step | None = None) -> Model:
    models = {name: model for name, model in manifest.models.items() if step in (None, model.step)}
    if model_id not in models:
        raise MedglossError.unknown(f"{step} model" if step else "model", model_id, models)
    return models[model_id]


def activate(manifest: Manifest, model_id: str) -> None:
    chosen = find_model(manifest, model_id)
    for model in manifest.models.values():
        if (model.step, model.language) == (chosen.step, chosen.language):
            model.active = model is chosen


def models_for_corpus(
    manifest: Manifest, settings: Settings, step: Step, corpus: str | None
) -> dict[str, Model]:
    """The model for each language: the one that the corpus pins, else the active ones."""
    pinned = getattr(settings.corpus[corpus], step) if corpus in settings.corpus else None
    return dict.fromkeys(LANGUAGES, find_model(manifest, pinned, step)) if pinned else _active(manifest, step)


def models_for_dataset(
    manifest: Manifest, step: Step, dataset: str, model_id: str | None = None
) -> dict[str, Model]:
    """The model for each language: the one named, else the newest trained on the dataset, else the active."""
    trained = [model for model in manifest.models.values() if (model.step, model.dataset) == (step, dataset)]
    chosen = [find_model(manifest, model_id, step)] if model_id else trained
    return dict.fromkeys(LANGUAGES, chosen[-1]) if chosen else _active(manifest, step)


def record_metrics(
    manifest: Manifest,
    scores: Mapping[str, Any],
    *,
    step: str,
    model_id: str | None,
    dataset: str,
    split: str,
) -> None:
    """Keep the fractions among the scores, overall and by label, and the commonest confusions."""
    where: dict[str, Any] = {"step": step, "model_id": model_id, "dataset": dataset, "split": split}
    where["run_id"] = manifest.runs[-1].run_id
    commonest = sorted(scores.get("confusions", []), key=lambda each: -each["count"])[:_CONFUSIONS]
    manifest.confusions += [Confusion(**where, **each) for each in commonest]
    manifest.metrics += [
        Metric(**where, label=label, metric=name, value=value)
        for label, own in {None: scores, **scores.get("by_label", {})}.items()
        for name, value in _fractions(own)
    ]


def _fractions(scores: Mapping[str, Any]) -> Iterator[tuple[str, float]]:
    return ((name, value) for name, value in scores.items() if isinstance(value, float))


def _active(manifest: Manifest, step: Step) -> dict[str, Model]:
    return {
        model.language: model for model in manifest.models.values() if model.step == step and model.active
    }
