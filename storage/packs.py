"""Folders of documents. Each is large, because a query pays for every file, and is cut into small shards."""

from collections.abc import Mapping, Sequence

import polars as pl

from medgloss.storage import tables
from medgloss.storage.manifest import Shard, digest
from medgloss.storage.workspace import Workspace

_SHARDS = 16
_CHARACTERS = 32_000_000
# Short texts make a shard of many rows, each with its own cost.
SIZE = pl.col("text").str.len_chars().cast(pl.Int64) + 50

IDENTITIES = pl.Schema(tables.KEYS | {"corpus": pl.String, "patient_id": pl.String})


def pack_characters(workspace: Workspace) -> int:
    shard = workspace.settings.shard_characters
    return max(shard, min(_SHARDS * shard, _CHARACTERS))


def write_pack(workspace: Workspace, keys: pl.DataFrame, documents: pl.DataFrame) -> list[Shard]:
    """Store rows of one corpus, in the order of their keys. `keys` has the columns of `with_roles`."""
    sizes = documents.select(size=SIZE).to_series()
    cuts = (
        keys.with_columns(sizes, cut=(sizes.cum_sum() - sizes) // workspace.settings.shard_characters)
        .group_by("cut", maintain_order=True)
        .agg(
            first_key=pl.col("doc_key").first(),
            last_key=pl.col("doc_key").last(),
            n_rows=pl.len(),
            n_characters=pl.col("size").sum(),
            n_documents=pl.col("is_current").sum(),
            n_texts=pl.col("holds_text").sum(),
        )
        .drop("cut")
    )
    folder = workspace.new_folder("documents")
    tables.write(keys.select(tables.KEYS.names()), folder, "keys")
    # Groups of four shards are large enough for DuckDB, and small enough for a task that reads one shard.
    documents.write_parquet(
        folder / "documents.parquet", compression="lz4", row_group_size=4 * len(keys) // len(cuts)
    )
    corpus, columns = documents["corpus"][0], digest(repr(documents.schema))
    return [Shard(folder=folder.name, corpus=corpus, columns=columns, **cut) for cut in cuts.to_dicts()]


def with_roles(keys: pl.DataFrame, superseded: pl.DataFrame) -> pl.DataFrame:
    """Add whether each row `is_current`, and whether it `holds_text` that is."""
    gone = pl.col("text_gone")
    return (
        keys.join(superseded, on="doc_key", how="left", maintain_order="left")
        .with_columns(
            is_current=gone.is_null(),
            holds_text=(pl.col("doc_key") == pl.col("text_key")) & ~gone.fill_null(False),
        )
        .drop("text_gone")
    )


def scan_superseded(workspace: Workspace, folder: str | None) -> pl.LazyFrame:
    return (
        tables.scan(workspace.table(folder, "superseded"))
        if folder
        else pl.LazyFrame(schema=tables.SUPERSEDED)
    )


def write_superseded(workspace: Workspace, rows: pl.DataFrame) -> str | None:
    if rows.is_empty():
        return None
    folder = workspace.new_folder("superseded")
    tables.write(rows.sort("doc_key"), folder, "superseded")
    return folder.name


def scan_keys(workspace: Workspace, shards: Sequence[Shard]) -> pl.LazyFrame:
    """The keys in the folders of some shards, current or not, with the `path` of their file."""
    paths = dict.fromkeys(workspace.table(shard.folder, "keys") for shard in shards)
    if not paths:
        return pl.LazyFrame(schema=tables.KEYS | {"path": pl.String})
    return tables.scan_keys(*paths, path_as="path")


def read_identities(workspace: Workspace, folder: str) -> pl.DataFrame:
    """The keys of all a folder's rows, with their corpus and patient."""
    owners = tables.scan(workspace.table(folder, "documents")).select("corpus", "patient_id")
    return tables.scan_keys(workspace.table(folder, "keys")).collect().hstack(owners.collect())


def clash(one: Mapping[str, pl.DataType], other: Mapping[str, pl.DataType]) -> bool:
    """Whether two tables have a column that differs in its type or its letter case."""
    columns = {name.lower(): (name, dtype) for name, dtype in one.items()}
    return any(columns.get(column[0].lower(), column) != column for column in other.items())
