"""Time and peak memory of a whole `medgloss run`, on the abstracts and on ten copies of them."""

from pathlib import Path

import polars as pl

from benchmarks import workspaces as ws
from benchmarks.report import Row


def run(data: Path, scratch: Path) -> list[Row]:
    root = ws.fresh(scratch / "source")
    ws.ingest_abstracts(root, data)
    documents = ws.query(root, "SELECT doc_id AS id, text FROM documents")
    rows = []
    for n_copies in (1, 10):
        path = scratch / "documents.csv"
        pl.concat(documents.with_columns(pl.col("id") + f"-{copy}") for copy in range(n_copies)).write_csv(
            path
        )
        root = ws.fresh(scratch / "workspace")
        ws.medgloss(root, "ingest", "terminology", data / ws.MESH)
        usage = ws.medgloss(root, "run", path, "--profile", "fast")
        work = f"`run --profile fast`, {n_copies * len(documents):,} documents"
        rows.append(
            Row(work, "medgloss", usage.peak, "MB", note=f"all workers; {usage.seconds:.0f} s in all")
        )
    return rows
