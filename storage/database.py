"""The DuckDB file: views over the Parquet files that the manifest names, and nothing else."""

import glob
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from importlib.resources import files
from pathlib import Path

import duckdb
import polars as pl

from medgloss import frames, sql
from medgloss.storage import tables
from medgloss.storage.manifest import Manifest
from medgloss.storage.workspace import Workspace


def write_catalog(workspace: Workspace, manifest: Manifest) -> str:
    """Write the manifest's own records as tables, and give their folder."""
    folder = workspace.new_folder("catalog")
    rows = {
        "runs": [run.model_dump() for run in manifest.runs],
        "run_inputs": [
            each.model_dump() | {"run_id": run.run_id} for run in manifest.runs for each in run.inputs
        ],
        "learning_curves": [
            epoch.model_dump() | {"model_id": model.model_id}
            for model in manifest.models.values()
            for epoch in model.curve
        ],
        "confusions": [confusion.model_dump() for confusion in manifest.confusions],
        "metrics": [metric.model_dump() for metric in manifest.metrics],
        "terminologies": [release.model_dump() for release in manifest.terminologies.values()],
        "models": [
            model.model_dump()
            | {"options": json.dumps(model.options), "path": str(workspace.data / model.folder)}
            for model in manifest.models.values()
        ],
    }
    for name, schema in tables.CATALOG.items():
        tables.write(pl.DataFrame(rows[name], schema=schema), folder, name)
    return folder.name


def write_database(workspace: Workspace, manifest: Manifest, path: Path) -> None:
    with duckdb.connect() as database:
        # The oldest format lets every DuckDB since 1.0 open the file.
        database.execute(f"ATTACH {_text(path)} AS views (STORAGE_VERSION 'v1.0.0'); USE views")
        database.execute("BEGIN; CREATE SCHEMA stored")
        for name, schema, selects in _stored(database, workspace, manifest):
            query = " UNION ALL BY NAME ".join(selects) or _empty(database, schema)
            database.execute(f"CREATE VIEW stored.{name} AS {query}")
        for script in sql.SCRIPTS:
            database.execute((files(sql) / script).read_text("utf-8"))
        database.execute("COMMIT")


def _stored(
    database: duckdb.DuckDBPyConnection, workspace: Workspace, manifest: Manifest
) -> Iterator[tuple[str, frames.Columns, list[str]]]:
    """Each stored table's name, its columns, and the queries that read its parts."""

    def read(table: str, *folders: str | None, **constants: str | int) -> list[str]:
        paths = [workspace.table(folder, table) for folder in folders if folder]
        added = "".join(
            f", {_text(value) if isinstance(value, str) else value} AS {name}"
            for name, value in constants.items()
        )
        return [f"SELECT *{added} FROM {_parquet(paths)}"] if paths else []

    yield (
        "documents",
        {"doc_key": pl.Int64, "corpus": pl.String, **frames.DOCUMENTS},
        _documents(database, workspace, manifest),
    )
    yield "superseded", tables.SUPERSEDED, read("superseded", manifest.superseded)
    for stage, schemas in tables.SHARD_OUTPUTS.items():
        folders = [shard.outputs[stage].folder for shard in manifest.shards if stage in shard.outputs]
        for name, schema in schemas.items():
            yield name, schema, read(name, *folders)
    for name, schema in frames.TERMINOLOGY.items():
        releases = manifest.terminologies.values()
        selects = [select for r in releases for select in read(name, r.folder, terminology=r.name)]
        yield name, {**schema, "terminology": pl.String}, selects
    for name, schema in (("texts", frames.LABELLED_TEXTS), ("labels", frames.LABELS)):
        selects = [
            select for key, d in manifest.datasets.items() for select in read(name, d.folder, dataset=key)
        ]
        yield name, {**schema, "dataset": pl.String}, selects
    selects = [
        select
        for r in manifest.receipts
        for select in read("rejects", r.folder, kind=r.kind, run_id=r.run_id)
    ]
    yield "rejects", {**frames.REJECTS, "kind": pl.String, "run_id": pl.Int32}, selects
    vectors = [
        model.folder for model in manifest.models.values() if model.step == "word2vec" and model.active
    ]
    yield "vectors", tables.WORD_VECTORS, read("vectors", *vectors)
    for name, schema in tables.CATALOG.items():
        yield name, schema, read(name, manifest.catalog)


def _documents(database: duckdb.DuckDBPyConnection, workspace: Workspace, manifest: Manifest) -> list[str]:
    """A query for each set of columns. A column whose type differs between sources is read as text."""
    groups = defaultdict(list)
    for shard in manifest.shards:
        if shard.n_documents:
            groups[shard.columns].append(workspace.table(shard.folder, "documents"))
    sources = [_parquet(paths) for paths in groups.values()]
    columns = [database.execute(f"DESCRIBE FROM {source}").fetchall() for source in sources]
    kinds = defaultdict(set)
    for name, dtype, *_ in (column for described in columns for column in described):
        kinds[name.lower()].add("number" if dtype.endswith(("INT", "INTEGER", "FLOAT", "DOUBLE")) else dtype)

    def read(name: str) -> str:
        quoted = '"' + name.replace('"', '""') + '"'
        return quoted if len(kinds[name.lower()]) == 1 else f"{quoted}::VARCHAR AS {quoted}"

    return [
        f"SELECT {', '.join(read(name) for name, *_ in described)} FROM {source}"
        for source, described in zip(sources, columns, strict=True)
    ]


def _empty(database: duckdb.DuckDBPyConnection, schema: frames.Columns) -> str:
    relation = database.from_arrow(pl.DataFrame(schema=schema).to_arrow())
    columns = zip(relation.columns, relation.types, strict=True)
    return "SELECT " + ", ".join(f'NULL::{dtype} AS "{name}"' for name, dtype in columns) + " WHERE false"


def _parquet(paths: Sequence[Path]) -> str:
    listed = ", ".join(_text(glob.escape(str(path))) for path in paths)
    return f"read_parquet([{listed}], hive_partitioning = false)"


def _text(value: object) -> str:
    return "'" + str(value).replace("'", "''") + "'"
