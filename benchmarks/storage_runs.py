"""The real flows on made-up notes, without Prefect's engine, for checks that take hundreds of runs."""

import json
import random
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest import mock

import duckdb

from medgloss.flows import annotate
from medgloss.readers.documents.options import DocumentOptions

TERMS = {"D1": "gout", "D2": "asthma", "D3": "heart failure", "C1": "aspirin", "C2": "insulin"}
_WORDS = [*TERMS.values(), *"no with and the patient has mild fever takes denies today".split()]
# A tagger's score can differ by rounding with the batch that a text is in.
_VIEWS = {
    "documents": "corpus, doc_id, text, patient_id",
    "mentions": "* EXCLUDE (run_id, span_score)",
    "abbreviations": "*",
    "sense_candidates": "*",
    "tokens": "*",
}


@contextmanager
def without_engine() -> Iterator[None]:
    """Flows and tasks run as plain calls, one after another, with no server to start."""

    def call(self, *arguments, **named):
        return self.fn(*arguments, **named)

    def submit(self, *arguments, **named) -> Future:
        future = Future()
        try:
            future.set_result(self.fn(*arguments, **named))
        except Exception as error:
            future.set_exception(error)
        return future

    replaced = {
        "medgloss.tasks.declare._Flow.__call__": call,
        "prefect.Task.__call__": call,
        "prefect.Task.submit": submit,
        "medgloss.tasks.declare.show_run": lambda *arguments: None,
    }
    with ExitStack() as patches:
        for name, replacement in replaced.items():
            patches.enter_context(mock.patch(name, replacement))
        yield


def note(rng: random.Random, number: int) -> dict[str, str]:
    text = " ".join(rng.choices(_WORDS, k=rng.randint(3, 12))).capitalize()
    ending = rng.choice([".", ". Heart failure (HF) is known. HF is stable."])
    return {"id": f"d{number}", "text": text + ending, "patient_id": f"p{rng.randrange(9)}"}


def write_notes(path: Path, notes) -> Path:
    path.write_text("\n".join(map(json.dumps, notes)), "utf-8")
    return path


def write_terms(path: Path, terms: dict[str, str] = TERMS) -> Path:
    path.write_text("concept_id,name\n" + "".join(f"{id_},{name}\n" for id_, name in terms.items()), "utf-8")
    return path


def configure(root: Path, **settings: object) -> Path:
    root.mkdir(parents=True, exist_ok=True)
    lines = (f"{name} = {json.dumps(value)}\n" for name, value in settings.items())
    (root / "medgloss.toml").write_text("".join(lines))
    return root


def run(root: Path, notes: Path, terms: Path | None = None, **options):
    """`medgloss run`, into the corpus `notes`."""
    return annotate.run(root, [notes], terms and [terms], "notes", options=DocumentOptions(**options))


@contextmanager
def opened(root: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    """The published file, as stock DuckDB sees it."""
    with duckdb.connect() as database:
        database.execute(f"ATTACH '{root / 'medgloss.duckdb'}' AS views (READ_ONLY); USE views")
        yield database


def rows(root: Path, query: str) -> list[tuple]:
    with opened(root) as database:
        return database.sql(query).fetchall()


def contents(root: Path) -> dict[str, list[tuple]]:
    """All that a workspace says of its documents, but for the numbers of runs."""
    with opened(root) as database:
        return {
            view: database.sql(f"SELECT {columns} FROM {view} ORDER BY ALL").fetchall()
            for view, columns in _VIEWS.items()
        }
