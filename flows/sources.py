"""Bringing one source of the settings up to date."""

from dataclasses import replace
from datetime import UTC, datetime

from medgloss.flows.ingest import apply_change, load_labels, load_terminology
from medgloss.storage.arrivals import asked_of, must_read_whole
from medgloss.storage.manifest import Receipt, SourceState
from medgloss.storage.outcomes import Ingested
from medgloss.storage.receipts import file_receipt
from medgloss.storage.sources import CorpusSource, LabelSource, Source, TerminologySource
from medgloss.storage.writer import Writer
from medgloss.tasks.sources import fetch_source, read_new_files, read_new_rows


def load_source(writer: Writer, label: str, name: str, source: Source, *, force: bool) -> Ingested:
    now = datetime.now(UTC)
    if source.fetch:
        fetch_source(writer.root, label)
    paths = source.paths(writer.root)
    match source:
        case TerminologySource():
            ingested = load_terminology(writer, paths, replace(source.options, name=name), force=force)
        case LabelSource():
            ingested = load_labels(writer, paths, name, source.options, source.seed, force=force)
        case CorpusSource():
            ingested = _load_documents(writer, label, name, source, force=force)
    state = writer.manifest.sources.setdefault(label, SourceState(last_news=now))
    if ingested.has_news:
        state.last_news = now
    return ingested


def _load_documents(writer: Writer, label: str, name: str, source: CorpusSource, *, force: bool) -> Ingested:
    manifest, state = writer.manifest, writer.manifest.sources.get(label)
    whole = force or must_read_whole(manifest, label, name, source)
    receipt = Receipt(kind="corpus", paths=[f"sources.{label}"], name=name, options="", stamp="", content="")
    rejected = next((old.folder for old in manifest.receipts if old.paths == receipt.paths), None)
    if source.query:
        news = read_new_rows(writer.root, name, state.marks if state and not whole else [], rejected)
    else:
        news = read_new_files(writer.root, name, state, rejected, writer.run.run_id, whole=whole)
    counts, _, notes = apply_change(writer, news.change, news.fresh)
    receipt.folder, receipt.n_rejected = news.rejects.folder, news.rejects.count
    file_receipt(manifest, receipt, list(counts))
    manifest.sources[label] = SourceState(
        last_news=state.last_news if state else datetime.now(UTC),
        asked=asked_of(source),
        files=news.files,
        marks=news.marks,
    )
    is_repeat = not (counts or news.fresh.count)
    return Ingested("corpus", counts or {name: {}}, news.fresh.count, news.fresh.first, notes, is_repeat)
