"""`medgloss ingest`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from medgloss.cli.parameters import DatasetFlag, Paths, WorkspaceFlag, with_options
from medgloss.cli.summaries import show_ingested
from medgloss.errors import MedglossError
from medgloss.readers.documents import options as documents
from medgloss.readers.labels import options as labelled
from medgloss.readers.terminologies import options as terminologies
from medgloss.storage.idle import idle_ingest
from medgloss.storage.receipts import Ingest
from medgloss.storage.settings import DEFAULT_WORKSPACE
from medgloss.storage.sources import DATABASE_URL

app = typer.Typer(no_args_is_help=True, help="Read a terminology, documents or labels into the workspace.")

CorpusName = Annotated[
    str | None, typer.Option(help="The corpus's name. By default, its source's or its file's.")
]


def _formats(names: tuple[str, ...]) -> str:
    return f"Override the recognised format: {', '.join(names)}."


with_document_options = with_options(
    documents.DocumentOptions,
    format=_formats(documents.FORMATS),
    id_column="The column of document ids.",
    text_columns=("--text-column", "A column of text. Repeat it to join several, each as a section."),
    date_column="The column of dates.",
    date_order="How dates such as 03/04/2020 are written: dmy, mdy or ymd.",
    patient_column="The column of patient ids.",
    encounter_column="The column of encounter ids.",
    statuses=("--status", "Keep trials of this status, such as recruiting. Can be repeated."),
    study_types=("--study-type", "Keep trials of this type, such as interventional. Can be repeated."),
    mirror=("--mirror", "Delete the corpus's documents that this input lacks."),
)


@app.command()
@with_options(
    terminologies.TerminologyOptions,
    name="Its name. A new file under a known name replaces the old release.",
    format=_formats(terminologies.FORMATS),
    languages=("--language", "Keep names in this language, such as ENG, or all. Can be repeated."),
    sources=("--source", "Keep names from this vocabulary, such as SNOMEDCT_US. Can be repeated."),
    semantic_types=(
        "--semantic-type",
        "Keep concepts of this type or group, such as T047 or DISO. Can be repeated.",
    ),
)
def terminology(
    paths: Paths, options: terminologies.TerminologyOptions, workspace: WorkspaceFlag = DEFAULT_WORKSPACE
) -> None:
    """Load the UMLS, MeSH, an OBO ontology, a code list, a sense inventory or a table of concepts."""
    ingested = idle_ingest(workspace, "ingest terminology", Ingest("terminology", paths, None, options))
    if not ingested:
        from medgloss.flows.ingest import ingest_terminology

        ingested = ingest_terminology(workspace, paths, options)
    show_ingested(workspace, ingested)


@app.command()
@with_document_options
def corpus(
    options: documents.DocumentOptions,
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="PATH...", help="Files, folders or archives.")
    ] = None,
    corpus: CorpusName = None,
    query: Annotated[
        str | None, typer.Option(help="Read the rows of this SELECT, in place of files.")
    ] = None,
    database: Annotated[
        str | None, typer.Option(help=f"The URL of the database to query. {DATABASE_URL} hides it from `ps`.")
    ] = None,
    workspace: WorkspaceFlag = DEFAULT_WORKSPACE,
) -> None:
    """Load documents: tables, text files, PubMed, PMC, trials, BioC, PubTator, or the rows of a query."""
    if bool(paths) == bool(query) or (database and not query):
        raise MedglossError("Give either the paths of documents, or --query with a database.")
    if query:
        if not (corpus and corpus.strip()):
            raise MedglossError("A query has no name of its own. Give its documents one with --corpus.")
        if database:
            os.environ[DATABASE_URL] = database
        from medgloss.flows.ingest import ingest_query

        ingested = ingest_query(workspace, query, corpus, options)
    elif repeat := idle_ingest(workspace, "ingest corpus", Ingest("corpus", paths or [], corpus, options)):
        ingested = repeat
    else:
        from medgloss.flows.ingest import ingest_corpus

        ingested = ingest_corpus(workspace, paths or [], corpus, options)
    show_ingested(workspace, ingested)


@app.command()
@with_options(
    labelled.LabelOptions,
    split="train, dev or test, or random to ignore the files' splits. By default theirs, else 70/10/20.",
    format=_formats(labelled.FORMATS),
    rename=("--rename", "OLD=NEW renames or merges a label, and *=NEW every other. Can be repeated."),
    drop=("--drop", "Leave out this label. Can be repeated."),
    discontinuous="join makes a discontinuous span one span, and split makes each of its parts one.",
)
def labels(
    paths: Paths,
    dataset: DatasetFlag,
    options: labelled.LabelOptions,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="The seed of the 70/10/20 split.")] = 0,
    workspace: WorkspaceFlag = DEFAULT_WORKSPACE,
) -> None:
    """Add labelled texts to a dataset, for training and scoring models."""
    ingested = idle_ingest(workspace, "ingest labels", Ingest("labels", paths, dataset, (options, seed)))
    if not ingested:
        from medgloss.flows.ingest import ingest_labels

        ingested = ingest_labels(workspace, paths, dataset, options, seed)
    show_ingested(workspace, ingested)
