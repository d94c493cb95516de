"""Fetching the sources that the settings list, and reading what is new in those of documents."""

from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from medgloss import frames
from medgloss.storage import tables
from medgloss.storage.arrivals import Arrivals
from medgloss.storage.corpus import CorpusChange
from medgloss.storage.manifest import SourceState
from medgloss.storage.rejects import Rejects, store_rejects
from medgloss.storage.sources import CorpusSource, Source
from medgloss.storage.workspace import Workspace
from medgloss.tasks.declare import task
from medgloss.tasks.ingest import database_url, store_batches
from medgloss.tasks.reading import read_paths


@dataclass(frozen=True)
class News:
    """`rejects` are all that hold for the source, and `fresh` counts those that no earlier night had."""

    change: CorpusChange
    rejects: Rejects
    fresh: Rejects
    files: str | None = None
    marks: list[str] = field(default_factory=list)


@task
def fetch_source(root: Path, label: str) -> None:
    from medgloss.fetch.sources import fetch

    source = _source(Workspace(root), label)
    if source.fetch:
        fetch(source.fetch.source, source.fetch, source.downloads(root))


@task
def read_new_files(
    root: Path, name: str, state: SourceState | None, rejected: str | None, run_id: int, *, whole: bool
) -> News:
    """`rejected` is the folder of the source's rejects so far."""
    workspace = Workspace(root)
    source = workspace.settings.sources.corpus[name]
    arrivals = Arrivals.find(workspace, source, state, run_id, whole=whole)
    paths = source.paths(root) if len(arrivals.new) or not state else []
    with closing(read_paths(workspace, paths, source.options, arrivals.skipped)) as batches:
        change, found = store_batches(
            workspace, batches, name, source.options, nights=lambda files: arrivals.holders(files)["night"]
        )
    earlier = _read_rejects(workspace, rejected)
    standing = earlier.filter(~arrivals.holders(earlier["file"])["is_new"])
    return replace(_news(workspace, change, found, earlier, standing), files=arrivals.store(workspace))


@task
def read_new_rows(root: Path, name: str, marks: list[str], rejected: str | None) -> News:
    """Rows are read from the watermark before last, which catches those that were committed late."""
    from medgloss.readers.documents.database import read_query, since_watermark

    workspace = Workspace(root)
    source: CorpusSource = workspace.settings.sources.corpus[name]
    url, query, highest = database_url(source.database_variable), source.query or "", None
    if source.watermark:
        query, highest = since_watermark(url, query, source.watermark, marks[0] if marks else None)
    change, found = store_batches(workspace, read_query(url, query, source.options), name, source.options)
    earlier = _read_rejects(workspace, rejected)
    news = _news(workspace, change, found, earlier, earlier if marks else earlier.clear())
    return replace(news, marks=[*marks[-1:], highest] if highest else marks)


def _source(workspace: Workspace, label: str) -> Source:
    return next(source for each, _, source in workspace.settings.sources.listed() if each == label)


def _read_rejects(workspace: Workspace, folder: str | None) -> pl.DataFrame:
    stored = (
        tables.scan(workspace.table(folder, "rejects")) if folder else pl.LazyFrame(schema=frames.REJECTS)
    )
    return stored.collect()


def _news(
    workspace: Workspace,
    change: CorpusChange,
    found: pl.DataFrame,
    earlier: pl.DataFrame,
    standing: pl.DataFrame,
) -> News:
    fresh = found.join(earlier, on=found.columns, how="anti", maintain_order="left")
    rejects = pl.concat([standing, found]).unique(maintain_order=True)
    return News(change, store_rejects(workspace, rejects), store_rejects(workspace, fresh))
