"""A run that is killed, or runs out of disk, or is watched by a reader in another process."""

import inspect
import multiprocessing
import os
import random
import shutil
import signal
import subprocess
import sys
import threading
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from benchmarks.storage_runs import (
    TERMS,
    configure,
    contents,
    note,
    rows,
    run,
    without_engine,
    write_notes,
    write_terms,
)
from medgloss.errors import MedglossError
from medgloss.storage.workspace import Workspace
from medgloss.storage.writer import Writer

_FILE_EVENTS = {"open", "os.mkdir", "os.rename", "os.remove", "os.rmdir", "os.chmod"}
_PHASES = {"publish": "publishing", "compact": "compaction", "annotate_corpora": "annotate"}
_UNPRIVILEGED_MOUNTS = ["unshare", "--map-root-user", "--mount"]


class Night:
    """A workspace, and a run that adds and edits documents, changes the terminology and merges files."""

    def __init__(self, folder: Path, root: Path | None = None) -> None:
        rng = random.Random(0)
        self.folder, self.root = folder, root or folder / "workspace"
        configure(self.root, shard_characters=1200, retention_hours=0, workers=1)
        notes = write_notes(folder / "old.jsonl", [note(rng, number) for number in range(25)])
        run(self.root, notes, write_terms(folder / "terms.csv"))
        self.before = contents(self.root)
        shutil.copytree(self.root, folder / "before")
        write_notes(folder / "new.jsonl", [note(rng, number) for number in range(15, 40)])
        write_terms(folder / "terms.csv", TERMS | {"D4": "fever"})
        self.n_to_annotate = self.run()[1].n_documents
        self.after = contents(self.root)
        assert self.before != self.after

    def reset(self) -> None:
        shutil.rmtree(self.root)
        shutil.copytree(self.folder / "before", self.root)

    def run(self):
        return run(self.root, self.folder / "new.jsonl", self.folder / "terms.csv")

    def check_rerun(self) -> int:
        """The rerun equals an undisturbed run and leaves no stray file. Give how many it annotated."""
        n_annotated = self.run()[1].n_documents
        workspace = Workspace(self.root)
        assert contents(self.root) == self.after
        assert {folder.name for folder in workspace.data.iterdir()} == workspace.manifest().folders()
        assert not any(workspace.temporary.iterdir())
        return n_annotated


def in_new_process(target: Callable, *arguments: object) -> multiprocessing.Process:
    """Polars' threads do not survive a fork, so processes come from one that has only done the imports."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__])
    process = context.Process(target=target, args=arguments)
    process.start()
    return process


def die_at(step: int, delay: float, root: Path, log: Path, work: Callable, *arguments: object) -> None:
    """Do some work, and take SIGKILL `delay` seconds after its `step`th operation on a stored file."""
    descriptor, n_steps = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 0

    def count(event: str, details: tuple) -> None:
        nonlocal n_steps
        if event in _FILE_EVENTS and str(details[0]).startswith(str(root)):
            n_steps += 1
            callers = {frame.function for frame in inspect.stack(0)} if step < 0 or n_steps == step else ()
            phase = next((phase for name, phase in _PHASES.items() if name in callers), "ingest")
            os.write(descriptor, f"step {phase}\n".encode() if callers else b"")
            if n_steps == step:
                kill = threading.Timer(delay, os.kill, (os.getpid(), signal.SIGKILL))
                kill.start() if delay else kill.run()

    def commit_shard(writer: Writer, shard, outputs, commit=Writer.commit_shard) -> None:
        commit(writer, shard, outputs)
        os.write(descriptor, f"committed {shard.n_texts}\n".encode())

    Writer.commit_shard = commit_shard
    sys.addaudithook(count)
    with without_engine():
        work(*arguments)


def logged(log: Path, word: str) -> list[str]:
    return [line.split()[1] for line in log.read_text().splitlines() if line.startswith(word)]


def survive_kills(night: Night, n_kills: int, seed: int = 0) -> Counter[str]:
    """Kill the run in each of its phases in turn, at a random step, and count the kills by phase."""
    rng, log, kills = random.Random(seed), night.folder / "log", Counter[str]()
    night.reset()
    in_new_process(die_at, -1, 0, night.root, log, night.run).join()
    steps: dict[str, list[int]] = {}
    for step, phase in enumerate(logged(log, "step"), 1):
        steps.setdefault(phase, []).append(step)
    while kills.total() < n_kills:
        night.reset()
        step = rng.choice(list(steps.values())[kills.total() % len(steps)])
        # A delay lets the kill land inside Polars' and DuckDB's own writes.
        process = in_new_process(die_at, step, rng.choice([0, rng.random() / 50]), night.root, log, night.run)
        process.join()
        assert process.exitcode in (0, -signal.SIGKILL)
        assert contents(night.root) in (night.before, night.after)
        assert night.check_rerun() <= night.n_to_annotate - sum(map(int, logged(log, "committed")))
        if process.exitcode:
            kills.update(logged(log, "step"))
    return kills


def can_mount() -> bool:
    command = [*_UNPRIVILEGED_MOUNTS, "mount", "-t", "tmpfs", "none", "/mnt"]
    return bool(shutil.which("unshare")) and not subprocess.run(command, capture_output=True).returncode


def survive_full_disk(folder: Path, n_sizes: int) -> int:
    """Run on a real, small file system with ever more room, and give how many of the runs failed."""
    command = [*_UNPRIVILEGED_MOUNTS, sys.executable, "-m", __name__, str(folder), str(n_sizes)]
    return int(
        subprocess.run(command, check=True, stdout=subprocess.PIPE, cwd=Path(__file__).parents[1]).stdout
    )


def _on_small_disk(folder: Path, n_sizes: int) -> int:
    disk = folder / "disk"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "none", disk], check=True)
    night, n_failed = Night(folder, disk / "workspace"), 0
    # The first half run out among the Parquet files, and the rest in the views file that follows them.
    rooms = [round(400_000 * ((size + 0.5) / n_sizes) ** 2) for size in range(n_sizes)]
    for room in rooms:
        night.reset()
        (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - room))
        try:
            night.run()
        except MedglossError as error:
            assert "disk is full" in str(error) or "No space left" in str(error), error
            n_failed += 1
            assert contents(night.root) in (night.before, night.after)
        (disk / "filler").unlink()
        night.check_rerun()
    return n_failed


def watch(root: Path, stop: Path, seen: Path) -> None:
    """Open the database again and again, as an analyst's program does, and note each state."""
    query = """
        SELECT (SELECT max(run_id) FROM runs), count(DISTINCT d.doc_id), count(m.doc_id),
            count(*) FILTER (substr(d.text, start_char + 1, end_char - start_char) <> m.text)
        FROM documents d FULL JOIN mentions m USING (corpus, doc_id)"""
    with seen.open("w", buffering=1) as file:
        while not stop.exists():
            print(*rows(root, query)[0], file=file)


if __name__ == "__main__":
    with without_engine():
        print(_on_small_disk(Path(sys.argv[1]), int(sys.argv[2])))
