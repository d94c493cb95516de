"""A shard's texts, and the results that a stage files under them."""

from collections.abc import Iterable, Mapping

import polars as pl

from medgloss.storage import tables
from medgloss.storage.manifest import Output, Shard
from medgloss.storage.packs import scan_superseded
from medgloss.storage.workspace import Workspace

_KEY = pl.col("doc_key")


def read_texts(workspace: Workspace, shard: Shard, superseded: str | None) -> pl.DataFrame:
    """The current texts that were first stored in this shard, with their keys and sections."""
    own = tables.scan(workspace.table(shard.folder, "keys")).filter(pl.col("text_key") == _KEY)
    current = own.filter(_is_current(workspace, shard, superseded)).select(_KEY).collect().to_series()
    documents = tables.scan(workspace.table(shard.folder, "documents")).filter(in_shard(shard))
    return (
        documents.select(_KEY, "corpus", "doc_id", "text", "sections")
        .collect()
        .filter(_KEY.is_in(current.implode()))
    )


def write_output(
    workspace: Workspace, stage: str, key: str, texts: pl.DataFrame, results: Mapping[str, pl.DataFrame]
) -> Output:
    """Store a stage's frames, whose `doc` is a row number in `texts`."""
    folder = workspace.new_folder(stage)
    for name, frame in results.items():
        owners = texts.select("doc_key", "corpus", "doc_id")[frame["doc"]]
        tables.write(owners.hstack(frame.drop("doc")), folder, name)
    return Output(
        folder=folder.name,
        key=key,
        n_texts=len(texts),
        n_rows=len(results[first_table(stage)]),
        n_failed=len(results.get("failures", ())),
    )


def read_output(workspace: Workspace, output: Output, name: str, texts: pl.DataFrame) -> pl.DataFrame:
    """A frame as `write_output` took it, for those of its texts that are in `texts`."""
    keys = texts["doc_key"]
    near = _KEY.is_between(pl.lit(keys.min(), pl.Int64), pl.lit(keys.max(), pl.Int64))
    stored = tables.scan(workspace.table(output.folder, name)).filter(near).drop("corpus", "doc_id").collect()
    rows = texts.select("doc_key", doc=pl.int_range(pl.len(), dtype=pl.Int32))
    return stored.join(rows, on="doc_key", maintain_order="left").select("doc", pl.exclude("doc", "doc_key"))


def scan_output(workspace: Workspace, shard: Shard, superseded: str | None, stage: str) -> pl.LazyFrame:
    """The rows of current texts, in the stage's first table."""
    rows = tables.scan(workspace.table(shard.outputs[stage].folder, first_table(stage)))
    return rows.filter(_is_current(workspace, shard, superseded))


def first_table(stage: str) -> str:
    return next(iter(tables.SHARD_OUTPUTS.get(stage, [stage])))


def output_folders(shards: Iterable[Shard], stage: str) -> dict[str, list[Shard]]:
    """The shards whose results of a stage lie in each folder."""
    folders: dict[str, list[Shard]] = {}
    for shard in shards:
        if stage in shard.outputs:
            folders.setdefault(shard.outputs[stage].folder, []).append(shard)
    return folders


def in_shard(shard: Shard) -> pl.Expr:
    return _KEY.is_between(shard.first_key, shard.last_key)


def _is_current(workspace: Workspace, shard: Shard, superseded: str | None) -> pl.Expr:
    gone = scan_superseded(workspace, superseded).filter(in_shard(shard), "text_gone").select(_KEY).collect()
    return in_shard(shard) & ~_KEY.is_in(gone.to_series().implode())
