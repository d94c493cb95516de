"""`medgloss models`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from medgloss.cli.parameters import JsonFlag, WorkspaceFlag
from medgloss.cli.summaries import command, show_records, show_rows
from medgloss.storage import models as registry
from medgloss.storage.manifest import Manifest, Step
from medgloss.storage.settings import DEFAULT_WORKSPACE
from medgloss.storage.workspace import Workspace
from medgloss.storage.writer import writing

models = typer.Typer(help="List and compare the models, choose which are active, export and import them.")

ModelId = Annotated[str, typer.Argument(help="The model's id, such as tagger-2.")]


def model_records(manifest: Manifest) -> list[dict[str, Any]]:
    shown = {"model_id", "language", "method", "dataset", "dev_score", "active"}
    return [model.model_dump(include=shown) for model in manifest.models.values()]


@models.command("list")
def list_models(workspace: WorkspaceFlag = DEFAULT_WORKSPACE) -> None:
    """List the models."""
    if records := model_records(Workspace(workspace).manifest()):
        show_records(records)
    else:
        print("No model has been trained. See `medgloss train --help`.")


@models.callback(invoke_without_command=True)
def _models(context: typer.Context, workspace: WorkspaceFlag = DEFAULT_WORKSPACE) -> None:
    if context.invoked_subcommand is None:
        list_models(workspace)
    else:
        context.default_map = {context.invoked_subcommand: {"workspace": workspace}}


@models.command()
def compare(
    ids: Annotated[list[str], typer.Argument(metavar="MODEL...", help="Two or more models of one step.")],
    as_json: JsonFlag = False,
    workspace: WorkspaceFlag = DEFAULT_WORKSPACE,
) -> None:
    """Show models side by side: the options in which they differ, and their recorded scores."""
    manifest = Workspace(workspace).manifest()
    compared = registry.compare_models(manifest, ids)
    if as_json:
        print(json.dumps(compared))
        return
    names = dict.fromkeys(name for facts in compared.values() for name in facts)
    show_rows(
        [["", *compared], *([name, *(facts.get(name) for facts in compared.values())] for name in names)]
    )
    chosen = [manifest.models[model_id] for model_id in compared]
    if len({model.dev_set for model in chosen}) > 1:
        score = command(workspace, "evaluate", chosen[0].step, "--dataset", "NAME", "--model", "ID")
        print(
            f"Their development sets differ, so dev_score does not rank them. Score each on one set: {score}"
        )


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


@models.command()
def rollback(
    step: Annotated[Step, typer.Argument(help="The kind of model.")],
    language: Annotated[str | None, typer.Option(help="en or zh, where each has an active model.")] = None,
    workspace: WorkspaceFlag = DEFAULT_WORKSPACE,
) -> None:
    """Go back to the model that was active before. Each rollback goes back one more."""
    with writing(workspace, "models rollback") as writer:
        left, restored = registry.roll_back(writer.manifest, step, language)
    print(f"{restored} is active again, in place of {left}. To apply it: {command(workspace, 'annotate')}")


@models.command()
def export(
    model: ModelId,
    out: Annotated[Path | None, typer.Option(help="The file to write. By default, MODEL.zip.")] = None,
    with_words: Annotated[
        bool,
        typer.Option(
            "--with-words", help="Include words learnt from your texts, which can be patients' names."
        ),
    ] = False,
    workspace: WorkspaceFlag = DEFAULT_WORKSPACE,
) -> None:
    """Write a model as one file, which runs on a host with no network."""
    from medgloss.storage.bundles import export_model

    source, out = Workspace(workspace), out or Path(f"{model}.zip")
    blanked = export_model(source, registry.find_model(source.manifest(), model), out, with_words=with_words)
    print(f"Wrote {model} to {out} ({out.stat().st_size / 1e6:,.1f} MB).")
    if blanked:
        print("  Its training wordings are left out, so it may link less well. --with-words keeps them.")
    elif with_words:
        print("  It may hold words from your texts. Guard it as you guard them.")


@models.command("import")
def import_model(
    file: Annotated[Path, typer.Argument(help="A file that `models export` wrote.")],
    workspace: WorkspaceFlag = DEFAULT_WORKSPACE,
) -> None:
    """Add an exported model. It becomes active by the same rule as a trained one."""
    from medgloss.storage.bundles import read_bundle, unpack_bundle

    # A wrong file makes no workspace.
    read_bundle(file)
    with writing(workspace, "models import", create=True) as writer:
        model = unpack_bundle(writer.workspace, file)
        verdict = registry.add_model(writer.manifest, model)
    print(f"Imported {file} as {model.model_id}. {verdict}")
