"""The records that an ingest refused."""

from dataclasses import dataclass

import polars as pl

from medgloss.storage import tables
from medgloss.storage.workspace import Workspace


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
