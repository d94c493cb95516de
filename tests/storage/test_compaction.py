import polars as pl
import pytest

from benchmarks.storage_runs import configure, rows
from medgloss import frames
from medgloss.errors import MedglossError
from medgloss.flows.compact import compact
from medgloss.storage import compaction, tables
from medgloss.storage.corpus import store_documents
from medgloss.storage.manifest import Receipt
from medgloss.storage.rejects import store_rejects
from medgloss.storage.shards import read_output, read_texts, write_output
from medgloss.storage.staging import Staging
from medgloss.storage.workspace import Workspace
from medgloss.storage.writer import Writer, writing


def store(writer, numbers, text="x" * 50, **fields):
    """Ingest documents that count for 100 characters each, without a reader."""
    given = pl.DataFrame({"doc_id": [str(number) for number in numbers]}).with_columns(
        text=pl.lit(text), **fields
    )
    documents = pl.concat([pl.DataFrame(schema=frames.DOCUMENTS | frames.ORIGIN), given], how="diagonal")
    with writer.workspace.scratch() as folder:
        staging = Staging(folder, writer.workspace)
        staging.add("notes", documents)
        store_documents(writer.workspace, writer.manifest, staging.keys(), staging).apply(writer.manifest)
    writer.commit()


def tag(writer, shard, key="a"):
    """File a span under each text, and give its doc_id as the label."""
    texts = read_texts(writer.workspace, shard, writer.manifest.superseded)
    spans = texts.select(doc=pl.int_range(pl.len()), label="doc_id")
    writer.commit_shard(
        shard, {"spans": write_output(writer.workspace, "spans", key, texts, {"spans": spans})}
    )


def test_small_nights_make_few_files_and_leave_the_large_ones(tmp_path):
    with writing(configure(tmp_path, shard_characters=500), "nights", create=True) as writer:
        store(writer, range(160))
        full, n_packs = set(writer.manifest.packs()), []
        for night in range(25):
            store(writer, range(1000 + 3 * night, 1003 + 3 * night))
            compaction.compact(writer)
            n_packs.append(len(writer.manifest.packs()))
    assert len(full) == 2 and full <= writer.manifest.packs().keys()
    assert max(n_packs) <= 6
    assert rows(tmp_path, "SELECT count(DISTINCT doc_id), count(*) FROM documents") == [(235, 235)]


def test_even_edits_never_rewrite_the_corpus_in_one_run(tmp_path):
    with writing(configure(tmp_path, shard_characters=100), "edits", create=True) as writer:
        store(writer, range(96))
        full = set(writer.manifest.packs())
        store(writer, range(0, 96, 4), "y" * 50)
        compaction.compact(writer)
        assert len(full) == 6 and len(full - writer.manifest.packs().keys()) == 1
        assert compaction.compact(writer, thorough=True).n_dropped == 20
    assert writer.manifest.superseded is None


def test_spans_follow_their_texts_and_stale_ones_stay_stale(tmp_path):
    with writing(configure(tmp_path, shard_characters=300), "spans", create=True) as writer:
        store(writer, range(9))
        store(writer, [0, 4], patient_id=pl.lit("moved"))
        for shard, key in zip(writer.manifest.shards, "aab", strict=False):
            tag(writer, shard, key)
        store(writer, [1, 7], "edited")
        compaction.compact(writer, thorough=True)
    found = {}
    for shard in writer.manifest.shards:
        texts = read_texts(writer.workspace, shard, writer.manifest.superseded)
        if output := shard.outputs.get("spans"):
            spans = read_output(writer.workspace, output, "spans", texts)
            assert spans["label"].equals(texts["doc_id"]) and output.n_rows == len(spans)
        found |= dict.fromkeys(texts["doc_id"], output and output.key)
    assert found == dict.fromkeys("02345", "a") | dict.fromkeys("68", "b") | dict.fromkeys("17")


