"""Training models into new folders of the store. Each task gives the model and its training's report."""

import math
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from medgloss.senses.options import SenseOptions
from medgloss.storage import tables
from medgloss.storage.datasets import read_training
from medgloss.storage.jobs import word_vectors
from medgloss.storage.linkers import GOLD_LINKS
from medgloss.storage.manifest import Model
from medgloss.storage.shards import scan_output
from medgloss.storage.terminologies import open_terminology
from medgloss.storage.workspace import Workspace
from medgloss.tagging.options import TaggerOptions
from medgloss.tasks.declare import task
from medgloss.word2vec.options import Word2VecOptions

Training = tuple[Model, dict[str, Any]]


@task
def fit_word2vec(root: Path, corpora: list[str], options: Word2VecOptions) -> Training:
    from medgloss.word2vec.training import train_word2vec

    workspace = Workspace(root)
    manifest = workspace.manifest()
    shards = [shard for shard in manifest.shards if shard.corpus in corpora and shard.n_texts]
    tokens = [scan_output(workspace, shard, manifest.superseded, "tokens") for shard in shards]
    folder = workspace.new_folder("word2vec")
    with workspace.scratch() as scratch:
        report = train_word2vec(
            tokens, replace(options, workers=options.workers or workspace.settings.cores), folder, scratch
        )
    model = Model(
        step="word2vec", language="all", method=options.method, folder=folder.name, options=asdict(options)
    )
    return model, asdict(report)


@task
def fit_tagger(root: Path, dataset: str, options: TaggerOptions, seconds: float = math.inf) -> Training:
    from medgloss.tagging.training import train_tagger

    workspace = Workspace(root)
    manifest = workspace.manifest()
    train, dev = read_training(workspace, manifest.datasets[dataset])
    terminologies = [open_terminology(workspace, each) for each in manifest.terminologies.values()]
    vectors = word_vectors(manifest)
    word2vec = workspace.data / vectors.folder if vectors else None
    label_file = options.label_file and str(root / options.label_file)
    given = replace(options, device=workspace.settings.device_or(options.device), label_file=label_file)
    folder = workspace.new_folder("tagger")
    report = train_tagger(
        train.for_tagger(),
        dev.for_tagger(),
        given,
        folder,
        terminologies=terminologies,
        word2vec=word2vec,
        resume=workspace.checkpoints,
        seconds=seconds,
    )
    tables.write(train.for_linking(), folder, GOLD_LINKS)
    model = Model(
        step="tagger",
        language=train.language(),
        method=report["method"],
        dataset=dataset,
        folder=folder.name,
        options=asdict(options) | {"method": report["method"], "encoder": report["encoder"]},
        dev_set=dev.digest(),
        dev_score=report["f1"],
        uses_transformer=True,
    )
    return model, report


@task
def fit_senses(root: Path, dataset: str, options: SenseOptions) -> Training:
    from medgloss.senses.training import train_senses

    workspace = Workspace(root)
    manifest = workspace.manifest()
    train, dev = read_training(workspace, manifest.datasets[dataset])
    terminology, examples = train.in_best_terminology(
        [open_terminology(workspace, r) for r in manifest.terminologies.values()]
    )
    folder = workspace.new_folder("senses")
    options = replace(options, device=workspace.settings.device_or(options.device))
    summary = train_senses(examples, dev.for_senses(terminology), terminology.glossary, options, folder)
    model = Model(
        step="senses",
        language=train.language(),
        method=options.method,
        dataset=dataset,
        folder=folder.name,
        options=asdict(options),
        dev_set=dev.digest(),
        dev_score=summary.dev_accuracy,
        uses_transformer=options.uses_transformer,
    )
    return model, {"terminology": terminology.name, **asdict(summary)}
