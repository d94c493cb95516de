"""The closing summaries of commands."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from medgloss.storage.manifest import Kind
from medgloss.storage.outcomes import Ingested, Processed, Trained
from medgloss.storage.settings import DEFAULT_WORKSPACE
from medgloss.storage.stages import Work
from medgloss.wording import counted

_NAMES = {"terminology": "Terminology", "corpus": "Corpus", "labels": "Dataset"}


def command(workspace: Path, *words: str) -> str:
    """A command to suggest, as the user would type it."""
    flag = [] if workspace == DEFAULT_WORKSPACE else ["--workspace", str(workspace)]
    return shlex.join(["medgloss", *words, *flag])


def show_ingested(workspace: Path, *outcomes: Ingested) -> None:
    for ingested in outcomes:
        for name, counts in ingested.counts.items():
            stored = "unchanged" if ingested.is_repeat else _stored(ingested.kind, counts)
            print(f"{_NAMES[ingested.kind]} {name}: {stored}.")
        if not ingested.counts:
            print("The input holds no documents.")
        for note in ingested.notes:
            print(f"  {note}")
        if ingested.n_rejected:
            first = f" The first: {ingested.first_reject}." if ingested.first_reject else ""
            print(f"  Rejected: {counted(ingested.n_rejected, 'record')}.{first}")
            print(f"  See them all: {command(workspace, 'sql', 'SELECT * FROM rejects')}")


def show_processed(processed: Processed, verb: str, noun: str) -> None:
    work = f"{verb} {counted(processed.n_documents, 'document')}"
    if processed.n_documents:
        work += f" in {processed.seconds:.1f} s: {counted(processed.n_rows, noun)}"
    print(f"{work}." + f" {processed.n_current:,} were up to date." * bool(processed.n_current))
    if processed.n_failed:
        print(f"  {counted(processed.n_failed, 'document')} could not be annotated: see the view `rejects`.")


def show_trained(trained: Trained) -> None:
    print(f"Trained {trained.model_id}.")
    show_values(trained.report)
    print(trained.verdict)


def show_work(works: Sequence[Work]) -> None:
    if not works:
        print("Nothing is stale.")
    show_records([{"stage": w.stage, "of": w.name, "ahead": w.ahead, "stale because": w.why} for w in works])


def show_values(values: Mapping[str, Any]) -> None:
    """A line for each plain value."""
    plain = {name: value for name, value in values.items() if isinstance(value, str | int | float)}
    show_rows((name.removeprefix("n_").replace("_", " "), value) for name, value in plain.items())


def show_records(records: Sequence[Mapping[str, Any]]) -> None:
    if records:
        show_rows([list(records[0]), *(list(record.values()) for record in records)])


def show_rows(rows: Iterable[Sequence[Any]]) -> None:
    cells = [[_cell(value) for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  " + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def _stored(kind: Kind, counts: Mapping[str, int]) -> str:
    listed = ", ".join(f"{count:,} {what}" for what, count in counts.items() if what != "labels")
    total = sum(counts.values())
    if kind == "labels":
        return (
            f"{counted(counts['labels'], 'label')} in {counted(total - counts['labels'], 'text')} ({listed})"
        )
    return f"{counted(total, 'document')} ({listed or 'nothing to store'})" if kind == "corpus" else listed


def _cell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return f"{value:,}" if isinstance(value, int) else f"{value:.4f}"
    return "-" if value is None else str(value)
