"""`medgloss delete`."""

from typing import Annotated

import typer

from medgloss.cli.parameters import DEFAULT_WORKSPACE, WorkspaceFlag
from medgloss.cli.summaries import command
from medgloss.errors import MedglossError
from medgloss.storage.receipts import drop_receipts
from medgloss.storage.terminologies import remove_release
from medgloss.storage.writer import writing


def delete(
    terminology: Annotated[str | None, typer.Option(help="The terminology to remove.")] = None,
    dataset: Annotated[str | None, typer.Option(help="The labelled set to remove. Its models stay.")] = None,
    workspace: WorkspaceFlag = DEFAULT_WORKSPACE,
) -> None:
    """Remove a terminology or a labelled set from the workspace."""
    if terminology is None and dataset is None:
        raise MedglossError("Say what to remove, with --terminology or --dataset.")
    with writing(workspace, "delete") as writer:
        if terminology is not None:
            remove_release(writer.manifest, terminology)
        if dataset is not None and writer.manifest.datasets.pop(dataset, None) is None:
            raise MedglossError.unknown("dataset", dataset, writer.manifest.datasets)
        drop_receipts(writer.manifest, "labels")
    if terminology:
        print(f"Removed {terminology}. To drop its mentions: {command(workspace, 'annotate')}")
    if dataset:
        print(f"Removed the dataset {dataset}.")
