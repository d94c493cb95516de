"""Finding and deleting documents, by their own ids or their patients'."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from medgloss.errors import MedglossError
from medgloss.storage.corpus import delete_documents
from medgloss.storage.manifest import Manifest
from medgloss.storage.packs import IDENTITIES, read_identities, scan_superseded
from medgloss.storage.purged import Purged
from medgloss.storage.workspace import Workspace
from medgloss.storage.writer import Writer

_REQUEST = pl.col("request")


@dataclass(frozen=True)
class Selection:
    """Ids of documents and of patients, in one corpus or in all."""

    documents: Sequence[str] = ()
    patients: Sequence[str] = ()
    corpus: str | None = None

    def __len__(self) -> int:
        return len(set(self.documents)) + len(set(self.patients))


@dataclass(frozen=True)
class Deleted:
    """`counts` has the current documents by corpus, and `n_unknown` ids matched nothing.

    A purge also gives the texts that each labelled set lost, why each model may have learnt from any of it,
    and the places that are beyond its reach.
    """

    counts: dict[str, int]
    n_unknown: int
    datasets: dict[str, int] = field(default_factory=dict)
    models: dict[str, str] = field(default_factory=dict)
    unreached: list[Path] = field(default_factory=list)


def delete(writer: Writer, selection: Selection) -> Deleted:
    """Take documents out of the views. Their text stays on disk until compaction and retention drop it."""
    workspace, manifest = writer.workspace, writer.manifest
    found = find_current(workspace, manifest, requests_of(selection, Purged()), selection)
    if found.is_empty():
        raise MedglossError(
            "No current document has any of these ids. Ids are matched exactly, as `documents` shows "
            "them. For a document that is deleted already, --purge still removes what is left."
        )
    keys = found.unique("doc_key")
    delete_documents(workspace, manifest, keys)
    writer.run.documents_deleted += len(keys)
    return Deleted(dict(keys["corpus"].value_counts().rows()), len(selection) - found["request"].n_unique())


def requests_of(selection: Selection, purged: Purged) -> pl.DataFrame:
    """A row for each id, which is in `doc_id` or in `patient_id`, with its mark as the `request`."""
    documents, patients = (
        pl.Series(sorted(set(ids)), dtype=pl.String) for ids in (selection.documents, selection.patients)
    )
    return pl.concat(
        [
            pl.DataFrame({"doc_id": documents, "request": purged.marks("document", documents)}),
            pl.DataFrame({"patient_id": patients, "request": purged.marks("patient", patients)}),
        ],
        how="diagonal",
    )


def matching(rows: pl.DataFrame, requests: pl.DataFrame, corpus: str | None) -> pl.DataFrame:
    rows = rows if corpus is None else rows.filter(corpus=corpus)
    return pl.concat(rows.join(requests.select(id_, "request"), on=id_) for id_ in ("doc_id", "patient_id"))


def find_current(
    workspace: Workspace, manifest: Manifest, requests: pl.DataFrame, selection: Selection
) -> pl.DataFrame:
    """The current documents that are asked for. An id that several corpora have is refused."""
    if selection.corpus is not None and selection.corpus not in manifest.corpora:
        raise MedglossError.unknown("corpus", selection.corpus, manifest.corpora)
    found = pl.concat(
        matching(rows, requests, selection.corpus) for rows in current_rows(workspace, manifest)
    )
    named = found.filter(_REQUEST.is_in(requests.drop_nulls("doc_id")["request"].implode()))
    shared = named.filter(pl.col("content").n_unique().over("doc_id") > 1)
    if len(shared):
        corpora = ", ".join(shared["corpus"].unique().sort())
        raise MedglossError(f"An id belongs to different documents in {corpora}. Choose one with --corpus.")
    return found


def current_rows(workspace: Workspace, manifest: Manifest) -> Iterator[pl.DataFrame]:
    superseded = scan_superseded(workspace, manifest.superseded).collect()
    yield pl.DataFrame(schema=IDENTITIES)
    for folder in manifest.packs():
        yield read_identities(workspace, folder).join(superseded, on="doc_key", how="anti")
