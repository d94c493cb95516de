"""The stored tables: their columns, and reading and writing their files."""

from pathlib import Path
from typing import Any

import duckdb
import polars as pl

from medgloss import frames

_OWNER = {"doc_key": pl.Int64, "corpus": pl.String, "doc_id": pl.String}


def _of_documents(schema: pl.Schema, **more: type[pl.DataType]) -> pl.Schema:
    return pl.Schema(_OWNER | {name: dtype for name, dtype in schema.items() if name != "doc"} | more)


# A document's mentions are filed under `text_key`: the `doc_key` of the first row to have its present text.
# `content` is a hash of the text and sections, and `record` one of the other fields. `whole` is a quicker
# hash of both, which rows from format 1 lack.
KEYS = pl.Schema(
    {
        "doc_key": pl.Int64,
        "doc_id": pl.String,
        "text_key": pl.Int64,
        "content": pl.UInt64,
        "record": pl.UInt64,
        "version": pl.Int32,
        "whole": pl.UInt64,
    }
)

# Rows that are no longer current, and whether the text first stored there is gone too.
SUPERSEDED = pl.Schema({"doc_key": pl.Int64, "text_gone": pl.Boolean})

# What annotating a text again did to a span.
CHANGES = frames.schema(
    {"doc": pl.Int32, "start_char": pl.Int32, "end_char": pl.Int32}
    | dict.fromkeys(("text", "change", "concept_id", "concept_name", "terminology"), pl.String)
    | dict.fromkeys(("old_concept_id", "old_concept_name", "old_terminology"), pl.String)
    | {"run_id": pl.Int64, "old_run_id": pl.Int64}
)

# What each stage writes for a shard.
SHARD_OUTPUTS = {
    "annotations": {
        "mentions": _of_documents(frames.MENTIONS, run_id=pl.Int64),
        "abbreviations": _of_documents(frames.ABBREVIATIONS),
        "candidates": _of_documents(frames.CANDIDATES),
    },
    "tokens": {"tokens": _of_documents(frames.TOKENS)},
    "changes": {"changes": _of_documents(CHANGES)},
}

# Annotations have this table too, where their `n_failed` is not 0.
FAILURES = pl.Schema(_OWNER | {"reason": pl.String, "run_id": pl.Int64})

WORD_VECTORS = frames.schema({"word": pl.String, "count": pl.Int64, "vector": pl.List(pl.Float32)})

_TIME = pl.Datetime("us")
CATALOG = {
    "runs": frames.schema(
        {
            "run_id": pl.Int64,
            "flow": pl.String,
            "status": pl.String,
            "started_at": _TIME,
            "finished_at": _TIME,
            "documents_annotated": pl.Int64,
            "error": pl.String,
            **{f"documents_{fate}": pl.Int64 for fate in ("added", "changed", "deleted", "rejected")},
            "mentions_written": pl.Int64,
            "warnings": pl.List(pl.String),
        }
    ),
    "run_inputs": pl.Schema(
        {"run_id": pl.Int64} | dict.fromkeys(("corpus", "kind", "name", "version", "digest"), pl.String)
    ),
    "learning_curves": pl.Schema(
        {"model_id": pl.String} | dict.fromkeys(("epoch", "loss", "dev_score"), pl.Float64)
    ),
    "confusions": pl.Schema(
        dict.fromkeys(("step", "model_id", "dataset", "split", "gold", "predicted"), pl.String)
        | {"count": pl.Int64, "run_id": pl.Int64}
    ),
    "models": pl.Schema(
        dict.fromkeys(("model_id", "step", "language", "method", "dataset"), pl.String)
        | {"active": pl.Boolean, "dev_score": pl.Float64, "options": pl.String, "path": pl.String}
        | {"run_id": pl.Int64}
    ),
    "metrics": pl.Schema(
        dict.fromkeys(("step", "model_id", "dataset", "split", "label", "metric"), pl.String)
        | {"value": pl.Float64, "run_id": pl.Int64}
    ),
    "terminologies": pl.Schema(
        {"name": pl.String, "version": pl.String, "n_concepts": pl.Int64, "n_names": pl.Int64}
    ),
}


# DuckDB gives each row group to one thread, and this is the size of its own.
_GROUP_ROWS = 122_880


def scan(*paths: Path) -> pl.LazyFrame:
    """Read files by their exact names, whatever marks those hold."""
    return pl.scan_parquet(list(paths), glob=False, hive_partitioning=False)


def scan_keys(*paths: Path, path_as: str | None = None) -> pl.LazyFrame:
    return pl.scan_parquet(
        list(paths),
        glob=False,
        hive_partitioning=False,
        schema=KEYS,
        missing_columns="insert",
        include_file_paths=path_as,
    )


def write(frame: pl.DataFrame, folder: Path, name: str) -> None:
    frame.write_parquet(
        folder / f"{name}.parquet", compression="zstd", compression_level=1, row_group_size=_GROUP_ROWS
    )


def write_for_queries(frame: pl.DataFrame, folder: Path, name: str) -> None:
    """DuckDB scans its own encodings a third faster than Polars', and pays for each row group."""
    settings: dict[str, Any] = {"threads": 1, "temp_directory": ""}
    with duckdb.connect(config=settings) as database:
        database.execute("SET enable_progress_bar = false")
        rows = database.from_arrow(frame.to_arrow())
        rows.write_parquet(str(folder / f"{name}.parquet"), compression="lz4", row_group_size=1_000_000)
