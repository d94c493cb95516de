"""A generated UMLS of real size: ingesting and indexing it, and annotating against it beside MeSH."""

import time
from pathlib import Path

from benchmarks import workspaces as ws
from benchmarks.report import Row
from benchmarks.umls_release import release_in
from medgloss.storage.terminologies import open_terminology
from medgloss.storage.workspace import Workspace

WORK = "Annotate against a full-size UMLS"


def run(data: Path, scratch: Path) -> list[Row]:
    umls, mesh = ws.fresh(scratch / "umls"), ws.fresh(scratch / "mesh")
    release = release_in(scratch.with_name("umls_tables"), data)
    loading = ws.medgloss(umls, "ingest", "terminology", release, "--language", "all")
    ws.medgloss(mesh, "ingest", "terminology", data / ws.MESH)
    for root in (umls, mesh):
        ws.ingest_abstracts(root, data)
    speed, baseline = (ws.annotation_speed(root, "fast", passes=4) for root in (umls, mesh))

    workspace = Workspace(umls)
    (stored,) = workspace.manifest().terminologies.values()
    started = time.perf_counter()
    n_concepts = len(open_terminology(workspace, stored).index.concepts)
    opening = time.perf_counter() - started
    size = f"{stored.n_names:,} names of {n_concepts:,} concepts"
    memory = f"{speed.usage.private_peak:,.0f} MB of private memory for all workers"
    return [
        Row(
            "`ingest terminology`, with the index",
            "medgloss",
            loading.seconds,
            "s",
            note=f"{size}; peak {loading.peak:,.0f} MB",
        ),
        Row("Open that index", "medgloss", 1000 * opening, "ms"),
        Row(WORK, "medgloss", speed.rate, "documents/s", note=memory),
        Row(WORK, "the same against MeSH", baseline.rate, "documents/s", speed.rate / baseline.rate),
    ]
