"""`medgloss run`, `annotate` and `preprocess`."""

from pathlib import Path
from typing import Annotated

import typer

from medgloss.cli.ingest import CorpusName, with_document_options
from medgloss.cli.parameters import DryRun, OneCorpus, Paths, ProfileFlag, SchedulerFlag, WorkspaceFlag
from medgloss.cli.summaries import show_ingested, show_processed, show_work
from medgloss.readers.documents.options import DocumentOptions
from medgloss.readers.terminologies.options import TerminologyOptions
from medgloss.storage.choices import chosen_corpora
from medgloss.storage.idle import idle_annotate, idle_preprocess, idle_run
from medgloss.storage.outcomes import Ingested, Processed
from medgloss.storage.receipts import Ingest
from medgloss.storage.settings import DEFAULT_WORKSPACE
from medgloss.storage.sources import Profile
from medgloss.storage.stages import annotation_work
from medgloss.storage.workspace import Workspace

Force = Annotated[bool, typer.Option("--force", help="Redo documents that are up to date, too.")]


@with_document_options
def run(
    paths: Paths,
    options: DocumentOptions,
    terminology: Annotated[
        list[Path] | None,
        typer.Option(
            help="A terminology to load. Can be repeated. By default those loaded before, else HPO."
        ),
    ] = None,
    corpus: CorpusName = None,
    profile: ProfileFlag = "standard",
    scheduler: SchedulerFlag = None,
    workspace: WorkspaceFlag = DEFAULT_WORKSPACE,
) -> None:
    """Ingest documents, and annotate those that are new or changed."""
    annotate_paths(workspace, paths, terminology, corpus, profile, options, scheduler)


def annotate_paths(
    workspace: Path,
    paths: list[Path],
    terminology: list[Path] | None,
    corpus: str | None,
    profile: Profile,
    options: DocumentOptions,
    scheduler: str | None = None,
) -> None:
    ingests = [Ingest("terminology", terminology, None, TerminologyOptions())] if terminology else []
    outcome = idle_run(workspace, [*ingests, Ingest("corpus", paths, corpus, options)], profile)
    if not outcome:
        from medgloss.flows import annotate as flows

        outcome = flows.run(workspace, paths, terminology, corpus, profile, options, scheduler)
    _show(workspace, *outcome)


def annotate(
    corpus: OneCorpus = None,
    profile: ProfileFlag = "standard",
    force: Force = False,
    dry_run: DryRun = False,
    scheduler: SchedulerFlag = None,
    workspace: WorkspaceFlag = DEFAULT_WORKSPACE,
) -> None:
    """Annotate the documents whose text, terminologies, models or settings have changed."""
    if dry_run:
        opened = Workspace(workspace)
        manifest = opened.manifest()
        corpora = chosen_corpora(manifest, corpus)
        works = [annotation_work(opened, manifest, each, profile, force=force) for each in corpora]
        show_work([work for work in works if work.why])
    elif idle := idle_annotate(workspace, corpus, profile, force=force):
        _show(workspace, [], idle)
    else:
        from medgloss.flows import annotate as flows

        _show(workspace, *flows.annotate(workspace, corpus, profile, force, scheduler))


def preprocess(
    corpus: OneCorpus = None,
    force: Force = False,
    scheduler: SchedulerFlag = None,
    workspace: WorkspaceFlag = DEFAULT_WORKSPACE,
) -> None:
    """Clean and lemmatise the documents into the `tokens` view."""
    processed = idle_preprocess(workspace, corpus, force=force)
    if not processed:
        from medgloss.flows import preprocess as flows

        processed = flows.preprocess(workspace, corpus, force, scheduler)
    show_processed(processed, "Preprocessed", "token")


def _show(workspace: Path, ingested: list[Ingested], annotated: Processed) -> None:
    show_ingested(workspace, *ingested)
    show_processed(annotated, "Annotated", "mention")
    print(f"Database: {Workspace(workspace).database}")
