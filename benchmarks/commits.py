"""What committing and publishing cost in a workspace with as many shards as all of PubMed."""

import os
import random
import shutil
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks import storage_runs
from benchmarks.report import Row
from benchmarks.storage_runs import note, without_engine, write_notes, write_terms
from medgloss.storage.workspace import Workspace
from medgloss.storage.writer import Writer

N_SHARDS = 28_000
_IN_A_PACK = 16


def milliseconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - started)


def run(data: Path, scratch: Path) -> list[Row]:
    """Every pack is a link to one small one, since the size of the files has no part in these costs."""
    root = scratch / "workspace"
    shutil.rmtree(root, ignore_errors=True)
    notes = write_notes(scratch / "notes.jsonl", [note(random.Random(0), 0)])
    with without_engine():
        storage_runs.run(root, notes, write_terms(scratch / "terms.csv"))
    writer = Writer(workspace := Workspace(root))
    [first] = writer.manifest.shards
    annotations = first.outputs["annotations"]

    def linked(folder: str) -> str:
        copy = workspace.new_folder("copy")
        shutil.copytree(workspace.data / folder, copy, copy_function=os.link, dirs_exist_ok=True)
        return copy.name

    for start in range(1, N_SHARDS, _IN_A_PACK):
        folder, shared = linked(first.folder), {"folder": linked(annotations.folder), "n_shards": _IN_A_PACK}
        for key in range(start, start + _IN_A_PACK):
            own = {
                "folder": folder,
                "first_key": key,
                "outputs": {"annotations": annotations.model_copy(update=shared)},
            }
            writer.manifest.shards.append(first.model_copy(update=own))
    writer.commit()
    new = {"annotations": annotations.model_copy(update={"folder": linked(annotations.folder)})}
    costs = {
        "a shard's commit": lambda: writer.commit_shard(first, new),
        "writing the whole manifest": writer.commit,
        "reading the manifest": workspace.manifest,
        "publishing": writer.publish,
    }
    return [
        Row(f"{N_SHARDS:,} shards: {name}", "medgloss", milliseconds(work), "ms")
        for name, work in costs.items()
    ]
