"""A model to train, and whether the workspace has it already."""

from dataclasses import asdict, dataclass
from typing import Any, cast, get_args

from pydantic import TypeAdapter

from medgloss.errors import MedglossError
from medgloss.storage.manifest import Command, Manifest, Model, Step, digest
from medgloss.storage.models import chosen_teacher
from medgloss.storage.plan import tokens_key, what_changed
from medgloss.storage.settings import Settings
from medgloss.storage.sources import Trainings
from medgloss.tagging.options import WORD2VEC
from medgloss.word2vec.options import Word2VecOptions

# These say where a model is trained, and not what it learns.
_OF_THE_MACHINE = {"device", "workers"}
_OPTIONS = "its options"


@dataclass(frozen=True)
class Job:
    """Word vectors learn from `corpus`, or from all corpora."""

    step: Step | Command
    dataset: str | None
    options: Any
    corpus: str | None = None

    def inputs(self, manifest: Manifest, settings: Settings) -> dict[str, object]:
        """All that the model learns from, under the words that say that it has changed."""
        options = _learnt_with(asdict(self.options))
        inputs: dict[str, object] = {_OPTIONS: options}
        if self.step == "word2vec":
            marks = _marks(manifest, self.corpus)
            return inputs | {"the documents": marks, "the preprocessing": tokens_key(settings.preprocess)}
        if self.step == "distil":
            return inputs | {"the teacher": _teacher_folder(manifest, self.options.teacher)}
        if self.step == "learn":
            inputs["the documents"] = _marks(manifest, self.options.corpus)
        dataset = manifest.datasets.get(self.dataset or options.get("dataset") or "")
        vectors = word_vectors(manifest) if options.get("encoder") == WORD2VEC else None
        return inputs | {
            "the labels": dataset and dataset.folder,
            "the word vectors": vectors and vectors.folder,
            "a terminology": sorted(release.digest for release in manifest.terminologies.values()),
        }

    def why_stale(self, manifest: Manifest, settings: Settings) -> str | None:
        inputs = self.inputs(manifest, settings)
        earlier = [
            [
                what
                for what in what_changed(inputs, model.trained_from)
                # A model keeps what training chose for options that were left open, and those fit too.
                if what != _OPTIONS or digest(_learnt_with(model.options)) != digest(inputs[what])
            ]
            for model in manifest.models.values()
            if _asked_for(model) == (self.step, self.dataset)
        ]
        if not earlier:
            return "it has not been trained"
        return "; ".join(f"{what} changed" for what in min(reversed(earlier), key=len)) or None


def word_vectors(manifest: Manifest) -> Model | None:
    """The active word vectors, else the newest."""
    trained = [model for model in manifest.models.values() if model.step == "word2vec"]
    return max(reversed(trained), key=lambda model: model.active, default=None)


def scheduled_jobs(manifest: Manifest, settings: Settings) -> list[Job]:
    """For each step, the settings' jobs, else those that made its active models. Word vectors always.

    An active student stands for its teacher's job too.
    """
    active = [model for model in manifest.models.values() if model.active]
    teachers = [manifest.models[model.teacher] for model in active if model.teacher in manifest.models]
    made = [
        Job(*_asked_for(model), _options_of(model))
        for model in (*active, *teachers)
        if not model.imported_from
        and (model.teacher or (model.dataset or model.options.get("dataset")) in (None, *manifest.datasets))
    ]
    jobs = []
    for name, listed in settings.train:
        step = cast(Step | Command, name)
        own = [Job(step, getattr(each, "dataset", None), each.options) for each in listed]
        own = own or [job for at, job in enumerate(made) if job.step == step and job not in made[:at]]
        jobs += own or [Job(step, None, Word2VecOptions())] * (step == "word2vec")
    return jobs


def _asked_for(model: Model) -> tuple[Step | Command, str | None]:
    """The step and the dataset of the job that made the model."""
    return (model.made_by, None) if model.made_by else (model.step, model.dataset)


def _marks(manifest: Manifest, corpus: str | None) -> dict[str, str]:
    return {name: mark for name, mark in manifest.corpora.items() if corpus in (None, name)}


def _teacher_folder(manifest: Manifest, model_id: str | None) -> str | None:
    try:
        return chosen_teacher(manifest, model_id).folder
    except MedglossError:
        return None


def _learnt_with(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name not in _OF_THE_MACHINE}


def _options_of(model: Model) -> Any:
    [training] = get_args(Trainings.model_fields[_asked_for(model)[0]].annotation)
    kind = training.model_fields["options"].annotation
    return TypeAdapter(kind).validate_python(model.options)
