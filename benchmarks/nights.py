"""A year of nightly runs beside a fresh build of the same documents: files, and the time of queries."""

import json
import random
import shutil
import time
from pathlib import Path

import polars as pl

from benchmarks import storage_runs
from benchmarks.incremental import abstracts, documents
from benchmarks.report import Row
from benchmarks.storage_runs import configure, opened, without_engine
from benchmarks.workspaces import MESH
from medgloss.flows.nightly import nightly
from medgloss.storage.deletion import Selection, delete
from medgloss.storage.workspace import Workspace
from medgloss.storage.writer import writing

N_NIGHTS = 365
_FIRST, _ADDED, _EDITED, _DELETED = 25_000, 50, 20, 70
_QUERIES = {
    "mentions by concept": "SELECT concept_id, count(*) FROM mentions GROUP BY ALL ORDER BY ALL",
    "patients with a concept": """
        SELECT count(DISTINCT patient_id) FROM mentions JOIN documents USING (corpus, doc_id)
        WHERE concept_name = 'Hypertension' AND NOT negated""",
    "a search of the text": "SELECT count(*) FROM documents WHERE contains(text, 'placebo')",
    "one document's mentions": "SELECT concept_id FROM mentions WHERE doc_id = '777' ORDER BY ALL",
}


def live_a_year(root: Path, data: Path) -> list[int]:
    """Each night a file arrives with new and edited documents, and each month some are deleted.

    Gives the number of files after each night. Runs are seconds apart, so none is kept for open connections.
    """
    rng, texts, inbox = random.Random(0), abstracts(data), root.with_name("inbox")
    inbox.mkdir()
    with (configure(root, retention_hours=0) / "medgloss.toml").open("a") as settings:
        for table, path in (("terminology.mesh", data / MESH), ("corpus.notes", inbox)):
            settings.write(f"[sources.{table}]\npath = {json.dumps(str(path))}\n")
    n_made, n_files = 0, []
    for night in range(N_NIGHTS + 1):
        edited = rng.sample(range(n_made), min(n_made, _EDITED))
        added = range(n_made, n_made := n_made + (_ADDED if night else _FIRST))
        documents(texts, pl.Series([*edited, *added]), pl.lit(night)).write_parquet(
            inbox / f"{night}.parquet"
        )
        nightly(root)
        if night % 30 == 29:
            with writing(root, "delete") as writer:
                delete(writer, Selection(documents=list(map(str, rng.sample(range(n_made), _DELETED)))))
        n_files.append(count_files(root))
    return n_files


def count_files(root: Path) -> int:
    return sum(path.is_file() for path in Workspace(root).store.rglob("*"))


def timed(root: Path, query: str) -> tuple[float, list[tuple]]:
    """The least CPU time of 15 runs, in milliseconds, and the answer."""
    times = []
    with opened(root) as database:
        database.execute("SET threads = 1")
        for _ in range(15):
            started = time.process_time()
            answer = database.sql(query).fetchall()
            times.append(time.process_time() - started)
    return 1000 * min(times), answer


def run(data: Path, scratch: Path) -> list[Row]:
    """The two workspaces are kept for later runs of the benchmark."""
    year, fresh, kept = scratch / "year", scratch / "fresh", scratch / "files.json"
    if not kept.exists():
        shutil.rmtree(scratch)
        scratch.mkdir()
        with without_engine():
            n_files = live_a_year(year, data)
            with opened(year) as database:
                table = database.sql(
                    "SELECT doc_id, text, patient_id FROM documents ORDER BY doc_id::INT"
                ).pl()
            table.write_parquet(scratch / "all.parquet")
            storage_runs.run(configure(fresh, retention_hours=0), scratch / "all.parquet", data / MESH)
        kept.write_text(json.dumps(n_files))
    n_files = json.loads(kept.read_text())
    note = f"at most {max(n_files)} on any night; a fresh build has {count_files(fresh)}"
    rows = [Row(f"Files after {N_NIGHTS} nights", "medgloss", n_files[-1], "files", note=note)]
    for name, query in _QUERIES.items():
        (aged, answer), (new, expected) = timed(year, query), timed(fresh, query)
        assert answer == expected, name
        note = f"{aged:.1f} ms against {new:.1f} ms"
        rows.append(
            Row(
                f"After {N_NIGHTS} nights: {name}", "medgloss", aged / new, "times a fresh build's", note=note
            )
        )
    return rows
