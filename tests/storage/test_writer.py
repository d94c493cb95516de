import json
import multiprocessing
import os
import resource
import shutil
import stat
import threading

import duckdb
import pytest

from benchmarks.storage_faults import in_new_process
from medgloss.errors import MedglossError
from medgloss.storage.manifest import Model
from medgloss.storage.models import add_model, models_for_corpus, models_for_dataset
from medgloss.storage.settings import Settings
from medgloss.storage.workspace import Workspace
from medgloss.storage.writer import ensure_published, writing

VIEWS = (
    "documents mentions abbreviations concepts concept_names concept_relations runs models metrics rejects"
)


def query(root, sql):
    with duckdb.connect(root / "medgloss.duckdb", read_only=True) as database:
        return database.sql(sql).fetchall()


def new_model(writer, **fields):
    folder = writer.workspace.new_folder("tagger").name
    model = {"step": "tagger", "language": "en", "method": "softmax", "folder": folder, "options": {}}
    return add_model(writer.manifest, Model(**model | fields))


@pytest.fixture
def root(tmp_path):
    with writing(tmp_path / "workspace", "first", create=True) as writer:
        return writer.root


def test_an_empty_workspace_has_every_view(root):
    assert {name for (name,) in query(root, "SHOW TABLES")} >= set(VIEWS.split())
    assert query(root, "SELECT count(*) FROM mentions JOIN documents USING (corpus, doc_id)") == [(0,)]
    assert query(root, "SELECT run_id, flow, status FROM runs") == [(1, "first", "completed")]


def test_the_views_work_when_attached(root):
    with duckdb.connect() as database:
        database.execute(f"ATTACH '{root}/medgloss.duckdb' AS other (READ_ONLY)")
        assert database.sql(
            "SELECT (FROM other.mentions SELECT count(*)), flow FROM other.runs"
        ).fetchall() == [(0, "first")]


def test_nothing_is_open_to_other_users(root):
    assert [path for path in (root, *root.rglob("*")) if stat.S_IMODE(path.stat().st_mode) & 0o077] == []


def test_one_setting_lets_a_group_read(root):
    (root / "medgloss.toml").write_text(f'reader_group = "{root.group()}"')
    with writing(root, "second"):
        pass
    paths = [root, root / "medgloss.duckdb", *Workspace(root).data.rglob("*")]
    assert {stat.S_IMODE(path.stat().st_mode) & 0o067 for path in paths} == {0o040}


def test_a_failed_run_keeps_only_what_it_committed(root):
    with pytest.raises(ValueError, match="private"), writing(root, "second") as writer:
        new_model(writer)
        writer.commit()
        new_model(writer)
        raise ValueError("private words")
    assert query(root, "SELECT model_id FROM models") == [("tagger-1",)]
    assert len(list(Workspace(root).data.glob("tagger-*"))) == 1
    ((status, error),) = query(root, "SELECT status, error FROM runs WHERE run_id = 2")
    assert status == "failed"
    assert "ValueError" in error and "private" not in error


def die_while_writing(root):
    with writing(root, "killed") as writer:
        new_model(writer)
        writer.commit()
        new_model(writer)
        os._exit(9)


def test_a_killed_run_is_tidied_by_the_next(root):
    process = multiprocessing.get_context("fork").Process(target=die_while_writing, args=(root,))
    process.start()
    process.join()
    assert query(root, "SELECT count(*) FROM models") == [(0,)]
    with writing(root, "next"):
        pass
    assert query(root, "SELECT status FROM runs") == [("completed",), ("interrupted",), ("completed",)]
    assert len(list(Workspace(root).data.glob("tagger-*"))) == 1


def publish_under_a_limit(root):
    # This leaves room for DuckDB's log, and none for the views that it then writes out.
    resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))
    with pytest.raises(duckdb.Error), writing(root, "second"):
        pass


def test_views_that_could_not_be_written_out_are_not_swapped_in(root):
    process = in_new_process(publish_under_a_limit, root)
    process.join()
    assert process.exitcode == 0
    assert query(root, "SELECT flow FROM runs") == [("first",)]


def test_a_second_writer_waits(root):
    def write():
        with writing(root, "waiting"):
            pass

    other = threading.Thread(target=write)
    with writing(root, "holding"):
        other.start()
        other.join(0.3)
        assert other.is_alive()
    other.join()
    assert query(root, "SELECT flow FROM runs WHERE status = 'completed'") == [
        ("first",),
        ("holding",),
        ("waiting",),
    ]


def test_replaced_files_stay_for_open_connections(root):
    with duckdb.connect(root / "medgloss.duckdb", read_only=True) as analyst:
        with writing(root, "second"):
            pass
        assert analyst.sql("SELECT flow FROM runs").fetchall() == [("first",)]
    (root / "medgloss.toml").write_text("retention_hours = 0")
    with writing(root, "third"):
        pass
    assert len(list(Workspace(root).data.iterdir())) == 1


def test_a_moved_workspace_is_published_again(root):
    moved = root.with_name("it's [moved] *=1 here")
    shutil.move(root, moved)
    ensure_published(Workspace(moved))
    assert query(moved, "SELECT flow FROM runs") == [("first",)]


def test_a_newer_format_is_refused_untouched(root):
    path = Workspace(root).manifest_file
    path.write_text(newer := json.dumps(json.loads(path.read_text()) | {"format": 99}))
    with pytest.raises(MedglossError, match="Upgrade medgloss"), writing(root, "second"):
        pass
    assert path.read_text() == newer


def test_a_lost_manifest_never_costs_the_data(root):
    workspace = Workspace(root)
    workspace.manifest_file.unlink()
    with pytest.raises(MedglossError, match="is missing"), writing(root, "second", create=True):
        pass
    assert list(workspace.data.iterdir())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("wrokers = 2", "wrokers: there is no such setting"),
        ("[annotate]\nthreshold = 1", "annotate.threshold: there is no such setting"),
        ("[annotate]\nngram_threshold = 2", "at most 1"),
        ("workers = -1", "workers"),
        ("workers 2", "line 1"),
    ],
)
def test_bad_settings_are_named(root, settings, message):
    (root / "medgloss.toml").write_text(settings)
    with pytest.raises(MedglossError, match=message), writing(root, "second"):
        pass


def test_a_later_model_must_beat_the_active_one_on_the_same_set(root):
    with writing(root, "train") as writer:
        assert "tagger-1 is now active" in new_model(writer, dev_set="a", dev_score=0.8, dataset="d")
        assert "does not beat" in new_model(writer, dev_set="a", dev_score=0.8)
        assert "tagger-3 is now active" in new_model(writer, dev_set="a", dev_score=0.9)
        assert "not scored on the same" in new_model(writer, dev_set="b", dev_score=1.0, dataset="d")
        assert "tagger-5 is now active" in new_model(writer, language="zh")
    manifest, settings = writer.manifest, Settings(corpus={"notes": {"tagger": "tagger-2"}})

    def ids(models):
        return models["en"].model_id, models["zh"].model_id

    assert ids(models_for_corpus(manifest, settings, "tagger", "other")) == ("tagger-3", "tagger-5")
    assert ids(models_for_corpus(manifest, settings, "tagger", "notes")) == ("tagger-2", "tagger-2")
    assert ids(models_for_dataset(manifest, "tagger", "d")) == ("tagger-4", "tagger-4")
    assert ids(models_for_dataset(manifest, "tagger", "other")) == ("tagger-3", "tagger-5")
