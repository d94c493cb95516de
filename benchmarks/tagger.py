"""`--profile standard` with the default tagger, beside `transformers.pipeline` with the same weights."""

from pathlib import Path

from benchmarks import workspaces as ws
from benchmarks.dictionary import quality_row
from benchmarks.engine import pipeline_rate
from benchmarks.report import Row

WORK = "Annotate, `--profile standard`"
N_DOCUMENTS = 1_000


def run(data: Path, scratch: Path) -> list[Row]:
    root = ws.trained_on_bc5cdr(data, scratch / "workspace")
    texts = ws.ingest_sample(root, data, scratch, N_DOCUMENTS)
    spans, links = ws.evaluate(root, "tagger"), ws.evaluate(root, "pipeline")

    speed = ws.annotation_speed(root, "standard", passes=2)
    rows = [Row(WORK, f"medgloss, {spans['computed_in']}", speed.rate, "documents/s", note=speed.note())]
    folder = Path(ws.query(root, "SELECT path FROM models WHERE active AND step = 'tagger'").item())
    for precision in ("fp32", "bf16"):
        rate = pipeline_rate(folder, texts, precision)
        rows.append(
            Row(WORK, f"`transformers.pipeline`, {precision}", rate, "documents/s", speed.rate / rate)
        )
    return [
        *rows,
        quality_row("BC5CDR test, trained, span and label", "medgloss", spans),
        quality_row("BC5CDR test, trained, span and id", "medgloss", links),
    ]
