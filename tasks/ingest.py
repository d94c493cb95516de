"""Reading terminologies, documents and labels into new folders of the store."""

import os
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from medgloss import frames
from medgloss.errors import MedglossError
from medgloss.progress import progress
from medgloss.readers.documents.options import DocumentOptions
from medgloss.readers.documents.read import DocumentBatch, read_documents
from medgloss.readers.labels.options import LabelOptions
from medgloss.readers.terminologies.options import TerminologyOptions
from medgloss.storage.corpus import CorpusChange, store_documents
from medgloss.storage.manifest import Dataset, Release
from medgloss.storage.rejects import Rejects, store_rejects
from medgloss.storage.repeats import settle_repeats
from medgloss.storage.settings import DATABASE_URL
from medgloss.storage.staging import Staging
from medgloss.storage.terminologies import store_release
from medgloss.storage.workspace import Workspace
from medgloss.tasks.declare import task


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
    with workspace.scratch() as scratch:
        batches = (batch for path in paths for batch in read_documents(path, options, scratch))
        return _store(workspace, batches, corpus)


@task
def read_database(
    root: Path, query: str, corpus: str, options: DocumentOptions
) -> tuple[CorpusChange, Rejects]:
    """The database's URL comes from the environment, since Prefect keeps what it is passed."""
    from medgloss.readers.documents.database import read_query

    if not os.environ.get(DATABASE_URL):
        raise MedglossError(f"--query needs a database. Set {DATABASE_URL} to its URL, or give --database.")
    return _store(Workspace(root), read_query(os.environ[DATABASE_URL], query, options), corpus)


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


def _store(
    workspace: Workspace, batches: Iterable[DocumentBatch], corpus: str | None
) -> tuple[CorpusChange, Rejects]:
    with workspace.scratch() as folder:
        staging = Staging(folder)
        refused = [pl.DataFrame(schema=frames.REJECTS)]
        with progress("Reading", unit="documents") as advance:
            for batch in batches:
                staging.add(corpus or batch.corpus, batch.documents)
                refused.append(batch.rejects)
                advance(len(batch.documents))
        keys, contradictions = settle_repeats(staging.keys(), staging)
        rejects = store_rejects(workspace, pl.concat([*refused, contradictions]))
        if keys.is_empty() and rejects.count:
            raise MedglossError(f"Every record was rejected ({rejects.count:,}). The first: {rejects.first}.")
        return store_documents(workspace, workspace.manifest(), keys, staging), rejects
