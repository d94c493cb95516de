"""`medgloss delete`."""

from pathlib import Path
from typing import Annotated

import typer

from medgloss.cli.parameters import WorkspaceFlag
from medgloss.cli.summaries import command
from medgloss.errors import MedglossError
from medgloss.storage import deletion, purging
from medgloss.storage.deletion import Deleted, Selection
from medgloss.storage.erasure import remove_model
from medgloss.storage.models import find_model
from medgloss.storage.receipts import drop_receipts
from medgloss.storage.settings import DEFAULT_WORKSPACE
from medgloss.storage.terminologies import remove_release
from medgloss.storage.writer import Writer, writing
from medgloss.wording import counted

_LIST = "one on each line, or a table with the column"


def delete(
    document: Annotated[list[str] | None, typer.Option(help="A document's id. Can be repeated.")] = None,
    patient: Annotated[
        list[str] | None, typer.Option(help="A patient's id, for all their documents. Can be repeated.")
    ] = None,
    documents_from: Annotated[Path | None, typer.Option(help=f"A file of ids: {_LIST} doc_id.")] = None,
    patients_from: Annotated[Path | None, typer.Option(help=f"A file of ids: {_LIST} patient_id.")] = None,
    corpus: Annotated[str | None, typer.Option(help="Look for the ids in this corpus only.")] = None,
    purge: Annotated[
        bool,
        typer.Option(
            "--purge", help="Erase from every file and snapshot now, and keep out of later ingests."
        ),
    ] = False,
    lift: Annotated[bool, typer.Option("--lift", help="Let purged ids be ingested again.")] = False,
    model: Annotated[list[str] | None, typer.Option(help="A model to remove. Can be repeated.")] = None,
    terminology: Annotated[str | None, typer.Option(help="The terminology to remove.")] = None,
    dataset: Annotated[str | None, typer.Option(help="The labelled set to remove. Its models stay.")] = None,
    workspace: WorkspaceFlag = DEFAULT_WORKSPACE,
) -> None:
    """Remove documents, a patient's documents, a model, a terminology or a labelled set."""
    selection = Selection(
        _ids(document, documents_from, of_patients=False),
        _ids(patient, patients_from, of_patients=True),
        corpus,
    )
    models, named = list(dict.fromkeys(model or ())), terminology is not None or dataset is not None
    if not (selection or models or named):
        raise MedglossError(
            "Say what to remove, with --document, --patient, --model, --terminology or --dataset."
        )
    if corpus is not None and not selection:
        raise MedglossError("--corpus says where to look for ids. Give some, with --document or --patient.")
    if purge and named:
        raise MedglossError("--purge is for documents, patients and models. Remove the rest without it.")
    if lift and (purge or models or named):
        raise MedglossError("--lift takes only the documents and patients to allow again.")

    with writing(workspace, "lift" if lift else "purge" if purge else "delete", purging=purge) as writer:
        if lift:
            lines = [
                f"Lifted the purge of {counted(purging.lift(writer, selection), 'id')}. To read them back, "
                f"ingest their source, or run: {command(workspace, 'nightly', '--force', 'ingest')}"
            ]
        elif purge:
            lines = _purged(purging.purge(writer, selection, models), selection, workspace)
        else:
            lines = _deleted(deletion.delete(writer, selection), selection) if selection else []
            lines += _remove(writer, models, terminology, dataset, workspace)
    print(*lines, *(f"Removed the model {model_id}." for model_id in models), sep="\n")


def _ids(given: list[str] | None, file: Path | None, *, of_patients: bool) -> list[str]:
    ids = [each.strip() for each in given or ()]
    if not all(ids):
        raise MedglossError("An id is empty. Check the values of --document and --patient.")
    if file is None:
        return ids
    from medgloss.readers.documents.columns import ID_NAMES, PATIENT_NAMES
    from medgloss.readers.id_lists import read_ids

    return ids + read_ids(file, PATIENT_NAMES if of_patients else ID_NAMES)


def _remove(
    writer: Writer, models: list[str], terminology: str | None, dataset: str | None, workspace: Path
) -> list[str]:
    manifest, lines = writer.manifest, []
    for model_id in models:
        remove_model(manifest, find_model(manifest, model_id).model_id)
    if terminology is not None:
        remove_release(manifest, terminology)
        lines.append(f"Removed {terminology}. To drop its mentions: {command(workspace, 'annotate')}")
    if dataset is not None:
        if manifest.datasets.pop(dataset, None) is None:
            raise MedglossError.unknown("dataset", dataset, manifest.datasets)
        drop_receipts(manifest, "labels")
        lines.append(f"Removed the dataset {dataset}.")
    return lines


def _deleted(deleted: Deleted, selection: Selection) -> list[str]:
    return [
        *(f"Corpus {name}: deleted {counted(count, 'document')}." for name, count in deleted.counts.items()),
        *_unknown(deleted, selection),
        "Their text stays on disk for now, and an ingest can bring them back. To prevent both, add --purge.",
    ]


def _purged(deleted: Deleted, selection: Selection, workspace: Path) -> list[str]:
    lines = [f"Corpus {name}: purged {counted(count, 'document')}." for name, count in deleted.counts.items()]
    lines += [f"Dataset {name}: purged {counted(count, 'text')}." for name, count in deleted.datasets.items()]
    lines += _unknown(deleted, selection)
    if selection:
        lines.append(
            f"No earlier version is left, and later ingests will leave out {counted(len(selection), 'id')}."
        )
    if deleted.models:
        flags = [word for model_id in deleted.models for word in ("--model", model_id)]
        lines += ["These models may hold words from the purged text:"]
        lines += [f"  {model_id}: {why}" for model_id, why in deleted.models.items()]
        lines += [f"  Train them again, then erase these: {command(workspace, 'delete', '--purge', *flags)}"]
    elif selection:
        lines.append("No model in the workspace was trained on the purged text.")
    if deleted.unreached:
        lines += ["Not searched or changed:", *(f"  {path}" for path in deleted.unreached)]
    return lines


def _unknown(deleted: Deleted, selection: Selection) -> list[str]:
    return [f"Nothing matched {deleted.n_unknown:,} of {counted(len(selection), 'id')}."] * bool(
        deleted.n_unknown
    )
