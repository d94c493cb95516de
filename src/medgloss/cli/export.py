"""`medgloss export`, and what `report` shares with it."""

import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from medgloss.cli.parameters import WorkspaceFlag, with_options
from medgloss.cli.summaries import command
from medgloss.errors import MedglossError
from medgloss.export.options import FORMATS, OmopOptions, Selection, format_of
from medgloss.sql.connection import connect
from medgloss.storage.settings import DEFAULT_WORKSPACE
from medgloss.storage.workspace import Workspace
from medgloss.wording import counted

if TYPE_CHECKING:
    from medgloss.export.omop import Coverage

with_selection = with_options(
    Selection,
    corpora=("--corpus", "Only this corpus. Can be repeated."),
    ids=("--id", "Only the document with this id. Can be repeated."),
    patients=("--patient", "Only this patient's documents. Can be repeated."),
    since="Only documents dated on or after this day, such as 2026-03-01.",
    until="Only documents dated on or before this day.",
    concepts=("--concept", "Only mentions of any kind of this concept, by id or name. Can be repeated."),
    labels=("--label", "Only mentions with this label. Can be repeated."),
    min_score="Only mentions whose concept has at least this score.",
    affirmed=(
        "--affirmed",
        "Leave out mentions that are negated, uncertain, hypothetical, family or allergy.",
    ),
    sample="Only so many documents, drawn at random but the same each time.",
)
Force = Annotated[bool, typer.Option("--force", help="Replace what is at --out.")]


@with_selection
def export(
    out: Annotated[Path, typer.Option("--out", "-o", help="The file to write; for brat, a folder.")],
    options: Selection,
    format: Annotated[
        str | None,
        typer.Option(help=f"One of {', '.join(FORMATS)}. By default, what the suffix of --out names."),
    ] = None,
    athena: Annotated[
        Path | None, typer.Option(help="omop: the folder or zip from Athena, to map concepts through.")
    ] = None,
    vocabulary: Annotated[
        str | None, typer.Option(help="omop: the Athena vocabulary whose codes are the terminology's ids.")
    ] = None,
    note_id_column: Annotated[
        str | None, typer.Option(help="omop: the documents' column that holds note_id. By default, their id.")
    ] = None,
    number_notes: Annotated[
        bool, typer.Option("--number-notes", help="omop: give every document a new note_id.")
    ] = False,
    force: Force = False,
    workspace: WorkspaceFlag = DEFAULT_WORKSPACE,
) -> None:
    """Write the mentions as OMOP NOTE_NLP, PubTator, BioC, brat, JSON Lines or a table."""
    from medgloss.export.write import write_export

    chosen = format_of(out, format)
    omop = OmopOptions(
        athena=athena, vocabulary=vocabulary, note_id_column=note_id_column, number_notes=number_notes
    )
    if chosen != "omop" and omop != OmopOptions():
        raise MedglossError("--athena, --vocabulary, --note-id-column and --number-notes need --format omop.")
    opened = open_for_output(workspace, out)
    with connect(opened) as database:
        done = write_export(database, out, chosen, options, omop, ids=opened.omop_ids, replace=force)
    print(
        f"Exported {counted(done.n_mentions, 'mention')} in {counted(done.n_documents, 'document')} to {out}."
    )
    if done.coverage:
        _show_coverage(done.coverage, omop)
    if n_waiting := count_unannotated(opened, options):
        print(
            f"  Not annotated yet, and so without mentions: {n_waiting:,} of the workspace's documents. "
            f"Run: {command(workspace, 'annotate')}"
        )


def open_for_output(workspace: Path, out: Path) -> Workspace:
    opened = Workspace(workspace)
    target = out.resolve()
    if target.is_relative_to(opened.store) or target in (opened.database, opened.settings_file):
        raise MedglossError(f"{out}: is part of the workspace. Name another path with --out.")
    # A scheduler's signal then unwinds as Ctrl-C does, and leaves no half-written copy of the documents.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    return opened


def count_unannotated(workspace: Workspace, selection: Selection) -> int:
    return sum(
        shard.n_texts
        for shard in workspace.manifest().shards
        if "annotations" not in shard.outputs and shard.corpus in (selection.corpora or [shard.corpus])
    )


def _show_coverage(coverage: "Coverage", options: OmopOptions) -> None:
    def share(part: int, whole: int, noun: str) -> str:
        return f"{part:,} of {counted(whole, noun)} ({part / max(whole, 1):.1%})"

    mentions = share(coverage.n_mapped_mentions, coverage.n_mentions, "linked mention")
    concepts = share(coverage.n_mapped_concepts, coverage.n_concepts, "concept")
    print(f"  Mapped to standard concepts: {mentions}, {concepts}.")
    if not options.athena:
        print("  Every concept id is 0. To map them, give the folder or zip from Athena with --athena.")
    elif coverage.n_source_only:
        found = counted(coverage.n_source_only, "concept")
        print(f"  Found in CONCEPT, with no 'Maps to' in CONCEPT_RELATIONSHIP: {found}.")
    elif coverage.n_concepts and not coverage.n_mapped_concepts and not options.vocabulary:
        print("  If the terminology's ids are one vocabulary's codes, name it, as in --vocabulary SNOMED.")
    if coverage.n_numbered_notes:
        print(
            f"  Given a note_id by medgloss: {counted(coverage.n_numbered_notes, 'document')}, with the "
            "corpus and doc_id in term_modifiers. To use your NOTE table's ids, see --note-id-column."
        )
