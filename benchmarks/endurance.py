"""Kills, a full disk and random sequences of changes. A check that fails stops the benchmark."""

import shutil
from pathlib import Path

from benchmarks.report import Row
from benchmarks.storage_faults import Night, can_mount, survive_full_disk, survive_kills
from benchmarks.storage_runs import without_engine
from benchmarks.storage_sequences import Sequence, with_taggers

N_KILLS = 100
N_SIZES = 12
N_SEQUENCES, N_STEPS = 8, 15


def kills(folder: Path) -> Row:
    counts = survive_kills(Night(folder), N_KILLS)
    note = ", ".join(f"{count} in {phase}" for phase, count in counts.items())
    return Row(
        "SIGKILL, then a rerun that equals an undisturbed run", "medgloss", counts.total(), "kills", note=note
    )


def full_disk(folder: Path) -> Row:
    work = "A full disk, then a rerun that equals an undisturbed run"
    if not can_mount():
        return Row(work, "medgloss", 0, "runs", note="not run: no process may mount a file system here")
    return Row(work, "medgloss", survive_full_disk(folder, N_SIZES), "runs")


def sequences(folder: Path) -> Row:
    template = with_taggers(folder)
    for seed in range(N_SEQUENCES):
        sequence = Sequence(folder / str(seed), seed, template)
        sequence.act(N_STEPS)
        sequence.check()
    work = "Random changes that end equal to a fresh build"
    return Row(work, "medgloss", N_SEQUENCES, "sequences", note=f"{N_STEPS} steps each")


def run(data: Path, scratch: Path) -> list[Row]:
    rows = []
    for check in (kills, full_disk, sequences):
        folder = scratch / check.__name__
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        with without_engine():
            rows.append(check(folder))
    return rows
