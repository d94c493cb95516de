"""`medgloss link`."""

from pathlib import Path
from typing import Annotated

import typer

from medgloss.cli.parameters import WorkspaceFlag
from medgloss.cli.summaries import show_ingested
from medgloss.errors import MedglossError
from medgloss.readers.terminologies.options import TerminologyOptions
from medgloss.storage.idle import idle_ingest
from medgloss.storage.manifest import Model, Release
from medgloss.storage.models import models_for_corpus
from medgloss.storage.receipts import Ingest
from medgloss.storage.settings import DEFAULT_WORKSPACE
from medgloss.storage.workspace import Workspace
from medgloss.wording import counted


def link(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A CSV, TSV, xlsx or Parquet table with a header.")
    ],
    out: Annotated[Path, typer.Option(help="The table to write: .csv, .tsv, .xlsx or .parquet.")],
    column: Annotated[
        str | None, typer.Option(help="The column of terms, if the table does not show it.")
    ] = None,
    terminology: Annotated[
        list[Path] | None,
        typer.Option(
            help="A terminology to load and link to. Can be repeated. By default all loaded, else HPO."
        ),
    ] = None,
    workspace: WorkspaceFlag = DEFAULT_WORKSPACE,
) -> None:
    """Add concept_id, concept_name, score and method to a table's column of terms."""
    import polars as pl

    from medgloss.linking.column import Table, link_terms, with_links
    from medgloss.spreadsheets import check_destination, write_table
    from medgloss.storage.linkers import open_for_terms

    check_destination(out)
    if out.exists() and file.exists() and out.samefile(file):
        raise MedglossError(
            f"{out}: is the input too, whose layout and other sheets would be lost. Name a new file."
        )
    table = Table.read(file, column)
    releases, models = _prepared(workspace, terminology)
    links = link_terms(table.terms, *open_for_terms(Workspace(workspace), releases, models))
    result = with_links(table.rows, links)
    # Excel needs the mark only for letters outside ASCII, and some programs take it for part of the header.
    texts = [pl.Series(result.columns), *result.select(pl.col(pl.String))]
    write_table([result], out, bom=any(each.str.contains(r"[^\x00-\x7f]").any() for each in texts))

    n_terms, n_linked = table.terms.count(), links.drop_nulls("concept_id")["row"].n_unique()
    names = " and ".join(release.name for release in releases)
    print(f"Linked {n_linked:,} of {counted(n_terms, 'term')} in the column {table.column} to {names}.")
    for note in table.notes:
        print(f"  {note}")
    added = ", ".join(result.columns[table.rows.width :])
    print(f"Wrote {counted(len(result), 'row')} to {out}, adding {added}.")


def _prepared(root: Path, paths: list[Path] | None) -> tuple[list[Release], dict[str, Model]]:
    """The terminologies to link to and the active linkers. Prefect starts only if an index is missing."""
    from medgloss.storage.linkers import lacking_indexes

    workspace = Workspace(root)
    repeat = paths and idle_ingest(root, "link", Ingest("terminology", paths, None, TerminologyOptions()))
    names = set(repeat.counts) if repeat else set()
    if workspace.exists() and (repeat or not paths):
        releases, models = _in_use(workspace, names)
        if releases and not any(lacking_indexes(release, models.values()) for release in releases):
            return releases, models
    from medgloss.flows.link import prepare_linking

    ingested = prepare_linking(root, paths)
    show_ingested(root, *ingested)
    return _in_use(workspace, {name for each in ingested for name in each.counts})


def _in_use(workspace: Workspace, names: set[str]) -> tuple[list[Release], dict[str, Model]]:
    manifest = workspace.manifest()
    releases = [
        release for name, release in sorted(manifest.terminologies.items()) if name in names or not names
    ]
    return releases, models_for_corpus(manifest, workspace.settings, "linker", None)
