"""Workspaces for the benchmarks, made and timed through the command line and the flows."""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import duckdb
import polars as pl
import psutil

MESH = "terminologies/mesh-disease-chemical.tsv"
BC5CDR = "labelled/bc5cdr/CDR_{}Set.PubTator.txt"


@dataclass(frozen=True)
class Usage:
    """A process's wall time, and its peaks of resident and of private memory in MB, with its children's."""

    output: str
    seconds: float
    peak: float
    private_peak: float


@dataclass(frozen=True)
class Speed:
    rate: float
    start_up: float
    usage: Usage

    def note(self) -> str:
        return f"start-up {self.start_up:.1f} s; peak {self.usage.peak:,.0f} MB for all workers"


def measured(*command: object) -> Usage:
    started = time.perf_counter()
    peaks = {"VmRSS": 0.0, "RssAnon": 0.0}
    with psutil.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:

        def watch() -> None:
            while not done.wait(0.1):
                with suppress(OSError, psutil.Error):
                    family = (process, *process.children(recursive=True))
                    status = "".join(Path(f"/proc/{each.pid}/status").read_text() for each in family)
                    for name, peak in peaks.items():
                        peaks[name] = max(peak, sum(map(int, re.findall(rf"{name}:\s*(\d+)", status))) / 1024)

        done, watcher = threading.Event(), threading.Thread(target=watch)
        watcher.start()
        output = process.stdout.read()
        done.set()
        watcher.join()
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Usage(output, time.perf_counter() - started, *peaks.values())


def medgloss(workspace: Path, *words: object) -> Usage:
    return measured(sys.executable, "-m", "medgloss", *words, "--workspace", workspace)


def fresh(workspace: Path) -> Path:
    shutil.rmtree(workspace, ignore_errors=True)
    return workspace


def ingest_abstracts(workspace: Path, data: Path) -> None:
    medgloss(workspace, "ingest", "corpus", data / "abstracts", "--id-column", "pubmedID")


def query(workspace: Path, sql: str) -> pl.DataFrame:
    with duckdb.connect(workspace / "medgloss.duckdb", read_only=True) as database:
        return database.sql(sql).pl()


def ingest_sample(workspace: Path, data: Path, scratch: Path, n_documents: int) -> list[str]:
    """Add so many of the abstracts, and give their texts."""
    ingest_abstracts(source := scratch / "abstracts", data)
    sample = query(source, f"SELECT doc_id, text FROM documents ORDER BY md5(doc_id) LIMIT {n_documents}")
    sample.write_parquet(scratch / "sample.parquet")
    medgloss(workspace, "ingest", "corpus", scratch / "sample.parquet")
    return sample["text"].to_list()


def ingest_bc5cdr(workspace: Path, data: Path, split: str) -> None:
    """The development set counts as training."""
    parts = {"train": ("Training", "Development"), "test": ("Test",)}[split]
    paths = [data / BC5CDR.format(part) for part in parts]
    medgloss(workspace, "ingest", "labels", *paths, "--dataset", "bc5cdr", "--split", split)


def trained_on_bc5cdr(data: Path, workspace: Path) -> Path:
    """A workspace with MeSH, and the default tagger and linker, which are trained only the first time."""
    medgloss(workspace, "ingest", "terminology", data / MESH)
    for split in ("train", "test"):
        ingest_bc5cdr(workspace, data, split)
    for step in ("tagger", "linker"):
        if step not in query(workspace, "FROM models")["step"]:
            medgloss(workspace, "train", step, "--dataset", "bc5cdr")
    return workspace


def evaluate(workspace: Path, *words: str, dataset: str = "bc5cdr") -> dict:
    return json.loads(medgloss(workspace, "evaluate", *words, "--dataset", dataset, "--json").output)


def annotation_speed(workspace: Path, profile: str, *, passes: int, corpus: str = "") -> Speed:
    """Annotate every document so many times in one process, from stored texts to committed mentions.

    The rate is the median of the passes after the first, which also loads the models. Start-up is the time
    from launch to the end of the first pass, less a steady pass: imports, Prefect's server and the models.
    """
    launched = time.time()
    usage = measured(sys.executable, "-m", "benchmarks.workspaces", workspace, profile, passes, corpus)
    (first_end, _, _), *later = (json.loads(line) for line in usage.output.splitlines())
    _, seconds, n_documents = sorted(later, key=lambda each: each[1])[len(later) // 2]
    return Speed(n_documents / seconds, first_end - launched - seconds, usage)


if __name__ == "__main__":
    os.environ["PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL"] = "ERROR"
    from medgloss.flows.annotate import annotate

    for _ in range(int(sys.argv[3])):
        _, annotated = annotate(Path(sys.argv[1]), sys.argv[4] or None, profile=sys.argv[2], force=True)
        print(json.dumps([time.time(), annotated.seconds, annotated.n_documents]))
