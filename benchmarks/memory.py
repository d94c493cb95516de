"""Time and peak memory of a whole `medgloss run`, on the abstracts and on ten copies of them."""

from pathlib import Path

import polars as pl

from benchmarks import workspaces as ws
from benchmarks.report import Row


def run(data: Path, scratch: Path) -> list[Row]:
    rows = []
    for n_copies in (1, 10):
        path, root = write_copies(data, scratch, n_copies), ws.fresh(scratch / "workspace")
        ws.medgloss(root, "ingest", "terminology", data / ws.MESH)
        usage = ws.medgloss(root, "run", path, "--profile", "fast")
        work = f"`run --profile fast`, {ws.query(root, 'SELECT count(*) FROM documents').item():,} documents"
        note = f"all workers; {usage.private_peak:,.0f} MB private; {usage.seconds:.0f} s in all"
        rows.append(Row(work, "medgloss", usage.peak, "MB", note=note))
    return rows


def write_copies(data: Path, scratch: Path, n_copies: int) -> Path:
    """One table with the abstracts so many times over, under new ids."""
    ws.ingest_abstracts(source := scratch / "source", data)
    documents = ws.query(source, "SELECT doc_id AS id, text FROM documents")
    copies = (documents.with_columns(pl.col("id") + f"-{copy}") for copy in range(n_copies))
    pl.concat(copies).write_csv(scratch / "documents.csv")
    return scratch / "documents.csv"
