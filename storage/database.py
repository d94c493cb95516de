"""The DuckDB file: views over the Parquet files that the manifest names, and nothing else."""

import glob
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import duckdb
import polars as pl

from medgloss import frames, sql
from medgloss.sql.definitions import define_views
from medgloss.sql.quoting import identifier, literal
from medgloss.storage import tables
from medgloss.storage.manifest import Manifest, Shard, digest
from medgloss.storage.shards import output_folders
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
        database.execute(f"ATTACH {literal(path)} AS views (STORAGE_VERSION 'v1.0.0'); USE views")
        database.execute("BEGIN; CREATE SCHEMA stored")
        stored = list(_stored(database, workspace, manifest))
        # DuckDB looks for every file again for each view that is built on another, so those are defined
        # while the stored views list one file of each part.
        for name, schema, parts in stored:
            query = " UNION ALL BY NAME ".join(part.query(n_files=1) for part in parts)
            database.execute(f"CREATE VIEW stored.{name} AS {query or _empty(database, schema)}")
        define_views(database)
        for name, _, parts in stored:
            if any(len(part.paths) > 1 for part in parts):
                query = " UNION ALL BY NAME ".join(part.query() for part in parts)
                database.execute(f"CREATE OR REPLACE VIEW stored.{name} AS {query}")
        database.execute("COMMIT")
        # Closing would do this too, but hides a failure, and a full disk would then leave the file empty.
        database.execute("CHECKPOINT views")


def definitions_digest() -> str:
    """This changes when an upgrade of medgloss has other views."""
    return digest(sorted(each.read_text("utf-8") for each in files(sql).iterdir() if each.is_file()))


@dataclass(frozen=True)
class _Part:
    """Files with the same columns."""

    paths: Sequence[Path]
    columns: str = "*"
    where: str = ""

    def query(self, n_files: int | None = None) -> str:
        listed = ", ".join(literal(glob.escape(str(path))) for path in self.paths[:n_files])
        where = self.where and f" WHERE {self.where}"
        return f"SELECT {self.columns} FROM read_parquet([{listed}], hive_partitioning = false){where}"


def _stored(
    database: duckdb.DuckDBPyConnection, workspace: Workspace, manifest: Manifest
) -> Iterator[tuple[str, frames.Columns, list[_Part]]]:
    """Each stored table's name, its columns, and its parts."""

    def read(table: str, *folders: str | None, **constants: str | int) -> list[_Part]:
        paths = [workspace.table(folder, table) for folder in folders if folder]
        added = "".join(
            f", {literal(value) if isinstance(value, str) else value} AS {name}"
            for name, value in constants.items()
        )
        return [_Part(paths, f"*{added}")] if paths else []

    yield (
        "documents",
        {"doc_key": pl.Int64, "corpus": pl.String, **frames.DOCUMENTS},
        _documents(database, workspace, manifest),
    )
    yield "superseded", tables.SUPERSEDED, read("superseded", manifest.superseded)
    for stage, schemas in tables.SHARD_OUTPUTS.items():
        shared = output_folders(manifest.shards, stage)
        for name, schema in schemas.items():
            yield name, schema, _outputs(workspace, shared, stage, name)
    failed = {
        folder: shards
        for folder, shards in output_folders(manifest.shards, "annotations").items()
        if any(shard.outputs["annotations"].n_failed for shard in shards)
    }
    yield "failures", tables.FAILURES, _outputs(workspace, failed, "annotations", "failures")
    for name, schema in frames.TERMINOLOGY.items():
        releases = manifest.terminologies.values()
        selects = [select for r in releases for select in read(name, r.folder, terminology=r.name)]
        yield name, {**schema, "terminology": pl.String}, selects
    for name, schema in (("texts", frames.LABELLED_TEXTS), ("labels", frames.LABELS)):
        selects = [
            select for key, d in manifest.datasets.items() for select in read(name, d.folder, dataset=key)
        ]
        yield name, {**schema, "dataset": pl.String}, selects
    selects, packed = [], defaultdict(list)
    for receipt in manifest.receipts:
        if receipt.folder and receipt.part:
            packed[workspace.table(receipt.folder, "rejects")].append(literal(receipt.part))
        else:
            selects += read("rejects", receipt.folder, kind=receipt.kind, run_id=receipt.run_id)
    selects += [_Part([path], where=f"part IN ({', '.join(parts)})") for path, parts in packed.items()]
    yield "rejects", {**frames.REJECTS, "kind": pl.String, "run_id": pl.Int32}, selects
    vectors = [
        model.folder for model in manifest.models.values() if model.step == "word2vec" and model.active
    ]
    yield "vectors", tables.WORD_VECTORS, read("vectors", *vectors)
    for name, schema in tables.CATALOG.items():
        yield name, schema, read(name, manifest.catalog)


def _outputs(workspace: Workspace, shared: dict[str, list[Shard]], stage: str, name: str) -> list[_Part]:
    """Where some of a folder's shards have newer results, only the keys of the others are read from it."""
    whole, parts = [], []
    for folder, shards in shared.items():
        path = workspace.table(folder, name)
        if len(shards) == shards[0].outputs[stage].n_shards:
            whole.append(path)
        elif ranges := [f"doc_key BETWEEN {s.first_key} AND {s.last_key}" for s in shards if s.n_texts]:
            parts.append(_Part([path], where=" OR ".join(ranges)))
    return [_Part(whole), *parts] if whole else parts


def _documents(database: duckdb.DuckDBPyConnection, workspace: Workspace, manifest: Manifest) -> list[_Part]:
    """A part for each set of columns. A column whose type differs between sources is read as text."""
    groups = defaultdict(list)
    for folder, shards in manifest.packs().items():
        if any(shard.n_documents for shard in shards):
            groups[shards[0].columns].append(workspace.table(folder, "documents"))
    columns = [database.execute(f"DESCRIBE {_Part(paths).query(1)}").fetchall() for paths in groups.values()]
    kinds = defaultdict(set)
    for name, dtype, *_ in (column for described in columns for column in described):
        kinds[name.lower()].add("number" if dtype.endswith(("INT", "INTEGER", "FLOAT", "DOUBLE")) else dtype)

    def read(name: str) -> str:
        quoted = identifier(name)
        return quoted if len(kinds[name.lower()]) == 1 else f"{quoted}::VARCHAR AS {quoted}"

    return [
        _Part(paths, ", ".join(read(name) for name, *_ in described))
        for paths, described in zip(groups.values(), columns, strict=True)
    ]


def _empty(database: duckdb.DuckDBPyConnection, schema: frames.Columns) -> str:
    relation = database.from_arrow(pl.DataFrame(schema=schema).to_arrow())
    columns = zip(relation.columns, relation.types, strict=True)
    return "SELECT " + ", ".join(f'NULL::{dtype} AS "{name}"' for name, dtype in columns) + " WHERE false"
