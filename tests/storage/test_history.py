import polars as pl
import pytest

from benchmarks.storage_runs import rows, run
from medgloss.storage import changes
from medgloss.storage.manifest import Model
from medgloss.storage.models import add_model
from medgloss.storage.trial import shown
from medgloss.storage.workspace import Workspace
from medgloss.storage.writer import writing

CHANGES = "SELECT run_id, doc_id, text, change, old_concept_id, concept_id FROM mention_changes ORDER BY ALL"


def test_a_new_release_shows_what_it_did_to_unchanged_texts(ingest, monkeypatch):
    monkeypatch.setattr(changes, "_RUNS", 2)
    ingest({"1": "Gout, asthma and fever.", "2": "Aspirin.", "3": "Gout."})
    assert rows(ingest.root, CHANGES) == []
    ingest({"3": "Asthma."}, {"G": "gout", "F": "fever", "C1": "aspirin"})
    assert rows(ingest.root, CHANGES) == [
        (2, "1", "Gout", "relinked", "D1", "G"),
        (2, "1", "asthma", "removed", "D2", None),
        (2, "1", "fever", "added", None, "F"),
    ]
    ingest({"3": "Asthma."}, {"G": "gout"})
    ingest({"2": "Edited."}, {"H": "gout"})
    assert [change[:3] for change in rows(ingest.root, CHANGES)] == [(3, "1", "fever"), (4, "1", "Gout")]
    digest = Workspace(ingest.root).manifest().terminologies["terms"].digest
    assert rows(ingest.root, "SELECT concept_id, run_id, terminology_digest FROM mention_provenance") == [
        ("H", 4, digest)
    ]


def test_a_span_with_several_concepts_pairs_them_off():
    def mentions(*concept_ids):
        same = {"doc": 0, "start_char": 0, "end_char": 1, "text": "x", "concept_name": "", "terminology": "t"}
        return pl.DataFrame({"concept_id": concept_ids, "run_id": 1, **same})

    found = changes._differences(mentions("A", "B", "C"), mentions("B", None), 2)
    assert found.select("change", "old_concept_id", "concept_id").rows() == [
        ("relinked", "A", None),
        ("removed", "C", None),
    ]


def train(writer):
    folder = writer.workspace.new_folder("tagger").name
    add_model(writer.manifest, Model(step="tagger", language="en", method="crf", folder=folder, options={}))
    writer.commit()


def state(root):
    return rows(root, "SELECT (SELECT count(*) FROM models), list(status ORDER BY run_id) FROM runs")[0]


def test_work_on_trial_is_kept_but_not_shown_until_it_succeeds(tmp_path):
    (tmp_path / "medgloss.toml").write_text("retention_hours = 0")
    with writing(tmp_path, "good", create=True) as writer:
        train(writer)
    for n_models in (1, 2):
        with pytest.raises(KeyError), writing(tmp_path, "night", on_trial=True) as writer:
            assert (len(writer.last_good.models), len(writer.manifest.models)) == (1, n_models)
            train(writer)
            raise KeyError
    assert state(tmp_path) == (1, ["completed", "failed", "failed"])
    assert len(shown(writer.workspace).models) == 1
    with writing(tmp_path, "night", on_trial=True):
        pass
    assert state(tmp_path)[0] == 3
    assert not list(writer.workspace.data.glob("last-good-*"))


def test_a_rollback_brings_back_what_the_trial_replaced(ingest, tmp_path):
    (ingest.root / "medgloss.toml").write_text("retention_hours = 0")
    ingest({"1": "Gout."})
    for last_step in ("commit", "roll_back"):
        with pytest.raises(KeyError), writing(ingest.root, "night", on_trial=True) as writer:
            writer.manifest.shards.clear()
            train(writer)
            getattr(writer, last_step)()
            writer.run.warnings.append("kept")
            raise KeyError
        assert rows(ingest.root, "SELECT text FROM mentions") == [("Gout",)]
    manifest = writer.workspace.manifest()
    assert (manifest.last_good, manifest.models, manifest.runs[-1].warnings) == (None, {}, ["kept"])
    assert len(manifest.shards) == 1


def test_a_mirror_deletes_only_what_the_source_has_dropped(ingest, tmp_path):
    ingest({"1": "Gout.", "2": "Asthma.", "3": "Aspirin."})
    assert ingest({"1": "Gout.", "2": ""}, mirror=True).counts == {"notes": {"unchanged": 1, "deleted": 1}}
    (tmp_path / "cut.jsonl").write_text('{"id": "1", "text": "Gout."}\n{"id": "2", "te')
    run(ingest.root, tmp_path / "cut.jsonl", mirror=True)
    (tmp_path / "empty.csv").write_text("id,text\n")
    run(ingest.root, tmp_path / "empty.csv", mirror=True)
    assert rows(ingest.root, "SELECT doc_id FROM mentions ORDER BY 1") == [("1",), ("2",)]
    assert "ids are unknown" in rows(ingest.root, "SELECT warnings[1] FROM runs WHERE run_id = 3")[0][0]


def test_a_repeated_id_is_judged_against_a_record_that_was_not_staged(ingest, tmp_path):
    ingest({"1": "Gout."})
    lines = [f'{{"id": "1", "text": "{text}", "patient_id": null}}' for text in ("Gout.", "Asthma.")]
    (tmp_path / "twice.jsonl").write_text("\n".join(lines))
    assert run(ingest.root, tmp_path / "twice.jsonl")[0][-1].counts == {"notes": {"unchanged": 1}}
    assert rows(ingest.root, "SELECT place, reason FROM rejects") == [
        ("line 2", "its id is also that of a different text, kept from twice.jsonl, line 1")
    ]
