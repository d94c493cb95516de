"""`medgloss status`."""

import json
from typing import Any

from medgloss.cli.models import model_records
from medgloss.cli.parameters import DEFAULT_WORKSPACE, JsonFlag, WorkspaceFlag
from medgloss.cli.summaries import show_records
from medgloss.storage.manifest import Manifest
from medgloss.storage.plan import unannotated
from medgloss.storage.settings import Settings
from medgloss.storage.workspace import Workspace
from medgloss.storage.writer import ensure_published

_RUNS = 5


def status(as_json: JsonFlag = False, workspace: WorkspaceFlag = DEFAULT_WORKSPACE) -> None:
    """Show what the workspace holds, what is left to annotate, and its last runs."""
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
            run.model_dump(exclude={"finished_at"}) | {"started_at": f"{run.started_at:%Y-%m-%d %H:%M} UTC"}
            for run in manifest.runs[-_RUNS:]
        ],
    }
    n_rejected = sum(receipt.n_rejected for receipt in manifest.receipts)
    if as_json:
        print(json.dumps({"database": str(opened.database), "rejects": n_rejected, **parts}))
        return
    print(f"Database: {opened.database}")
    for name, records in parts.items():
        print(f"\n{name.capitalize()}" + ": none" * (not records))
        show_records(records)
    print(f"\nRejected records: {n_rejected:,}")


def _corpus(manifest: Manifest, settings: Settings, name: str) -> dict[str, Any]:
    return {
        "name": name,
        "documents": sum(shard.n_documents for shard in manifest.shards if shard.corpus == name),
        "to_annotate": sum(shard.n_texts for shard in unannotated(manifest, settings, "standard", name)),
        "to_annotate_fast": sum(shard.n_texts for shard in unannotated(manifest, settings, "fast", name)),
    }
