"""The student of the default BC5CDR tagger: its F1, and `annotate` with it beside spaCy's CNN."""

import json
import sys
from pathlib import Path

from benchmarks import workspaces as ws
from benchmarks.dictionary import quality_row
from benchmarks.peers import peer_python
from benchmarks.report import Row
from medgloss.neural.hardware import usable_cores

WORK = "Annotate with a student"
N_DOCUMENTS = 3_000


def run(data: Path, scratch: Path) -> list[Row]:
    root = ws.trained_on_bc5cdr(data, scratch / "workspace")
    if ws.query(root, "FROM models WHERE step = 'tagger'").height < 2:
        ws.ingest_abstracts(root, data)
        print(ws.medgloss(root, "distil").output, file=sys.stderr)
    texts = ws.ingest_sample(root, data, scratch, N_DOCUMENTS)
    speed = ws.annotation_speed(root, "standard", passes=2, corpus="sample")
    (scratch / "texts.json").write_text(json.dumps(texts))
    script = Path(__file__).with_name("spacy_peer.py")
    peer = peer_python("spacy", "spacy>=3.8,<3.9")
    rate = float(ws.measured(peer, script, scratch / "texts.json", usable_cores()).output)
    return [
        Row(WORK, "medgloss", speed.rate, "documents/s", note=speed.note()),
        Row(WORK, "spaCy 3.8's CNN", rate, "documents/s", speed.rate / rate),
        quality_row("BC5CDR test, span and label", "the student", ws.evaluate(root, "tagger")),
        quality_row("BC5CDR test, span and id", "the student", ws.evaluate(root, "pipeline")),
    ]
