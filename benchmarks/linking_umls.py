"""The n-gram index of a generated UMLS of real size: building it, opening it, and linking against it.

It uses the workspace that `umls_index` leaves, and keeps the index and the figures of its building.
"""

import json
import sys
import time
from dataclasses import replace
from pathlib import Path

import polars as pl

from benchmarks import workspaces as ws
from benchmarks.linking_data import labelled
from benchmarks.report import Row
from medgloss.linking.links import as_queries
from medgloss.linking.model import CascadeModel
from medgloss.linking.ngrams import build_ngrams
from medgloss.storage.terminologies import open_terminology
from medgloss.storage.workspace import Workspace

WORK = "Link against a full-size UMLS"


def run(data: Path, scratch: Path) -> list[Row]:
    root = scratch.with_name("umls_index") / "umls"
    if not Workspace(root).exists():
        sys.exit("Run the benchmark umls_index first.")
    strings = labelled(data / ws.BC5CDR.format("Development"), scratch).labels["text"].unique().sort()
    (scratch / "strings.json").write_text(json.dumps(strings.to_list()))

    def measured(step: str) -> dict[str, float]:
        usage = ws.measured(sys.executable, "-m", "benchmarks.linking_umls", step, root, scratch)
        return json.loads(usage.output) | {"private": usage.private_peak}

    if not (kept := scratch / "build.json").exists():
        kept.write_text(json.dumps(measured("build")))
    build, link = json.loads(kept.read_bytes()), measured("link")
    size = sum(file.stat().st_size for file in (scratch / "ngrams").iterdir()) / 2**20
    stored = f"{link['names']:,} names; {size:,.0f} MB on disk; peak {build['private']:,.0f} MB private"
    memory = f"{len(strings):,} strings of BC5CDR; peak {link['private']:,.0f} MB private"
    return [
        Row("Build its n-gram index", "medgloss", build["seconds"], "CPU s", note=stored),
        Row("Open that index", "medgloss", 1000 * link["opening"], "CPU ms"),
        Row(WORK, "medgloss", len(strings) / link["seconds"], "strings/CPU s", note=memory),
    ]


if __name__ == "__main__":
    workspace, folder = Workspace(sys.argv[2]), Path(sys.argv[3])
    (release,) = workspace.manifest().terminologies.values()
    terminology = replace(open_terminology(workspace, release), ngram_folder=folder / "ngrams")
    started = time.process_time()
    if sys.argv[1] == "build":
        (folder / "ngrams").mkdir(exist_ok=True)
        build_ngrams(terminology.tables, terminology.index, folder / "ngrams")
        print(json.dumps({"seconds": time.process_time() - started}))
    else:
        cascade = CascadeModel().cascade(terminology)
        opened = time.process_time()
        cascade.rank(as_queries(pl.Series(json.loads((folder / "strings.json").read_bytes()))))
        seconds = {"opening": opened - started, "seconds": time.process_time() - opened}
        print(json.dumps(seconds | {"names": len(terminology.ngrams.names)}))
