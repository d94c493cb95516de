"""Merging a workspace's small files."""

from pathlib import Path

from medgloss.storage import compaction
from medgloss.storage.writer import writing
from medgloss.tasks.declare import flow


@flow
def compact(workspace: Path, thorough: bool = False) -> compaction.Compacted:
    """Merge small files and drop superseded rows. Every run that annotates does this too."""
    with writing(workspace, "compact") as writer:
        return compaction.compact(writer, thorough=thorough)
