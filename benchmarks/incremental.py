"""A million documents in one table, of which a thousand change: its share of a full run's time."""

import json
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq

from benchmarks.report import Row
from benchmarks.workspaces import MESH

N_DOCUMENTS = 1_000_000
_ONE_IN = 1000
_BATCH = 20_000


def abstracts(data: Path) -> pl.Series:
    tables = (pl.read_csv(path, infer_schema=False) for path in sorted((data / "abstracts").glob("*.csv")))
    return pl.concat(table["abstract"] for table in tables).drop_nulls().unique(maintain_order=True)


def documents(texts: pl.Series, numbers: pl.Series, edition: pl.Expr) -> pl.DataFrame:
    """Real abstracts, each made unique by a last sentence."""
    number = pl.col("number")
    return pl.DataFrame({"number": numbers, "text": texts[numbers % len(texts)]}).select(
        id=number.cast(pl.String),
        text=pl.format("{} Record {}, edition {}.", "text", number, edition),
        patient_id=(number // 10).cast(pl.String),
    )


def write_table(path: Path, texts: pl.Series, n_documents: int, edition: int) -> Path:
    """Each edition but the first rewrites another thousandth of the texts, spread evenly."""
    own = (pl.col("number") % _ONE_IN + 1).clip(0, edition + 1) % (edition + 1)
    batches: Iterator[pl.DataFrame] = (
        documents(texts, pl.int_range(start, min(start + _BATCH, n_documents), eager=True), own)
        for start in range(0, n_documents, _BATCH)
    )
    first = next(batches)
    if path.suffix == ".csv":
        with path.open("wb") as file:
            first.write_csv(file)
            for batch in batches:
                batch.write_csv(file, include_header=False)
    else:
        with pq.ParquetWriter(path, first.to_arrow().schema, use_dictionary=False) as writer:
            writer.write_table(first.to_arrow())
            for batch in batches:
                writer.write_table(batch.to_arrow())
    return path


def timed_run(workspace: Path, table: Path, data: Path) -> tuple[float, int]:
    """The seconds that `run` takes and the documents that it annotates, in a process that has started up."""
    command = [sys.executable, "-m", "benchmarks.incremental", workspace, table, data / MESH]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def run(data: Path, scratch: Path, n_documents: int = N_DOCUMENTS) -> list[Row]:
    """The full run reads Parquet, the quickest format, and is kept for later runs of the benchmark."""
    workspace, kept, texts = scratch / "workspace", scratch / "full.json", abstracts(data)
    if not kept.exists():
        shutil.rmtree(workspace, ignore_errors=True)
        seconds, _ = timed_run(workspace, write_table(scratch / "notes.parquet", texts, n_documents, 0), data)
        kept.write_text(json.dumps({"seconds": seconds, "edition": 0}))
    full = json.loads(kept.read_text())
    work = f"{n_documents:,} abstracts in one table"
    rows = [Row(work, "medgloss, the full run", full["seconds"], "s")]
    for suffix in ("parquet", "csv"):
        full["edition"] += 1
        table = write_table(scratch / f"notes.{suffix}", texts, n_documents, full["edition"])
        seconds, n_annotated = timed_run(workspace, table, data)
        kept.write_text(json.dumps(full))
        table.unlink()
        note = f"{seconds:.1f} s; {n_annotated:,} documents annotated"
        rows.append(
            Row(work, f"0.1% changed, from {suffix}", 100 * seconds / full["seconds"], "%", note=note)
        )
    return rows


if __name__ == "__main__":
    import os
    import tempfile

    os.environ["PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL"] = "ERROR"
    from benchmarks.storage_runs import write_terms
    from medgloss.flows import annotate, ingest

    root, path, terminology = map(Path, sys.argv[1:])
    # Start-up: Prefect's server, the imports and the terminology.
    with tempfile.TemporaryDirectory(dir=root.parent) as folder:
        sample = Path(folder, "sample.csv")
        sample.write_text("id,text\n1,No asthma.\n")
        annotate.run(Path(folder, "workspace"), [sample], [write_terms(Path(folder, "terms.csv"))], "notes")
    ingest.ingest_terminology(root, [terminology])
    started = time.perf_counter()
    _, annotated = annotate.run(root, [path], None, "notes")
    print(json.dumps([time.perf_counter() - started, annotated.n_documents]))
