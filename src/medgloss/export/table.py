"""The mentions as a table, each with its document's patient, encounter and date."""

from pathlib import Path

from duckdb import DuckDBPyConnection

from medgloss.export.batches import MENTION_ORDER, read_frames
from medgloss.spreadsheets import write_table

_ROW_GROUP = 122_880
_MENTIONS = f"""
    SELECT corpus, doc_id, patient_id, encounter_id, date, chosen_mentions.* EXCLUDE (corpus, doc_id)
    FROM chosen_mentions
    JOIN (SELECT corpus, doc_id, patient_id, encounter_id, date FROM chosen_documents) USING (corpus, doc_id)
    ORDER BY {MENTION_ORDER}"""


def write_mentions(database: DuckDBPyConnection, path: Path, *, suffix: str) -> None:
    named = path.with_suffix(suffix)
    write_table(read_frames(database, _MENTIONS, _ROW_GROUP), named)
    named.replace(path)
