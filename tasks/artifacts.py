"""A run's summary as a Prefect artifact: names and figures, and no text from a document."""

from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from datetime import datetime
from pathlib import Path

from prefect.artifacts import create_table_artifact

from medgloss.errors import MedglossError
from medgloss.storage.manifest import Run
from medgloss.storage.outcomes import Ingested, Trained
from medgloss.storage.workspace import Workspace

Figures = Iterator[tuple[str, object]]


def show_run(key: str, workspace: Path, started: datetime, result: object) -> None:
    """Summarise the run that has just ended. A flow that failed before it took the workspace has none."""
    try:
        runs = Workspace(workspace).manifest().runs
    except (MedglossError, OSError):
        return
    # The next run may have begun already.
    for run in [run for run in runs if run.started_at >= started and run.finished_at][-1:]:
        rows = [
            {"figure": name, "value": round(value, 4) if isinstance(value, float) else value}
            for name, value in (*_of_run(run), *_of_result(result, ""))
        ]
        create_table_artifact(rows, key=key, description=f"Run {run.run_id} ({run.flow}): {run.status}")


def _of_run(run: Run) -> Figures:
    if run.error:
        yield "error", run.error
    yield from (("warning", warning) for warning in run.warnings)
    yield from _numbers(run.model_dump(exclude={"run_id"}), "")


def _of_result(result: object, name: str) -> Figures:
    """Of anything else only numbers are taken, and none from deep in a report, whose keys may be words."""
    if isinstance(result, Ingested):
        for source, counts in result.counts.items():
            yield from _numbers(counts, f"{result.kind} {source}")
    elif isinstance(result, Trained):
        yield result.model_id, result.verdict
        yield from _numbers(result.report, result.model_id)
    elif isinstance(result, Mapping):
        yield from _numbers(result, name)
    elif isinstance(result, list | tuple):
        for each in result:
            yield from _of_result(each, name)
    elif is_dataclass(result):
        parts = {field.name: getattr(result, field.name) for field in fields(result)}
        yield from _numbers(parts, name or type(result).__name__.lower())
        for part, value in parts.items():
            yield from _of_result(value, part)


def _numbers(values: Mapping[str, object], owner: str) -> Figures:
    for name, value in values.items():
        if isinstance(value, int | float):
            yield f"{owner}: " * bool(owner) + name.removeprefix("n_").replace("_", " "), value
