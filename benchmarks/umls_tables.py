"""A UMLS release of real size read into tables, beside a plain DuckDB copy of its files to Parquet."""

import multiprocessing
import shutil
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import duckdb

from benchmarks.report import Row
from benchmarks.umls_release import QUERIES, release_in
from medgloss.readers.terminologies.options import TerminologyOptions
from medgloss.readers.terminologies.read import read_terminologies


def plain_copy(release: Path, out: Path) -> None:
    """Copy each large file to Parquet with DuckDB's defaults: no filter, no check and no ranking."""
    out.mkdir(parents=True, exist_ok=True)
    with duckdb.connect() as db:
        db.execute("SET enable_progress_bar = false")
        for table in QUERIES:
            file = str(release / "META" / f"{table}.RRF")
            rows = db.read_csv(file, sep="|", quotechar="", escapechar="", header=False, all_varchar=True)
            rows.write_parquet(str(out / f"{table}.parquet"))


def ingest(release: Path, out: Path, languages: tuple[str, ...] = ()) -> None:
    read_terminologies([release], TerminologyOptions(languages=languages), out, out)


def measure(work: Callable[..., None], *arguments: object) -> tuple[float, float, float]:
    """Seconds, CPU seconds and peak gigabytes of a call, in a process of its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measured, work, *arguments).result()


def _measured(work: Callable[..., None], *arguments: object) -> tuple[float, float, float]:
    start, cpu = time.perf_counter(), time.process_time()
    work(*arguments)
    seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
    # getrusage would count the peak of the process that started this one.
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return seconds, cpu, int(status["VmHWM"].split()[0]) * 1024 / 1e9


def run(data: Path, scratch: Path, scale: float = 1.0) -> list[Row]:
    release, out = release_in(scratch, data, scale), scratch / "umls-out"
    gigabytes = sum(file.stat().st_size for file in (release / "META").iterdir()) / 1e9
    figures = {
        "medgloss, English (the default)": measure(ingest, release, out),
        "medgloss, all languages": measure(ingest, release, out, ("all",)),
        "plain DuckDB copy": measure(plain_copy, release, out),
    }
    shutil.rmtree(out)
    # The copy keeps every language, so it is set against the ingest that does too.
    ours = figures["medgloss, all languages"][0]
    return [
        Row(
            f"UMLS release to tables ({gigabytes:.1f} GB)",
            system,
            seconds,
            "s",
            None if system.startswith("medgloss") else seconds / ours,
            f"{cpu:.0f} CPU s, peak {peak:.1f} GB",
        )
        for system, (seconds, cpu, peak) in figures.items()
    ]
