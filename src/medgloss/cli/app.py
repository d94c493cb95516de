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


for command in (
    demo.demo,
    annotate.run,
    annotate.annotate,
    nightly.nightly,
    schedule.schedule,
    link.link,
    sql.sql,
    status.status,
    report.report,
    export.export,
):
    app.command()(command)
app.add_typer(ingest.app, name="ingest")
app.add_typer(train.app, name="train")
app.add_typer(evaluate.app, name="evaluate")
app.add_typer(models.models, name="models")
app.add_typer(snapshot.app, name="snapshot")
for command in (annotate.preprocess, train.substitute, fetch.fetch, delete.delete, compact.compact):
    app.command()(command)
