"""format-1.tar.xz was written by medgloss 0.1.0, in two runs, a preprocess and an ingest of labels."""

import os
import shutil
from pathlib import Path

import pytest

from medgloss.errors import MedglossError
from medgloss.sql.connection import connect
from medgloss.storage import migration
from medgloss.storage.compaction import compact
from medgloss.storage.manifest import FORMAT
from medgloss.storage.workspace import Workspace
from medgloss.storage.writer import ensure_published, writing

MENTIONS = "SELECT doc_id, text, run_id, negated, allergy, cue FROM mentions WHERE doc_id < '3' ORDER BY ALL"
EXPECTED = [
    (*row, None, None, None)
    for row in [("1", "Gout", 1), ("1", "asthma", 1), ("2", "aspirin", 2), ("2", "gout", 2)]
]


@pytest.fixture
def old(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1.tar.xz"), tmp_path, filter="data")
    return Workspace(tmp_path / "workspace")


def query(workspace, sql):
    with connect(workspace) as database:
        return database.sql(sql).fetchall()


def test_a_format_1_workspace_opens_whole(old):
    before = old.manifest()
    assert before.format == 1
    assert query(old, MENTIONS) == EXPECTED
    assert query(old, "SELECT doc_id, ward FROM documents ORDER BY 1") == list(
        zip("1234", ["east", "south", "south", "north"], strict=True)
    )
    views = ["rejects", "runs", "concepts", "abbreviations", "labels", "tokens", "sense_candidates"]
    counts = query(old, "SELECT " + ", ".join(f"(SELECT count(*) FROM {view})" for view in views))[0]
    assert counts[:4] == (1, 4, 5, 1) and all(counts)

    after = old.manifest()
    assert after.format == FORMAT
    assert after.terminologies == before.terminologies
    outputs = [shard.outputs["annotations"] for shard in after.shards]
    assert [output.key for output in outputs] == [shard.outputs["annotations"].key for shard in before.shards]
    assert sum(output.n_texts for output in outputs) == 4
    assert [(sum(output.n_rows for output in outputs),)] == query(old, "SELECT count(*) FROM mentions")


def test_a_migrated_workspace_compacts(old):
    with writing(old.root, "compact") as writer:
        compacted = compact(writer, thorough=True)
    assert (compacted.n_after, compacted.n_dropped) == (3, 1)
    assert query(old, MENTIONS) == EXPECTED


def test_a_migration_that_fails_leaves_format_1(old, monkeypatch):
    before, add = old.manifest_file.read_bytes(), migration._add_assertions
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(migration, "_add_assertions", lambda *arguments: (add(*arguments), 1 / 0))
        ensure_published(old)
    assert old.manifest_file.read_bytes() == before
    assert query(old, MENTIONS) == EXPECTED


def test_a_reader_who_may_not_write_keeps_the_old_views(old, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: False)
    with pytest.raises(MedglossError, match="owner run `medgloss status`"):
        ensure_published(old)
    # Now as if it stood where it was written.
    old.manifest_file.write_text(
        old.manifest().model_copy(update={"published_in": str(old.root)}).model_dump_json()
    )
    before = old.manifest_file.read_bytes(), old.database.read_bytes()
    ensure_published(old)
    assert (old.manifest_file.read_bytes(), old.database.read_bytes()) == before
