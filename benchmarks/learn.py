"""`medgloss learn` with no labels: its time, and what it gains on BC5CDR and MSH WSD."""

from pathlib import Path

from benchmarks import workspaces as ws
from benchmarks.dictionary import quality_row
from benchmarks.report import Row
from medgloss.storage.datasets import read_split
from medgloss.storage.workspace import Workspace


def run(data: Path, scratch: Path) -> list[Row]:
    return [*on_bc5cdr(data, scratch), *on_msh_wsd(data, scratch)]


def on_bc5cdr(data: Path, scratch: Path) -> list[Row]:
    """The corpus is the abstracts, and the texts of BC5CDR's training and development sets."""
    root = ws.fresh(scratch / "bc5cdr")
    ws.medgloss(root, "ingest", "terminology", data / ws.MESH)
    ws.ingest_abstracts(root, data)
    texts = [data / ws.BC5CDR.format(part) for part in ("Training", "Development")]
    ws.medgloss(root, "ingest", "corpus", *texts, "--corpus", "bc5cdr")
    ws.ingest_bc5cdr(root, data, "test")
    before = ws.evaluate(root, "pipeline")
    usage = ws.medgloss(root, "learn")
    n_documents = ws.query(root, "SELECT count(*) FROM documents").item()
    after, work = ws.evaluate(root, "pipeline"), "BC5CDR test, no labels"
    return [
        Row(
            f"`learn` on {n_documents:,} abstracts",
            "medgloss",
            usage.seconds,
            "s",
            note=f"{usage.peak:,.0f} MB",
        ),
        quality_row(f"{work}, span and id", "the dictionary", before),
        quality_row(f"{work}, span and id", "after `learn`", after),
        quality_row(f"{work}, span", "the dictionary", before["spans"]),
        quality_row(f"{work}, span", "after `learn`", after["spans"]),
    ]


def on_msh_wsd(data: Path, scratch: Path) -> list[Row]:
    """The corpus is the texts of the training split."""
    root = ws.fresh(scratch / "msh-wsd")
    ws.medgloss(root, "ingest", "terminology", data / "senses/msh-wsd-senses.tsv")
    ws.medgloss(root, "ingest", "labels", data / "senses/msh-wsd", "--dataset", "msh")
    workspace = Workspace(root)
    texts = read_split(workspace, workspace.manifest().datasets["msh"], "train").texts.select(
        "doc_id", "text"
    )
    texts.write_parquet(scratch / "texts.parquet")
    ws.medgloss(root, "ingest", "corpus", scratch / "texts.parquet")
    ws.medgloss(root, "learn", "--no-tagger")
    rows = []
    for name, flags in (("", ()), (", without definitions", ("--without-definitions",))):
        scores = ws.evaluate(root, "senses", *flags, dataset="msh")
        note = (
            f"answers {100 * scores['coverage']:.1f}%, {100 * scores['answered_accuracy']:.1f}% rightly; "
            f"calibration error {100 * scores['calibration_error']:.1f}"
        )
        rows.append(
            Row(f"MSH WSD test, no labels{name}", "medgloss", 100 * scores["accuracy"], "%", note=note)
        )
    return rows
