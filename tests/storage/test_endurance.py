"""Small counts of the checks that `python -m benchmarks endurance` runs in full."""

import random

import pytest

from benchmarks.storage_faults import (
    Night,
    can_mount,
    in_new_process,
    survive_full_disk,
    survive_kills,
    watch,
)
from benchmarks.storage_runs import configure, contents, note, rows, run, write_notes, write_terms
from benchmarks.storage_sequences import Sequence


def test_a_killed_run_loses_nothing_committed(tmp_path):
    assert set(survive_kills(Night(tmp_path), 3)) == {"ingest", "annotate", "compaction"}


@pytest.mark.skipif(not can_mount(), reason="this machine lets no process mount a file system of its own")
def test_a_full_disk_loses_nothing_committed(tmp_path):
    assert survive_full_disk(tmp_path, 1) == 1


def test_any_sequence_of_changes_equals_a_fresh_build(tmp_path):
    sequence = Sequence(tmp_path, seed=3)
    sequence.act(8)
    sequence.check()


def test_the_size_of_shards_changes_nothing(tmp_path):
    rng = random.Random(0)
    notes = write_notes(tmp_path / "notes.jsonl", [note(rng, number) for number in range(6)])
    roots = [configure(tmp_path / str(size), shard_characters=size) for size in (1, 250, 2_000_000)]
    for root in roots:
        run(root, notes, write_terms(tmp_path / "terms.csv"))
    assert contents(roots[0]) == contents(roots[1]) == contents(roots[2])


def test_a_reader_in_another_process_sees_only_whole_runs(tmp_path, ingest):
    rng, stop, seen = random.Random(0), tmp_path / "stop", tmp_path / "seen"
    counts = (
        "SELECT max(run_id), (SELECT count(*) FROM documents), (SELECT count(*) FROM mentions), 0 FROM runs"
    )
    ingest({"d0": "Gout."})
    states = set(rows(ingest.root, counts))
    reader = in_new_process(watch, ingest.root, stop, seen)
    while not seen.exists() and reader.is_alive():
        reader.join(0.05)
    for night in range(1, 3):
        ingest({f"d{number}": note(rng, number)["text"] for number in range(4 * night)})
        states.update(rows(ingest.root, counts))
    stop.touch()
    reader.join()
    found = {tuple(map(int, line.split())) for line in seen.read_text().splitlines()}
    assert reader.exitcode == 0 and len(found) > 1 and found <= states
