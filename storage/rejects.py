"""The records that an ingest refused."""

from dataclasses import dataclass

import polars as pl

from medgloss import frames
from medgloss.storage import tables
from medgloss.storage.manifest import Manifest
from medgloss.storage.workspace import Workspace

_MOST_FOLDERS = 8


@dataclass(frozen=True)
class Rejects:
    folder: str | None = None
    count: int = 0
    first: str | None = None


def store_rejects(workspace: Workspace, rejects: pl.DataFrame) -> Rejects:
    if rejects.is_empty():
        return Rejects()
    folder = workspace.new_folder("rejects")
    tables.write(rejects, folder, "rejects")
    return Rejects(folder.name, len(rejects), "{}, {}: {}".format(*rejects.row(0)))


def pack_rejects(workspace: Workspace, manifest: Manifest) -> bool:
    """Put the rejects of many ingests of files in one folder, and say whether there were that many.

    A receipt without a stamp is replaced at its source's next ingest, so those never pile up.
    """
    receipts = [receipt for receipt in manifest.receipts if receipt.folder and receipt.stamp]
    folders = {receipt.folder: receipt.part for receipt in receipts if receipt.folder}
    if len(folders) <= _MOST_FOLDERS:
        return False
    packed = workspace.new_folder("rejects")
    owners = pl.DataFrame(
        [(each.part or each.folder, each.kind, each.run_id) for each in receipts],
        {"part": pl.String, "kind": pl.String, "run_id": pl.Int32},
        orient="row",
    )
    parts = [
        tables.scan(workspace.table(folder, "rejects"))
        .select(*frames.REJECTS, part=pl.col("part") if is_packed else pl.lit(folder))
        .collect()
        for folder, is_packed in folders.items()
    ]
    tables.write(pl.concat(parts).join(owners, on="part", maintain_order="left"), packed, "rejects")
    for receipt in receipts:
        receipt.folder, receipt.part = packed.name, receipt.part or receipt.folder
    return True
