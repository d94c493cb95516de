"""`medgloss models`."""

from typing import Annotated, Any

import typer

from medgloss.cli.parameters import DEFAULT_WORKSPACE, WorkspaceFlag
from medgloss.cli.summaries import command, show_records
from medgloss.storage import models as registry
from medgloss.storage.manifest import Manifest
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
