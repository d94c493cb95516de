"""The mentions as a table, each with its document's patient, encounter and date."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl
from duckdb import DuckDBPyConnection

from medgloss.export.batches import MENTION_ORDER
from medgloss.spreadsheets import write_table

_ROW_GROUP = 122_880
_MENTIONS = f"""
    SELECT corpus, doc_id, patient_id, encounter_id, date, chosen_mentions.* EXCLUDE (corpus, doc_id)
    FROM chosen_mentions
    JOIN (SELECT corpus, doc_id, patient_id, encounter_id, date FROM chosen_documents) USING (corpus, doc_id)
    ORDER BY {MENTION_ORDER}"""


def write_mentions(database: DuckDBPyConnection, path: Path, *, suffix: str) -> None:
    named = path.with_suffix(suffix)
    write_table(_row_groups(database), named)
    named.replace(path)


def _row_groups(database: DuckDBPyConnection) -> Iterator[pl.DataFrame]:
    """There is always at least one, so that the columns are known."""
    reader = database.sql(_MENTIONS).to_arrow_reader(_ROW_GROUP)
    yield pl.DataFrame(next(reader, None) or reader.schema.empty_table())
    yield from map(pl.DataFrame, reader)
