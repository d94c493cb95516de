"""Reading terminologies, documents and labels into new folders of the store."""

import os
from collections.abc import Callable, Iterable
from contextlib import closing
from itertools import chain
from pathlib import Path

import polars as pl

from medgloss import frames
from medgloss.errors import MedglossError
from medgloss.progress import progress
from medgloss.readers.documents.options import DocumentOptions
from medgloss.readers.documents.read import DocumentBatch
from medgloss.readers.labels.options import LabelOptions
from medgloss.readers.terminologies.options import TerminologyOptions
from medgloss.storage.corpus import CorpusChange, store_documents
from medgloss.storage.manifest import Dataset, Release
from medgloss.storage.rejects import Rejects, store_rejects
from medgloss.storage.repeats import settle_repeats
from medgloss.storage.sources import DATABASE_URL
from medgloss.storage.staging import ID, Staging
from medgloss.storage.terminologies import store_release
from medgloss.storage.workspace import Workspace
from medgloss.tasks.declare import task
from medgloss.tasks.reading import read_paths


@task
def read_terminology_files(
    root: Path, paths: list[Path], options: TerminologyOptions
) -> tuple[list[Release], Rejects]:
    from medgloss.readers.terminologies.read import read_terminologies

    workspace = Workspace(root)
    with workspace.scratch() as out, workspace.scratch() as scratch:
        found = read_terminologies(paths, options, out, scratch)
        releases = [store_release(workspace, each.folder, each.name, each.version) for each in found]
    return releases, store_rejects(workspace, pl.concat(each.rejects for each in found))


@task
def read_document_files(
    root: Path, paths: list[Path], corpus: str | None, options: DocumentOptions
) -> tuple[CorpusChange, Rejects]:
    workspace = Workspace(root)
    with closing(read_paths(workspace, paths, options)) as batches:
        return _unless_all_rejected(workspace, *store_batches(workspace, batches, corpus, options))


@task
def read_database(
    root: Path, query: str, corpus: str, options: DocumentOptions
) -> tuple[CorpusChange, Rejects]:
    from medgloss.readers.documents.database import read_query

    workspace, batches = Workspace(root), read_query(database_url(DATABASE_URL), query, options)
    return _unless_all_rejected(workspace, *store_batches(workspace, batches, corpus, options))


@task
def read_label_files(
    root: Path, paths: list[Path], old: Dataset | None, options: LabelOptions, seed: int
) -> tuple[Dataset, Rejects, list[str]]:
    from medgloss.readers.labels.read import read_labels
    from medgloss.storage.datasets import store_dataset

    workspace = Workspace(root)
    with workspace.scratch() as scratch:
        found = read_labels(paths, options, scratch)
    sources = [str(path.resolve()) for path in paths]
    dataset, notes = store_dataset(workspace, old, found.texts, found.labels, sources=sources, seed=seed)
    return dataset, store_rejects(workspace, found.rejects), [*found.notes, *notes]


def database_url(variable: str) -> str:
    """A database's URL comes from the environment, since Prefect keeps what it is passed."""
    if not os.environ.get(variable):
        flag = ", or give --database" * (variable == DATABASE_URL)
        raise MedglossError(f"A query needs a database. Set {variable} to its URL{flag}.")
    return os.environ[variable]


def store_batches(
    workspace: Workspace,
    batches: Iterable[DocumentBatch],
    corpus: str | None,
    options: DocumentOptions,
    *,
    nights: Callable[[pl.Series], pl.Series] | None = None,
) -> tuple[CorpusChange, pl.DataFrame]:
    """Store what has changed, and give the rejects.

    `nights` says when each record's file arrived. A record yields to one of a later night, as if each night's
    files had been an ingest of their own.
    """
    with workspace.scratch() as folder:
        staging = Staging(folder, workspace)
        rejects = [pl.DataFrame(schema=frames.REJECTS)]
        refused: set[str | None] = set()
        arrived = [pl.Series(dtype=pl.Int64)]
        with progress("Reading", unit="documents") as advance:
            for batch in chain([DocumentBatch.empty("", rejects[0])], batches):
                staging.add(corpus or batch.corpus, batch.documents)
                rejects.append(batch.rejects)
                refused.update(batch.refused)
                arrived += [nights(batch.documents["_file"])] if nights else []
                advance(len(batch.documents))
        keys = staging.keys()
        if nights:
            is_latest = pl.col("night") == pl.max("night").over(ID)
            dated = keys.with_columns(night=pl.concat(arrived))
            keys = dated.filter(pl.col("version").is_not_null() | is_latest).drop("night")
        keys, contradictions = settle_repeats(keys, staging)
        change = store_documents(
            workspace, workspace.manifest(), keys, staging, mirror=options.mirror, rejected=refused
        )
        return change, pl.concat([*rejects, contradictions])


def _unless_all_rejected(
    workspace: Workspace, change: CorpusChange, refused: pl.DataFrame
) -> tuple[CorpusChange, Rejects]:
    rejects = store_rejects(workspace, refused)
    if rejects.count and not change.counts:
        raise MedglossError(f"Every record was rejected ({rejects.count:,}). The first: {rejects.first}.")
    return change, rejects
