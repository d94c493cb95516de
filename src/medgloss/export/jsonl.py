"""JSON Lines: a document a line, in the form that `ingest labels` reads."""

from pathlib import Path

import polars as pl
from duckdb import DuckDBPyConnection

from medgloss.assertion.options import FLAGS
from medgloss.export.batches import read_batches

# JSON allows these as they are, but some readers of lines end a line at them.
_LINE_ENDS = {end: f"\\u{ord(end):04x}" for end in "\x85\u2028\u2029"}


def write_jsonl(database: DuckDBPyConnection, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        for batch in read_batches(database):
            span = pl.struct(
                pl.col("start_char").alias("start"),
                pl.col("end_char").alias("end"),
                batch.quotes(batch.documents["text"]),
                *("label", "concept_id", "concept_name", "score", "section", *FLAGS, "cue"),
            )
            record = pl.struct(
                *("id", "corpus", "doc_id", "patient_id", "encounter_id", "date"),
                source_id="patient_id",
                text="text",
                spans=batch.by_document(batch.spans.select(span).to_series()),
            )
            lines = batch.documents.select(record.struct.json_encode().str.replace_many(_LINE_ENDS) + "\n")
            file.writelines(lines.to_series())
