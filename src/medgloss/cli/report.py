"""`medgloss report`."""

from pathlib import Path
from typing import Annotated

import typer

from medgloss.cli.export import Force, count_unannotated, open_for_output, with_selection
from medgloss.cli.parameters import WorkspaceFlag
from medgloss.export.options import Selection
from medgloss.sql.connection import connect
from medgloss.storage.settings import DEFAULT_WORKSPACE
from medgloss.storage.workspace import Workspace


@with_selection
def report(
    options: Selection,
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", help="The file to write. By default, report.html in the workspace."),
    ] = None,
    with_text: Annotated[
        bool, typer.Option("--with-text", help="Include documents, with their ids and highlighted mentions.")
    ] = False,
    force: Force = False,
    workspace: WorkspaceFlag = DEFAULT_WORKSPACE,
) -> None:
    """Write one offline HTML page: the last run, concepts, model scores and, on request, documents."""
    make_report(workspace, out, options, with_text=with_text, force=force)


def make_report(
    workspace: Path, out: Path | None, selection: Selection, *, with_text: bool, force: bool = False
) -> None:
    from medgloss.report.page import write_report

    out = out or Workspace(workspace).report
    opened = open_for_output(workspace, out)
    with connect(opened) as database:
        waiting = count_unannotated(opened, selection)
        scope = write_report(
            database, out, selection, with_text=with_text, replace=force, n_unannotated=waiting
        )
    print(f"Report: {out.absolute()}\n  {scope}")
