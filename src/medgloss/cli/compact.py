"""`medgloss compact`."""

from typing import Annotated

import typer

from medgloss.cli.parameters import WorkspaceFlag
from medgloss.storage import compaction
from medgloss.storage.settings import DEFAULT_WORKSPACE
from medgloss.storage.writer import writing
from medgloss.wording import counted


def compact(
    thorough: Annotated[
        bool, typer.Option("--thorough", help="Drop every superseded row, even if that rewrites every file.")
    ] = False,
    workspace: WorkspaceFlag = DEFAULT_WORKSPACE,
) -> None:
    """Merge small files and drop superseded rows. Every run that annotates does this too."""
    with writing(workspace, "compact") as writer:
        done = compaction.compact(writer, thorough=thorough)
    print(
        f"Folders of documents and results: {done.n_before:,} before, {done.n_after:,} now. "
        f"Dropped {counted(done.n_dropped, 'superseded row')}."
    )
