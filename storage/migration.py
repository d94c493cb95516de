"""Bringing a workspace of format 1 up to date. Old folders are left as they are until the next commit."""

import polars as pl

from medgloss.storage import tables
from medgloss.storage.files import link_or_copy
from medgloss.storage.manifest import FORMAT, Manifest, Output
from medgloss.storage.packs import SIZE, scan_superseded, with_roles
from medgloss.storage.shards import first_table
from medgloss.storage.workspace import Workspace


def migrate(workspace: Workspace, manifest: Manifest) -> None:
    """Format 1 has a folder for each shard, fewer counts, and mentions without assertions."""
    superseded = scan_superseded(workspace, manifest.superseded).collect().sort("doc_key")
    for shard in manifest.shards:
        keys = tables.scan(workspace.table(shard.folder, "keys")).collect()
        documents = tables.scan(workspace.table(shard.folder, "documents"))
        shard.last_key = shard.first_key + shard.n_rows - 1
        shard.n_characters = documents.select(SIZE.sum()).collect().item()
        own = superseded.filter(pl.col("doc_key").is_between(shard.first_key, shard.last_key))
        shard.n_dead = len(with_roles(keys, own).filter(is_current=False, holds_text=False))
        for stage, output in shard.outputs.items():
            rows = tables.scan(workspace.table(output.folder, first_table(stage)))
            # Format 1 does not say how many texts were read, so the counts are those of the current ones.
            output.n_texts = shard.n_texts
            gone = own.lazy().filter("text_gone")
            output.n_rows = rows.join(gone, on="doc_key", how="anti").select(pl.len()).collect().item()
        if "annotations" in shard.outputs:
            _add_assertions(workspace, shard.outputs["annotations"])
    manifest.format = FORMAT


def _add_assertions(workspace: Workspace, output: Output) -> None:
    schemas = tables.SHARD_OUTPUTS["annotations"]
    folder = workspace.new_folder("annotations")
    for name, schema in schemas.items():
        path = workspace.table(output.folder, name)
        if tables.scan(path).collect_schema() == schema:
            link_or_copy(path, folder / path.name)
        else:
            rows = pl.concat([pl.DataFrame(schema=schema), tables.scan(path).collect()], how="diagonal")
            tables.write(rows, folder, name)
    output.folder = folder.name