def test_columns_that_clash_stay_in_their_own_files(tmp_path):
    with writing(tmp_path, "clash", create=True) as writer:
        for number, age in enumerate([40, "old", 41, "young"]):
            store(writer, [number], age=pl.lit(age))
        store(writer, [4], ward=pl.lit("north"))
        assert compaction.compact(writer).n_after == 2
    assert rows(tmp_path, "SELECT list(coalesce(age, ward) ORDER BY doc_id) FROM documents") == [
        (["40", "old", "41", "young", "north"],)
    ]


def test_a_pack_that_is_half_annotated_again_shows_each_mention_once(ingest, monkeypatch):
    configure(ingest.root, shard_characters=50, workers=1)
    ingest({"1": "Gout.", "2": "Asthma.", "3": "Gout."})
    commit = Writer.commit_shard
    with monkeypatch.context() as patch, pytest.raises(MedglossError, match="ZeroDivisionError"):
        patch.setattr(Writer, "commit_shard", lambda *arguments: (commit(*arguments), 1 / 0))
        ingest({"1": "Gout."}, {"G": "gout"})
    expected = [("1", "G", 2), ("2", "D2", 1), ("3", "D1", 1)]
    assert rows(ingest.root, "SELECT doc_id, concept_id, run_id FROM mentions ORDER BY 1") == expected
    assert compact(ingest.root).n_after == 3
    assert rows(ingest.root, "SELECT doc_id, concept_id, run_id FROM mentions ORDER BY 1") == expected


def test_a_failure_is_shown_for_as_long_as_its_text_is_current(tmp_path):
    with writing(tmp_path, "fail", create=True) as writer:
        for number in range(3):
            store(writer, [number])
            shard = writer.manifest.shards[-1]
            schemas = tables.SHARD_OUTPUTS["annotations"]
            results = {
                name: pl.DataFrame(schema=schema).select(
                    pl.exclude("doc_key", "corpus", "doc_id"), doc="doc_key"
                )
                for name, schema in schemas.items()
            }
            if number:
                results["failures"] = pl.DataFrame({"doc": [0], "reason": "it broke", "run_id": 1})
            texts = read_texts(writer.workspace, shard, None)
            writer.commit_shard(
                shard, {"annotations": write_output(writer.workspace, "annotations", "", texts, results)}
            )
        compaction.compact(writer)
        store(writer, [2], "mended")
    assert rows(tmp_path, "SELECT kind, corpus, doc_id, reason FROM rejects") == [
        ("annotation", "notes", "1", "it broke")
    ]


def test_the_rejects_of_many_ingests_share_a_file(tmp_path):
    with writing(tmp_path, "rejects", create=True) as writer:
        receipts = writer.manifest.receipts
        for number in range(20):
            refused = pl.DataFrame([(f"{number}.csv", "line 2", "no text")], frames.REJECTS, orient="row")
            folder = store_rejects(writer.workspace, refused).folder
            asked = {"paths": [], "name": None, "options": "", "stamp": "s", "content": ""}
            receipts.append(Receipt(kind="corpus", folder=folder, run_id=number, **asked))
            compaction.compact(writer)
        del receipts[3]
    assert len(list(Workspace(tmp_path).data.glob("rejects-*"))) <= 8
    assert rows(tmp_path, "SELECT file, run_id FROM rejects ORDER BY 2") == [
        (f"{n}.csv", n) for n in range(20) if n != 3
    ]


def test_a_killed_run_keeps_its_journal_and_the_files_that_analysts_read(tmp_path):
    with writing(configure(tmp_path, shard_characters=100), "first", create=True) as writer:
        store(writer, range(2))
        tag(writer, writer.manifest.shards[0])
    published, written = writer.manifest.folders(), writer.workspace.manifest_file.read_bytes()
    tag(writer, writer.manifest.shards[0], "b")
    with writer.workspace.journal.open("ab") as journal:
        journal.write(b'\n{"edition": 3, "sh')
    tag(writer, writer.manifest.shards[1], "b")
    assert writer.workspace.manifest_file.read_bytes() == written

    after = Writer(writer.workspace)
    after.sweep()
    assert [shard.outputs["spans"].key for shard in after.manifest.shards] == ["b", "b"]
    assert published <= {folder.name for folder in writer.workspace.data.iterdir()}
