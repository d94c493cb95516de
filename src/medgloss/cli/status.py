"""`medgloss status`."""

import json
from dataclasses import asdict
from typing import Any

from medgloss.cli.models import model_records
from medgloss.cli.parameters import JsonFlag, WorkspaceFlag
from medgloss.cli.summaries import show_records, show_work
from medgloss.storage.guards import quiet_sources
from medgloss.storage.manifest import Manifest
from medgloss.storage.plan import count_documents, unannotated
from medgloss.storage.settings import DEFAULT_WORKSPACE, Settings
from medgloss.storage.stages import TRAINING, survey
from medgloss.storage.workspace import Workspace
from medgloss.storage.writer import ensure_published

_RUNS = 5
_OF_RUN = {"run_id", "flow", "status", "started_at", "documents_annotated", "error"}


def status(as_json: JsonFlag = False, workspace: WorkspaceFlag = DEFAULT_WORKSPACE) -> None:
    """Show what the workspace holds, which stages are stale and why, and its last runs."""
    opened = Workspace(workspace)
    ensure_published(opened)
    manifest = opened.manifest()
    parts: dict[str, list[dict[str, Any]]] = {
        "terminologies": [
            {"name": each.name, "version": each.version, "concepts": each.n_concepts, "names": each.n_names}
            for each in manifest.terminologies.values()
        ],
        "corpora": [_corpus(manifest, opened.settings, name) for name in sorted(manifest.corpora)],
        "datasets": [{"name": name, **dataset.counts()} for name, dataset in manifest.datasets.items()],
        "models": model_records(manifest),
        "runs": [
            run.model_dump(include=_OF_RUN) | {"started_at": f"{run.started_at:%Y-%m-%d %H:%M} UTC"}
            for run in manifest.runs[-_RUNS:]
        ],
    }
    n_rejected = sum(receipt.n_rejected for receipt in manifest.receipts)
    stages = survey(opened, manifest)
    warnings = list(quiet_sources(manifest, opened.settings.sources))
    if manifest.last_good:
        warnings.append("A nightly run is unfinished. Analysts see the results from before it.")
    if as_json:
        listed = [asdict(work) | {"stale": bool(work.why)} for work in stages]
        more = {"stages": listed, "warnings": warnings}
        print(json.dumps({"database": str(opened.database), "rejects": n_rejected, **parts, **more}))
        return
    print(f"Database: {opened.database}")
    for name, records in parts.items():
        print(f"\n{name.capitalize()}" + ": none" * (not records))
        show_records(records)
    print("\nStages")
    show_work([work for work in stages if work.why and work.stage not in TRAINING])
    if training := [work for work in stages if work.why and work.stage in TRAINING]:
        print("\nStages that only `nightly --retrain` runs")
        show_work(training)
    print(f"\nRejected records: {n_rejected:,}")
    for warning in warnings:
        print(f"Warning: {warning}")


def _corpus(manifest: Manifest, settings: Settings, name: str) -> dict[str, Any]:
    return {
        "name": name,
        "documents": count_documents(manifest, name),
        "to_annotate": sum(shard.n_texts for shard in unannotated(manifest, settings, "standard", name)),
        "to_annotate_fast": sum(shard.n_texts for shard in unannotated(manifest, settings, "fast", name)),
    }
