"""The model registry: which models there are, which are active, and how they scored."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from medgloss.errors import MedglossError, NothingToLearnError
from medgloss.storage.manifest import Confusion, Manifest, Metric, Model, Step
from medgloss.storage.settings import Settings
from medgloss.text.language import LANGUAGES

_CONFUSIONS = 200


def add_model(
    manifest: Manifest, model: Model, *, may_activate: bool = True, fault: str | None = None
) -> str:
    """Name and register a model, activate it if it may be and has earned that, and say which happened.

    A `fault` says why it has not.
    """
    taken = (*manifest.models, *manifest.removed_models)
    model.model_id = f"{model.step}-{sum(name.startswith(f'{model.step}-') for name in taken) + 1}"
    model.run_id = manifest.runs[-1].run_id
    rival = _active(manifest, model.step).get(model.language)
    manifest.models[model.model_id] = model
    by_hand = f"To use the new model, run `medgloss models activate {model.model_id}`."
    if fault or not may_activate:
        return f"{model.model_id} is kept, and not activated{f': {fault}' if fault else ''}. {by_hand}"
    # Word vectors have no score, and the newest cover the most text.
    if rival is None or model.step == "word2vec":
        activate(manifest, model.model_id)
        return f"{model.model_id} is now active."
    wins, why = _contest(model, rival)
    if not wins:
        return f"{rival.model_id} stays active: {why}. {by_hand}"
    activate(manifest, model.model_id)
    return f"{model.model_id} is now active: {why}."


def _contest(model: Model, rival: Model) -> tuple[bool, str]:
    """Whether a new model takes the active one's place, and why. Only labels give a development set."""
    if model.teacher:
        wins = model.teacher in (rival.model_id, rival.teacher)
        return wins, "it is within the tolerance" if wins else "the student's teacher is another tagger"
    if model.dev_set and not rival.dev_set:
        return True, f"it learnt from labels, and {rival.model_id} from none"
    if model.made_by == "learn" and not model.dev_set:
        return not rival.dev_set, "it learnt from labels" if rival.dev_set else "it is the newer"
    if model.dev_set != rival.dev_set or model.dev_score is None or rival.dev_score is None:
        return False, "the two were not scored on the same development set"
    if model.dev_score > rival.dev_score:
        return True, f"{model.dev_score:.4f} beats {rival.model_id}'s {rival.dev_score:.4f}"
    return False, f"{model.dev_score:.4f} does not beat its {rival.dev_score:.4f}"


def chosen_teacher(manifest: Manifest, model_id: str | None) -> Model:
    """The tagger that the user named, else the active one, or its teacher if that is a student."""
    if model_id:
        return find_model(manifest, model_id, "tagger")
    active = list(_active(manifest, "tagger").values())
    if not active:
        raise NothingToLearnError(
            "No tagger is active. Make one with `medgloss train tagger` or `medgloss learn`."
        )
    if len(active) > 1:
        raise MedglossError("Each language has an active tagger. Choose one with --teacher.")
    return manifest.models.get(active[0].teacher or "", active[0])


def find_model(manifest: Manifest, model_id: str, step: Step | None = None) -> Model:
    models = {name: model for name, model in manifest.models.items() if step in (None, model.step)}
    if model_id not in models:
        raise MedglossError.unknown(f"{step} model" if step else "model", model_id, models)
    return models[model_id]


def activate(manifest: Manifest, model_id: str) -> None:
    chosen = find_model(manifest, model_id)
    if not chosen.active:
        rival = _active(manifest, chosen.step).get(chosen.language)
        if rival:
            rival.active = False
        chosen.active, chosen.replaced = True, rival.model_id if rival else None


def roll_back(manifest: Manifest, step: Step, language: str | None) -> tuple[str, str]:
    """Undo the last activation. Gives the ids of the model that was active, and of the one that now is."""
    active = [model for own, model in _active(manifest, step).items() if language in (None, own)]
    if len(active) > 1:
        raise MedglossError(f"Each language has an active {step} model. Choose one with --language.")
    if not active:
        raise MedglossError(f"No such {step} model is active. Choose one with `medgloss models activate ID`.")
    [current] = active
    if current.replaced not in manifest.models:
        why = f"{current.replaced} has been deleted" if current.replaced else "no earlier one is on record"
        raise MedglossError(
            f"{current.model_id} is active, and {why}. Choose a model with `medgloss models activate ID`, "
            f"or use none with `medgloss models deactivate {current.model_id}`."
        )
    earlier = manifest.models[current.replaced]
    current.active, current.replaced, earlier.active = False, None, True
    return current.model_id, earlier.model_id


def compare_models(manifest: Manifest, model_ids: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Each model's main facts, the options that are not the same for all, and its latest overall scores."""
    step = find_model(manifest, model_ids[0]).step
    chosen = {model_id: find_model(manifest, model_id, step) for model_id in model_ids}
    if len(chosen) < 2:
        raise MedglossError("Name two or more models. `medgloss models` lists them.")
    compared = {}
    for model_id, model in chosen.items():
        facts = model.model_dump(include={"language", "method", "dataset", "dev_score", "active"})
        facts |= {
            f"--{name.replace('_', '-')}": value
            for name, value in model.options.items()
            if any(other.options.get(name) != value for other in chosen.values())
        }
        compared[model_id] = facts | {
            f"{each.step} on {each.dataset} {each.split}: {each.metric}": each.value
            for each in manifest.metrics
            if each.model_id == model_id and each.label is None
        }
    return compared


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
