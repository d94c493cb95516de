"""Two workers beside one, each on a core of its own, in `annotate --profile fast`."""

from pathlib import Path

from benchmarks import workspaces as ws
from benchmarks.memory import write_copies
from benchmarks.report import Row
from benchmarks.storage_runs import configure

WORK = "Annotate, `--profile fast`"
N_COPIES = 4


def run(data: Path, scratch: Path) -> list[Row]:
    root = ws.fresh(scratch / "workspace")
    ws.medgloss(root, "ingest", "terminology", data / ws.MESH)
    ws.medgloss(root, "ingest", "corpus", write_copies(data, scratch, N_COPIES))
    one, two = (ws.annotation_speed(configure(root, workers=count), "fast", passes=4) for count in (1, 2))
    return [
        Row(WORK, "Two workers", two.rate, "documents/s", note=two.note()),
        Row(WORK, "One worker", one.rate, "documents/s", two.rate / one.rate, one.note()),
    ]
