"""`medgloss models` and `delete`, which change the manifest alone."""

from typing import Annotated, Any

import typer

from medgloss.cli.parameters import DEFAULT_WORKSPACE, WorkspaceFlag
from medgloss.cli.summaries import command, show_records
from medgloss.errors import MedglossError
from medgloss.storage import models as registry
from medgloss.storage.manifest import Manifest
from medgloss.storage.receipts import drop_receipts
from medgloss.storage.terminologies import remove_release
from medgloss.storage.workspace import Workspace
from medgloss.storage.writer import writing

models = typer.Typer(help="List the trained models, or choose which are active.")

ModelId = Annotated[str, typer.Argument(help="The model's id, such as tagger-2.")]


def model_records(manifest: Manifest) -> list[dict[str, Any]]:
    shown = {"model_id", "language", "method", "dataset", "dev_score", "active"}
    return [model.model_dump(include=shown) for model in manifest.models.values()]


@models.command("list")
def list_models(workspace: WorkspaceFlag = DEFAULT_WORKSPACE) -> None:
    """List the trained models."""
    if records := model_records(Workspace(workspace).manifest()):
        show_records(records)
    else:
        print("No model has been trained. See `medgloss train --help`.")


@models.callback(invoke_without_command=True)
def _models(context: typer.Context, workspace: WorkspaceFlag = DEFAULT_WORKSPACE) -> None:
    context.default_map = {name: {"workspace": workspace} for name in ("list", "activate", "deactivate")}
    if context.invoked_subcommand is None:
        list_models(workspace)


@models.command()
def activate(model: ModelId, workspace: WorkspaceFlag = DEFAULT_WORKSPACE) -> None:
    """Use this model for its step and language."""
    with writing(workspace, "models activate") as writer:
        registry.activate(writer.manifest, model)
    print(f"{model} is now active. To apply it: {command(workspace, 'annotate')}")


@models.command()
def deactivate(model: ModelId, workspace: WorkspaceFlag = DEFAULT_WORKSPACE) -> None:
    """Stop using this model. It is kept, and can be activated again."""
    with writing(workspace, "models deactivate") as writer:
        registry.find_model(writer.manifest, model).active = False
    print(f"{model} is not active. To apply that: {command(workspace, 'annotate')}")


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
