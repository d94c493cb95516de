"""Indexing for linkers, training them and scoring them."""

from collections.abc import Collection
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import polars as pl

from medgloss.errors import MedglossError
from medgloss.evaluation.examples import Labelled
from medgloss.frames import LABELLED_TEXTS, LABELS
from medgloss.linking.examples import fitting_terminology
from medgloss.linking.options import LinkerOptions
from medgloss.storage.choices import chosen_release
from medgloss.storage.datasets import read_split, read_training
from medgloss.storage.linkers import LINK_INDEX_KEY, open_linker
from medgloss.storage.manifest import Dataset, Model, Output, Release
from medgloss.storage.terminologies import open_terminology
from medgloss.storage.workspace import Workspace
from medgloss.tasks.declare import task
from medgloss.terminology.terminology import Terminology


@task
def index_for_linking(root: Path, release: Release, model: Model | None) -> Output:
    """The vectors of a release's names under a model, or with no model its n-gram index."""
    from medgloss.linking.model import CascadeModel
    from medgloss.linking.ngrams import build_ngrams
    from medgloss.linking.vectors import build_vectors

    workspace = Workspace(root)
    terminology = open_terminology(workspace, release)
    folder = workspace.new_folder("vectors" if model else "ngrams")
    if model:
        build_vectors(terminology.ngrams, CascadeModel.load(workspace.data / model.folder).embeddings, folder)
    else:
        build_ngrams(terminology.tables, terminology.index, folder)
    return Output(folder=folder.name, key=LINK_INDEX_KEY)


@task
def fit_linker(
    root: Path, dataset: str | None, options: LinkerOptions, teacher: str | None = None
) -> tuple[Model, dict[str, Any]]:
    """With no dataset, the terminology named `teacher` teaches, else the largest."""
    from medgloss.linking.methods import train_linker

    workspace = Workspace(root)
    manifest = workspace.manifest()
    if dataset:
        train, dev = read_training(workspace, manifest.datasets[dataset])
        terminology, language = _terminology_of(train, workspace), train.language()
        held_out = "dev" not in manifest.datasets[dataset].n_texts
    else:
        train = dev = Labelled.of(LABELLED_TEXTS.to_frame(), LABELS.to_frame())
        terminology = open_terminology(workspace, chosen_release(manifest, teacher))
        language, held_out = terminology.ngrams.language(), False
    folder = workspace.new_folder("linker")
    given = replace(
        options,
        device=workspace.settings.device_or(options.device),
        lexicon=options.lexicon and str(root / options.lexicon),
    )
    with workspace.scratch() as scratch:
        report = train_linker(train, dev, terminology, given, folder, scratch, held_out=held_out)
    model = Model(
        step="linker",
        language=language,
        method=options.method,
        dataset=dataset,
        folder=folder.name,
        options=asdict(options)
        if options.uses_transformer
        else {"method": options.method, "seed": options.seed},
        dev_set=dev.digest() if dataset else None,
        dev_score=report.get("accuracy"),
        uses_transformer=options.uses_transformer,
    )
    return model, {"method": options.method, "terminology": terminology.name, **report}


@task
def score_linker(
    root: Path, dataset: Dataset, split: str, models: dict[str, Model]
) -> tuple[list[Model], dict[str, Any]]:
    """Score the model of the split's language, or with none the cascade that needs no training."""
    from medgloss.evaluation.linking import link_gold_spans, score_links
    from medgloss.linking.model import SEEN

    workspace = Workspace(root)
    labelled = read_split(workspace, dataset, split)
    terminology, model = _terminology_of(labelled, workspace), models.get(labelled.language())
    linker = open_linker(workspace, workspace.manifest().terminologies[terminology.name], model)
    seen: Collection[str] = ()
    if model:
        ids = pl.read_parquet(workspace.data / model.folder / SEEN, glob=False)["concept_id"]
        seen = terminology.resolve(ids)["concept_id"].to_list()
    scores = score_links(link_gold_spans(labelled, linker, terminology), seen)
    return [model] if model else [], {
        "method": model.method if model else "cascade",
        "terminology": terminology.name,
        **scores,
    }


def _terminology_of(labelled: Labelled, workspace: Workspace) -> Terminology:
    loaded = [open_terminology(workspace, release) for release in workspace.manifest().terminologies.values()]
    terminology = fitting_terminology(labelled.labels.with_columns(wording="text"), loaded)
    if terminology is None:
        raise MedglossError(
            "No loaded terminology has any of this dataset's concepts. A linker needs spans or terms with "
            "concept ids or names, and their terminology: load it with `medgloss ingest terminology PATH`."
        )
    return terminology
