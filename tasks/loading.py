"""Models and annotators, each loaded once in a process however many tasks ask for it."""

import threading
from collections.abc import Mapping
from contextvars import ContextVar
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from medgloss.annotation.annotator import Annotations, Annotator
from medgloss.annotation.corrections import read_corrections
from medgloss.annotation.corrector import Corrector
from medgloss.annotation.tagged import tag_spans
from medgloss.storage.linkers import open_learnt
from medgloss.storage.manifest import Model
from medgloss.storage.plan import Recipe
from medgloss.storage.settings import Settings
from medgloss.storage.terminologies import open_terminology
from medgloss.storage.workspace import Workspace
from medgloss.text.batch import TextBatch

if TYPE_CHECKING:
    from medgloss.senses.model import SenseModel
    from medgloss.tagging.tagger import Tagger

_lock = threading.RLock()
_threads: ContextVar[int | None] = ContextVar("threads", default=None)


def limit_threads(count: int) -> None:
    """A worker shares its host, so its models keep to the threads that it was started with."""
    _threads.set(count)


def model_threads(settings: Settings) -> int:
    return _threads.get() or settings.cores


def load_taggers(workspace: Workspace, models: Mapping[str, Model]) -> dict[str, "Tagger"]:
    settings = workspace.settings
    with _lock:
        return {
            language: _tagger(
                workspace.data / model.folder, settings.device, settings.precision, model_threads(settings)
            )
            for language, model in models.items()
        }


def load_senses(workspace: Workspace, model: Model, *, transformer: bool = True) -> "SenseModel":
    with _lock:
        return _senses(
            workspace.data / model.folder,
            transformer,
            workspace.settings.device,
            model_threads(workspace.settings),
        )


def load_annotator(workspace: Workspace, recipe: Recipe) -> Annotator:
    with _lock:
        return _annotator(workspace.root, recipe.model_dump_json())


def annotate_batch(workspace: Workspace, recipe: Recipe, batch: TextBatch) -> Annotations:
    taggers = load_taggers(workspace, recipe.taggers)
    return load_annotator(workspace, recipe).annotate(batch, tag_spans(batch, taggers) if taggers else None)


@lru_cache(maxsize=2)
def _tagger(folder: Path, device: str, precision: str, threads: int) -> "Tagger":
    from medgloss.tagging.tagger import Tagger

    return Tagger.load(folder, device=device, precision=precision, threads=threads)


@lru_cache(maxsize=2)
def _senses(folder: Path, transformer: bool, device: str, threads: int) -> "SenseModel":
    from medgloss.senses import model

    return model.load_senses(folder, transformer=transformer, device=device, threads=threads)


@lru_cache(maxsize=1)
def _annotator(root: Path, written_recipe: str) -> Annotator:
    workspace, recipe = Workspace(root), Recipe.model_validate_json(written_recipe)
    terminologies = [open_terminology(workspace, release) for release in recipe.terminologies]
    threads = model_threads(workspace.settings)
    learnt = {
        release.name: open_learnt(
            workspace, release, recipe.taggers, recipe.linkers, recipe.label_types, threads=threads
        )
        for release in recipe.terminologies
    }
    senses = {
        language: load_senses(workspace, model, transformer=recipe.senses_use_transformer)
        for language, model in recipe.senses.items()
    }
    corrector = None
    if recipe.corrections and (file := workspace.settings.corrections_file):
        # Reading the file with the terminologies gives an unknown concept's line.
        read_corrections(file, terminologies)
        corrector = Corrector(recipe.corrections, terminologies)
    return Annotator(terminologies, recipe.options, learnt, senses, recipe.assertion, corrector)
