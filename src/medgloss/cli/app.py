"""The tree of commands."""

import os
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer

from medgloss.cli import (
    annotate,
    compact,
    delete,
    demo,
    evaluate,
    export,
    fetch,
    ingest,
    learn,
    link,
    models,
    nightly,
    report,
    schedule,
    snapshot,
    sql,
    status,
    train,
)
from medgloss.cli.parameters import Command
from medgloss.storage.settings import WORKSPACE

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
    epilog="Start with `medgloss demo`, then `medgloss run DOCUMENTS --terminology FILE`.",
)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"medgloss {version('medgloss')}")
        raise typer.Exit


@app.callback()
def _root(
    workspace: Annotated[
        Path | None, typer.Option("--workspace", "-w", help="The workspace, for any command.")
    ] = None,
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Annotate biomedical text in bulk: terminologies and documents in, a DuckDB database of mentions out."""
    if workspace:
        os.environ[WORKSPACE] = str(workspace)


_PANELS: dict[str, list[Command | tuple[str, typer.Typer]]] = {
    "Annotate": [demo.demo, annotate.run, annotate.annotate, link.link, fetch.fetch, ("ingest", ingest.app)],
    "Read the results": [sql.sql, report.report, export.export],
    "Train": [
        learn.learn,
        learn.distil,
        annotate.preprocess,
        train.substitute,
        ("train", train.app),
        ("evaluate", evaluate.app),
        ("models", models.models),
    ],
    "Operate": [
        nightly.nightly,
        schedule.schedule,
        status.status,
        delete.delete,
        compact.compact,
        ("snapshot", snapshot.app),
    ],
}
for panel, commands in _PANELS.items():
    for command in commands:
        if isinstance(command, tuple):
            app.add_typer(command[1], name=command[0], rich_help_panel=panel)
        else:
            app.command(rich_help_panel=panel)(command)
