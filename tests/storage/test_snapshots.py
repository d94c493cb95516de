import json
import shutil

import pytest

from benchmarks.storage_runs import configure, contents, rows, run, write_notes
from medgloss.cli import snapshot as commands
from medgloss.errors import MedglossError
from medgloss.storage.snapshots import restore, take_snapshot
from medgloss.storage.workspace import Workspace
from medgloss.storage.writer import writing


def test_a_snapshot_outlives_later_runs_and_is_restored_in_place(ingest, capsys):
    root = configure(ingest.root, retention_hours=0)
    ingest({"1": "Gout.", "2": "Asthma."})
    then, study = contents(root), take_snapshot(Workspace(root), "study").root
    ingest({"1": "Aspirin.", "2": "Fever."}, {"F": "fever"})
    now = contents(root)
    assert contents(study) == then != now
    with pytest.raises(MedglossError, match="never changes"), writing(study, "run"):
        pass
    for name, cause in (("study", "already"), ("../up", "cannot name")):
        with pytest.raises(MedglossError, match=cause):
            take_snapshot(Workspace(root), name)

    commands.restore("study", root)
    assert contents(root) == then
    assert contents(study.with_name("before-run-3")) == now
    commands.delete("study", root)
    capsys.readouterr()
    commands.list_(True, root)
    assert [
        (each["name"], each["documents"]) for each in json.loads(capsys.readouterr().out)["snapshots"]
    ] == [("before-run-3", 2)]
    assert contents(root) == then


def test_a_backup_makes_a_new_workspace_that_carries_on(ingest, tmp_path):
    ingest({"1": "Gout."})
    then = contents(ingest.root)
    take_snapshot(Workspace(ingest.root), "backup", tmp_path / "made")
    shutil.rmtree(ingest.root)
    backup, new = Workspace(shutil.move(tmp_path / "made", tmp_path / "moved")), tmp_path / "new"
    restore(backup, new)
    assert contents(new) == then
    notes = [{"id": "1", "text": "Gout."}, {"id": "2", "text": "Asthma."}]
    assert run(new, write_notes(tmp_path / "more.jsonl", notes))[1].n_documents == 1
    assert rows(new, "SELECT doc_id, run_id FROM mentions ORDER BY 1") == [("1", 1), ("2", 3)]

    ingest({"9": "Gout."})
    with pytest.raises(MedglossError, match="was not taken from"):
        restore(backup, ingest.root)
    with next(backup.data.glob("annotations-*/mentions.parquet")).open("r+b") as file:
        file.write(b"rot")
    with pytest.raises(MedglossError, match="has changed or gone"):
        restore(backup, new)
    assert len(contents(new)["mentions"]) == 2
