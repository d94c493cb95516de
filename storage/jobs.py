"""A model to train, and whether the workspace has it already."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any, cast, get_args

from pydantic import TypeAdapter

from medgloss.storage.manifest import Manifest, Model, Step, digest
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

    step: Step
    dataset: str | None
    options: Any
    corpus: str | None = None

    def inputs(self, manifest: Manifest, settings: Settings) -> dict[str, object]:
        """All that the model learns from, under the words that say that it has changed."""
        options = _learnt_with(asdict(self.options))
        inputs: dict[str, object] = {_OPTIONS: options}
        if self.step == "word2vec":
            corpora = {name: mark for name, mark in manifest.corpora.items() if self.corpus in (None, name)}
            return inputs | {"the documents": corpora, "the preprocessing": tokens_key(settings.preprocess)}
        dataset = manifest.datasets.get(self.dataset or "")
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
            if (model.step, model.dataset) == (self.step, self.dataset)
        ]
        if not earlier:
            return "it has not been trained"
        return "; ".join(f"{what} changed" for what in min(reversed(earlier), key=len)) or None


def word_vectors(manifest: Manifest) -> Model | None:
    """The active word vectors, else the newest."""
    trained = [model for model in manifest.models.values() if model.step == "word2vec"]
    return max(reversed(trained), key=lambda model: model.active, default=None)


def scheduled_jobs(manifest: Manifest, settings: Settings) -> Iterator[Job]:
    """For each step, the settings' jobs, else those that made its active models. Word vectors always."""
    for name, listed in settings.train:
        step = cast(Step, name)
        jobs = [Job(step, getattr(each, "dataset", None), each.options) for each in listed]
        jobs = jobs or [
            Job(step, model.dataset, _options_of(model))
            for model in manifest.models.values()
            if model.step == step
            and model.active
            and not model.imported_from
            and model.dataset in (None, *manifest.datasets)
        ]
        yield from jobs or [Job(step, None, Word2VecOptions())] * (step == "word2vec")


def _learnt_with(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name not in _OF_THE_MACHINE}


def _options_of(model: Model) -> Any:
    [training] = get_args(Trainings.model_fields[model.step].annotation)
    kind = training.model_fields["options"].annotation
    return TypeAdapter(kind).validate_python(model.options)
