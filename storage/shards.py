"""A shard's texts, and the results that a stage files under them."""

from collections.abc import Mapping

import polars as pl

from medgloss.storage import tables
from medgloss.storage.corpus import scan_superseded
from medgloss.storage.manifest import Output, Shard
from medgloss.storage.workspace import Workspace


def read_texts(workspace: Workspace, shard: Shard, superseded: str | None) -> pl.DataFrame:
    """The current texts that were first stored in this shard, with their keys and sections."""
    key = pl.col("doc_key")
    own = tables.scan(workspace.table(shard.folder, "keys")).filter(key == pl.col("text_key"))
    current = own.filter(_is_current(workspace, shard, superseded)).select(key).collect().to_series()
    documents = tables.scan(workspace.table(shard.folder, "documents"))
    return (
        documents.select(key, "corpus", "doc_id", "text", "sections")
        .filter(key.is_in(current.implode()))
        .collect()
    )


def write_output(
    workspace: Workspace, stage: str, key: str, texts: pl.DataFrame, results: Mapping[str, pl.DataFrame]
) -> Output:
    """Store a stage's frames, whose `doc` is a row number in `texts`."""
    folder = workspace.new_folder(stage)
    for name, frame in results.items():
        owners = texts.select("doc_key", "corpus", "doc_id")[frame["doc"]]
        tables.write(owners.hstack(frame.drop("doc")), folder, name)
    return Output(folder=folder.name, key=key, n_texts=len(texts), n_rows=len(next(iter(results.values()))))


def read_output(workspace: Workspace, output: Output, name: str, texts: pl.DataFrame) -> pl.DataFrame:
    """A frame as `write_output` took it, for those of its texts that are in `texts`."""
    stored = tables.scan(workspace.table(output.folder, name)).drop("corpus", "doc_id").collect()
    rows = texts.select("doc_key", doc=pl.int_range(pl.len(), dtype=pl.Int32))
    return stored.join(rows, on="doc_key", maintain_order="left").select("doc", pl.exclude("doc", "doc_key"))


def scan_output(workspace: Workspace, shard: Shard, superseded: str | None, stage: str) -> pl.LazyFrame:
    """The rows of current texts, in the table that has the stage's name."""
    rows = tables.scan(workspace.table(shard.outputs[stage].folder, stage))
    return rows.filter(_is_current(workspace, shard, superseded))


def _is_current(workspace: Workspace, shard: Shard, superseded: str | None) -> pl.Expr:
    key = pl.col("doc_key")
    in_shard = key.is_between(shard.first_key, shard.first_key + shard.n_rows)
    gone = scan_superseded(workspace, superseded).filter(in_shard, "text_gone").select(key).collect()
    return ~key.is_in(gone.to_series().implode())
