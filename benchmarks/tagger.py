"""`--profile standard` with the default tagger, beside `transformers.pipeline` with the same weights."""

from pathlib import Path

from benchmarks import workspaces as ws
from benchmarks.dictionary import quality_row
from benchmarks.engine import pipeline_rate
from benchmarks.report import Row
from medgloss.storage.workspace import Workspace

WORK = "Annotate, `--profile standard`"
N_DOCUMENTS = 1_000


def run(data: Path, scratch: Path) -> list[Row]:
    root = scratch / "workspace"
    ws.medgloss(root, "ingest", "terminology", data / ws.MESH)
    if not Workspace(root).manifest().models:
        for split, parts in (("train", ("Training", "Development")), ("test", ("Test",))):
            paths = [data / ws.BC5CDR.format(part) for part in parts]
            ws.medgloss(root, "ingest", "labels", *paths, "--dataset", "bc5cdr", "--split", split)
        for step in ("tagger", "linker"):
            ws.medgloss(root, "train", step, "--dataset", "bc5cdr")
    ws.ingest_abstracts(source := scratch / "abstracts", data)
    sample = ws.query(source, f"SELECT doc_id, text FROM documents ORDER BY md5(doc_id) LIMIT {N_DOCUMENTS}")
    sample.write_parquet(scratch / "sample.parquet")
    ws.medgloss(root, "ingest", "corpus", scratch / "sample.parquet")
    spans, links = ws.evaluate(root, "tagger"), ws.evaluate(root, "pipeline")

    speed = ws.annotation_speed(root, "standard", passes=2)
    rows = [Row(WORK, f"medgloss, {spans['computed_in']}", speed.rate, "documents/s", note=speed.note())]
    folder = Path(ws.query(root, "SELECT path FROM models WHERE active AND step = 'tagger'").item())
    for precision in ("fp32", "bf16"):
        rate = pipeline_rate(folder, sample["text"].to_list(), precision)
        rows.append(
            Row(WORK, f"`transformers.pipeline`, {precision}", rate, "documents/s", speed.rate / rate)
        )
    return [
        *rows,
        quality_row("BC5CDR test, trained, span and label", "medgloss", spans),
        quality_row("BC5CDR test, trained, span and id", "medgloss", links),
    ]
