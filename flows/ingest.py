"""Ingesting terminologies, documents and labels. An ingest is committed whole, or not at all."""

from collections.abc import Callable
from pathlib import Path

from medgloss.readers.documents.options import DocumentOptions
from medgloss.readers.labels.options import LabelOptions
from medgloss.readers.terminologies.options import DEFAULT_TERMINOLOGY_OPTIONS, TerminologyOptions
from medgloss.storage.compaction import compact
from medgloss.storage.corpus import CorpusChange
from medgloss.storage.manifest import Receipt, digest
from medgloss.storage.outcomes import Ingested
from medgloss.storage.plan import lacks_index
from medgloss.storage.receipts import Ingest, draft_receipt, file_receipt, standing_receipt
from medgloss.storage.rejects import Rejects
from medgloss.storage.terminologies import add_releases
from medgloss.storage.writer import Writer, writing
from medgloss.tasks import index, ingest
from medgloss.tasks.declare import flow

# What an ingest stored: counts by name, its rejects, and notes for the summary.
Stored = tuple[dict[str, dict[str, int]], Rejects, list[str]]


@flow
def ingest_terminology(
    workspace: Path, paths: list[Path], options: TerminologyOptions = TerminologyOptions()
) -> Ingested:
    with writing(workspace, "ingest terminology", create=True) as writer:
        ingested = load_terminology(writer, paths, options)
        build_indexes(writer)
        return ingested


@flow
def ingest_corpus(
    workspace: Path,
    paths: list[Path],
    corpus: str | None = None,
    options: DocumentOptions = DocumentOptions(),
) -> Ingested:
    with writing(workspace, "ingest corpus", create=True) as writer:
        ingested = load_corpus(writer, paths, corpus, options)
        compact(writer)
        return ingested


@flow
def ingest_query(
    workspace: Path, query: str, corpus: str, options: DocumentOptions = DocumentOptions()
) -> Ingested:
    """Ingest the rows of a query on the database whose URL is in MEDGLOSS_DATABASE_URL."""
    with writing(workspace, "ingest corpus", create=True) as writer:
        receipt = Receipt(
            kind="corpus", paths=["query"], name=corpus, options=digest(options), stamp="", content=""
        )
        stored = apply_change(writer, *ingest.read_database(writer.root, query, corpus, options))
        ingested = _filed(writer, receipt, stored)
        compact(writer)
        return ingested


@flow
def ingest_labels(
    workspace: Path, paths: list[Path], dataset: str, options: LabelOptions = LabelOptions(), seed: int = 0
) -> Ingested:
    with writing(workspace, "ingest labels", create=True) as writer:
        return load_labels(writer, paths, dataset, options, seed)


def load_labels(
    writer: Writer, paths: list[Path], dataset: str, options: LabelOptions, seed: int, *, force: bool = False
) -> Ingested:
    datasets = writer.manifest.datasets

    def store() -> Stored:
        datasets[dataset], rejects, notes = ingest.read_label_files(
            writer.root, paths, datasets.get(dataset), options, seed
        )
        return {dataset: datasets[dataset].counts()}, rejects, notes

    return _unless_repeated(writer, Ingest("labels", paths, dataset, (options, seed)), store, force=force)


def load_terminology(
    writer: Writer,
    paths: list[Path],
    options: TerminologyOptions,
    *,
    is_default: bool = False,
    force: bool = False,
) -> Ingested:
    def store() -> Stored:
        releases, rejects = ingest.read_terminology_files(writer.root, paths, options)
        notes = add_releases(writer.manifest, releases, is_default=is_default)
        return (
            {each.name: {"concepts": each.n_concepts, "names": each.n_names} for each in releases},
            rejects,
            notes,
        )

    return _unless_repeated(
        writer, Ingest("terminology", paths, "default" if is_default else None, options), store, force=force
    )


def load_corpus(writer: Writer, paths: list[Path], corpus: str | None, options: DocumentOptions) -> Ingested:
    def store() -> Stored:
        return apply_change(writer, *ingest.read_document_files(writer.root, paths, corpus, options))

    return _unless_repeated(writer, Ingest("corpus", paths, corpus, options), store)


def ensure_terminology(writer: Writer, paths: list[Path] | None = None) -> list[Ingested]:
    """Load the terminology that is given, or the default if there is no other."""
    if paths:
        return [load_terminology(writer, paths, TerminologyOptions())]
    if writer.manifest.terminologies:
        return []
    from medgloss.readers.terminologies.read import default_terminology

    return [load_terminology(writer, [default_terminology()], DEFAULT_TERMINOLOGY_OPTIONS, is_default=True)]


def build_indexes(writer: Writer, *, force: bool = False) -> None:
    for release in writer.manifest.terminologies.values():
        if force or lacks_index(release, "index"):
            release.outputs = {"index": index.index_names(writer.root, release)}
    writer.commit()


def apply_change(writer: Writer, change: CorpusChange, rejects: Rejects) -> Stored:
    change.apply(writer.manifest)
    run = writer.run
    for counts in change.counts.values():
        run.documents_added += counts.get("new", 0)
        run.documents_changed += counts.get("changed", 0)
        run.documents_deleted += counts.get("deleted", 0)
    run.documents_rejected += rejects.count
    run.warnings += change.notes
    return change.counts, rejects, change.notes


def _unless_repeated(
    writer: Writer, request: Ingest, store: Callable[[], Stored], *, force: bool = False
) -> Ingested:
    draft = draft_receipt(writer.manifest, request)
    standing = None if force else standing_receipt(writer.manifest, draft)
    return Ingested.repeat(standing) if standing else _filed(writer, draft, store())


def _filed(writer: Writer, receipt: Receipt, stored: Stored) -> Ingested:
    counts, rejects, notes = stored
    receipt.folder, receipt.n_rejected = rejects.folder, rejects.count
    file_receipt(writer.manifest, receipt, list(counts))
    return Ingested(receipt.kind, counts, rejects.count, rejects.first, notes)
