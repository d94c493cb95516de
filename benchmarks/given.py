"""Workspaces whose mentions are given and not found, made without Prefect."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import polars as pl

from medgloss import frames
from medgloss.readers.terminologies.options import TerminologyOptions
from medgloss.readers.terminologies.read import read_terminologies
from medgloss.storage.changes import record_changes
from medgloss.storage.corpus import store_documents
from medgloss.storage.shards import read_texts, write_output
from medgloss.storage.staging import Staging
from medgloss.storage.terminologies import add_releases, store_release
from medgloss.storage.writer import writing


def store_annotated(
    root: Path,
    corpora: Mapping[str, Iterable[pl.DataFrame]],
    mentions_of: Callable[[pl.DataFrame], pl.DataFrame] | None,
    terminology: Path | None = None,
) -> None:
    """Add documents, and give every stored text its mentions anew. Columns that are left out are NULL."""
    with writing(root, "run", create=True) as writer, writer.workspace.scratch() as scratch:
        workspace, manifest, run = writer.workspace, writer.manifest, writer.run
        if terminology:
            found = read_terminologies([terminology], TerminologyOptions(), scratch, scratch)
            releases = [store_release(workspace, each.folder, each.name, each.version) for each in found]
            add_releases(manifest, releases, is_default=False)
        staging = Staging(scratch, writer.workspace)
        for corpus, batches in corpora.items():
            for batch in batches:
                staging.add(corpus, _filled(batch, frames.DOCUMENTS | frames.ORIGIN))
        if corpora:
            change = store_documents(workspace, manifest, staging.keys(), staging)
            change.apply(manifest)
            run.documents_added = sum(counts.get("new", 0) for counts in change.counts.values())
        for shard in manifest.shards if mentions_of else ():
            texts = read_texts(workspace, shard, manifest.superseded)
            mentions = _filled(mentions_of(texts), frames.MENTIONS)
            results = {
                "mentions": mentions.with_columns(run_id=pl.lit(run.run_id, pl.Int64)),
                "abbreviations": pl.DataFrame(schema=frames.ABBREVIATIONS),
                "candidates": pl.DataFrame(schema=frames.CANDIDATES),
            }
            shard.outputs |= record_changes(workspace, shard, texts, mentions, run.run_id)
            shard.outputs["annotations"] = write_output(workspace, "annotations", "given", texts, results)
            run.documents_annotated += len(texts)
            run.mentions_written += len(mentions)


def _filled(rows: pl.DataFrame, schema: frames.Columns) -> pl.DataFrame:
    return pl.concat([pl.DataFrame(schema=schema), rows], how="diagonal_relaxed").cast(dict(schema))
