"""The untrained dictionary path beside MedCAT: speed on the abstracts, and F1 on BC5CDR's test set."""

import json
from pathlib import Path

import polars as pl

from benchmarks import workspaces as ws
from benchmarks.peers import peer_python
from benchmarks.report import Row
from medgloss.evaluation.pipeline import score_mentions
from medgloss.neural.hardware import usable_cores
from medgloss.storage.datasets import read_split
from medgloss.storage.terminologies import open_terminology
from medgloss.storage.workspace import Workspace
from medgloss.text.spans import SPAN

SPEED = "Annotate, `--profile fast`"
QUALITY = "BC5CDR test, untrained, span and id"


def run(data: Path, scratch: Path) -> list[Row]:
    root = ws.fresh(scratch / "workspace")
    loading = ws.medgloss(root, "ingest", "terminology", data / ws.MESH)
    ws.ingest_abstracts(root, data)
    ws.ingest_bc5cdr(root, data, "test")
    speed = ws.annotation_speed(root, "fast", passes=4)
    rerun = ws.medgloss(root, "annotate", "--profile", "fast")
    own = ws.evaluate(root, "pipeline", "--profile", "fast")

    workspace = Workspace(root)
    manifest = workspace.manifest()
    test = read_split(workspace, manifest.datasets["bc5cdr"], "test")
    inputs = {
        scratch / "timed.json": ws.query(root, "SELECT text FROM documents"),
        scratch / "scored.json": test.texts,
    }
    for path, texts in inputs.items():
        path.write_text(json.dumps(texts["text"].to_list()))
    script = Path(__file__).with_name("medcat_peer.py")
    usage = ws.measured(
        peer_python("medcat", "medcat>=2.9,<2.10"), script, data / ws.MESH, *inputs, usable_cores()
    )
    peer = json.loads(usage.output)
    found = [(doc, *mention) for doc, mentions in enumerate(peer["mentions"]) for mention in mentions]
    schema = dict.fromkeys(SPAN, pl.Int32) | {"concept_id": pl.String}
    terminologies = [open_terminology(workspace, release) for release in manifest.terminologies.values()]
    theirs = score_mentions(pl.DataFrame(found, schema, orient="row"), test.labels, terminologies)

    peer_note = f"{peer['build_seconds']:.0f} s to build; peak {usage.peak:,.0f} MB for all workers"
    return [
        Row(
            SPEED,
            "medgloss",
            speed.rate,
            "documents/s",
            note=f"{loading.seconds:.0f} s to ingest MeSH; {speed.note()}",
        ),
        Row(SPEED, "MedCAT 2.9", peer["rate"], "documents/s", speed.rate / peer["rate"], peer_note),
        Row("A rerun with nothing changed", "medgloss", rerun.seconds, "s"),
        *(
            quality_row(QUALITY, system, scores)
            for system, scores in (("medgloss", own), ("MedCAT 2.9", theirs))
        ),
    ]


def quality_row(work: str, system: str, scores: dict) -> Row:
    note = f"precision {100 * scores['precision']:.1f}, recall {100 * scores['recall']:.1f}"
    if "with_no_concept" in scores:
        note += f"; {100 * scores['with_no_concept']['f1']:.1f} counting spans with no concept"
    return Row(work, system, 100 * scores["f1"], "F1", note=note)
