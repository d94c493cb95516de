"""The cookbook's queries on 10 million mentions, in a workspace and in native DuckDB tables.

Real abstracts and notes are annotated once, and repeated under new ids, patients and dates. A second night
edits 3% of them, so that the views have superseded rows to leave out.
"""

import re
import time
from importlib.resources import files
from pathlib import Path

import duckdb
import numpy as np
import polars as pl

from benchmarks.report import Row
from benchmarks.workspaces import MESH, fresh, medgloss
from medgloss import Annotated, open_workspace, sql
from medgloss.sql.quoting import literal
from medgloss.storage.compaction import compact
from medgloss.storage.plan import Recipe, stale_shards
from medgloss.storage.shards import read_texts, write_output
from medgloss.storage.writer import writing

COOKBOOK = Path(__file__).parent.parent / "docs" / "cookbook.md"
N_MENTIONS = 10_000_000
# What the views and macros of the cookbook are built on.
TABLES = (
    "documents mentions abbreviations terminologies "
    "concepts concept_names concept_relations concept_codes retired_concepts"
)


def questions() -> dict[str, str]:
    """Each heading of the cookbook, with its query."""
    return dict(re.findall(r"^## (.*?)\n.*?```sql\n(.*?)```", COOKBOOK.read_text("utf-8"), re.M | re.S))


def run(data: Path, scratch: Path) -> list[Row]:
    workspace, native = scratch / "workspace", scratch / "native.duckdb"
    if not native.exists():
        generate(data, scratch, fresh(workspace))
        copy_to_tables(workspace, native)
    rows = []
    with open_workspace(workspace).connect() as views, duckdb.connect() as tables:
        define_over(tables, native)
        for question, query in questions().items():
            (ours, answer), (theirs, expected) = (timed(database, query) for database in (views, tables))
            if sorted(map(repr, answer)) != sorted(map(repr, expected)):
                raise AssertionError(f"The views and the tables answer differently: {question}")
            note = (
                f"{len(answer):,} rows; the workspace takes {ours:.2f} s, {ours / theirs:.2f} times as long"
            )
            rows.append(Row(question, "native DuckDB tables", theirs, "CPU s", theirs / ours, note))
    return rows


def timed(database: duckdb.DuckDBPyConnection, query: str) -> tuple[float, list[tuple]]:
    """The better of two runs, in the second of which native tables are already in memory."""
    times = []
    for _ in range(2):
        started = time.process_time()
        answer = database.execute(query).fetchall()
        times.append(time.process_time() - started)
    return min(times), answer


def generate(data: Path, scratch: Path, workspace: Path) -> None:
    medgloss(workspace, "ingest", "terminology", data / MESH)
    abstracts = pl.scan_csv(data / "abstracts" / "*.csv", infer_schema=False).select(text="abstract")
    notes = pl.scan_csv(data / "documents" / "mtsamples.csv", infer_schema=False).select("text")
    texts = pl.concat([abstracts, notes]).filter(pl.col("text").str.contains(r"\w")).unique().sort("text")
    pool = open_workspace(workspace).annotate(texts.collect()["text"])

    random = np.random.default_rng(0)
    count = N_MENTIONS * len(pool) // len(pool.mentions)
    documents = pl.DataFrame(
        {
            "id": (np.arange(count) + 10_000_000).astype(str),
            "text": pl.Series(pool.texts).gather(random.integers(len(pool), size=count)),
            "patient_id": random.integers(count // 10, size=count).astype(str),
            "date": np.datetime64("2025-01-01") + np.sort(random.integers(730, size=count)),
        }
    )
    # Reversing the column gives each of these documents the text of another.
    rewritten = documents.gather_every(50).with_columns(pl.col("text").reverse())
    redated = documents.gather_every(100, offset=1).with_columns(pl.col("date") + pl.duration(days=1))
    for night in (documents, pl.concat([rewritten, redated])):
        night.write_parquet(scratch / "notes.parquet", compression="lz4")
        medgloss(workspace, "ingest", "corpus", scratch / "notes.parquet")
        store_mentions(workspace, pool)
    (scratch / "notes.parquet").unlink()


def store_mentions(root: Path, pool: Annotated) -> None:
    """What `annotate` does, but with each text's results copied from the pool."""
    # No name of MeSH is ambiguous, so the rarest strings stand in for those that a tagger cannot link.
    linked = pl.len().over("text") > 2
    mentions = pool.mentions.with_columns(
        pl.when(linked).then(pl.col("concept_id", "concept_name", "semantic_type", "terminology", "score")),
        method=pl.when(linked).then("method").otherwise(pl.lit("unlinked")),
    )
    places = {text: at for at, text in enumerate(pool.texts)}
    with writing(root, "annotate") as writer:
        workspace, manifest = writer.workspace, writer.manifest
        key = Recipe.for_corpus(manifest, workspace.settings, "standard", "notes").key
        found = {
            "mentions": mentions.with_columns(run_id=pl.lit(writer.run.run_id, pl.Int64)),
            "abbreviations": pool.abbreviations,
            "candidates": pool.sense_candidates,
        }
        for shard in stale_shards(manifest, ["notes"], "annotations", key):
            texts = read_texts(workspace, shard, manifest.superseded)
            copies = pl.Series("doc", [places[text] for text in texts["text"]], pl.Int32).to_frame()
            results = {
                name: copies.with_row_index("row")
                .join(frame, on="doc", maintain_order="left_right")
                .select(pl.col("row").alias("doc"), pl.exclude("row", "doc"))
                for name, frame in found.items()
            }
            writer.commit_shard(
                shard, {"annotations": write_output(workspace, "annotations", key, texts, results)}
            )
        compact(writer)


def copy_to_tables(workspace: Path, native: Path) -> None:
    """The current rows, as the ordinary tables of an ordinary DuckDB file."""
    unfinished = native.with_suffix(".new")
    unfinished.unlink(missing_ok=True)
    with open_workspace(workspace).connect() as database:
        database.execute(f"SET memory_limit = '2GB'; ATTACH {literal(unfinished)} AS native")
        for table in TABLES.split():
            database.execute(f"CREATE TABLE native.{table} AS FROM {table}")
    unfinished.replace(native)


def define_over(database: duckdb.DuckDBPyConnection, native: Path) -> None:
    """The same views and macros as in a workspace, over the tables."""
    database.execute(f"SET enable_progress_bar = false; ATTACH {literal(native)} AS native (READ_ONLY)")
    database.execute("CREATE SCHEMA stored")
    for table in TABLES.split():
        database.execute(f"CREATE VIEW {table} AS FROM native.{table}")
    for script in ("concepts.sql", "analysis.sql"):
        database.execute((files(sql) / script).read_text("utf-8"))
