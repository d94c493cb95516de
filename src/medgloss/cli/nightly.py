"""`medgloss nightly`."""

import sys
from typing import Annotated, cast, get_args

import typer

from medgloss.cli.parameters import DryRun, SchedulerFlag, WorkspaceFlag
from medgloss.cli.summaries import show_ingested, show_processed, show_work
from medgloss.errors import MedglossError
from medgloss.storage.idle import idle_nightly
from medgloss.storage.settings import DEFAULT_WORKSPACE
from medgloss.storage.stages import Stage, night_ahead
from medgloss.storage.workspace import Workspace

_STAGES = ", ".join(get_args(Stage))


def nightly(
    retrain: Annotated[
        bool, typer.Option("--retrain", help="Run the whole DAG: also preprocess and train what is stale.")
    ] = False,
    force: Annotated[
        list[str] | None,
        typer.Option(
            metavar="STAGE", help=f"Redo a stage and what depends on it: {_STAGES}. Can be repeated."
        ),
    ] = None,
    accept: Annotated[
        bool, typer.Option("--accept", help="Publish this run even if it looks like a bad night.")
    ] = False,
    dry_run: DryRun = False,
    scheduler: SchedulerFlag = None,
    workspace: WorkspaceFlag = DEFAULT_WORKSPACE,
) -> None:
    """Ingest what is new in the sources of medgloss.toml, annotate what is stale, compact, and publish."""
    if unknown := set(force or ()) - set(get_args(Stage)):
        raise MedglossError(f"There is no stage {min(unknown)!r}. Choose from {_STAGES}.")
    forced = cast(list[Stage], force or [])
    opened = Workspace(workspace)
    ahead = night_ahead(opened, forced, retrain=retrain)
    if dry_run:
        show_work(ahead)
        return
    night = None if ahead else idle_nightly(opened)
    if not night:
        from medgloss.flows import nightly as flows

        night = flows.nightly(workspace, retrain, forced, accept, scheduler)
    show_ingested(workspace, *night.ingested)
    if night.preprocessed:
        show_processed(night.preprocessed, "Preprocessed", "token")
    for trained in night.trained:
        print(f"Trained {trained.model_id}. {trained.verdict}")
    show_processed(night.annotated, "Annotated", "mention")
    print(f"Database: {opened.database}")
    for warning in night.warnings:
        print(f"Warning: {warning}", file=sys.stderr)
