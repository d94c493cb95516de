"""The documents that a report shows: all of them if they fit, else a sample."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass

from duckdb import DuckDBPyConnection

from medgloss.export.selection import SHUFFLED
from medgloss.report.highlight import highlight
from medgloss.report.rows import Row, rows_of

MAX_DOCUMENTS = 2_000
MAX_CHARACTERS = 50_000
# The rest of the page has a fixed number of rows, each of bounded length, and takes under 2 MB.
MAX_BYTES = 7_000_000
# A document's heading, beside its ids. Escaping makes a character at most five bytes.
_HEADING_BYTES = 300
_IDS = ("corpus", "doc_id", "patient_id")

_SAMPLE = f"""
    CREATE OR REPLACE TEMP TABLE shown AS
    SELECT corpus, doc_id, patient_id, date, left(text, $characters) AS text,
           length(text) AS length, place
    FROM chosen_documents JOIN (
        SELECT corpus, doc_id, {SHUFFLED} AS place FROM chosen_documents ORDER BY place LIMIT $documents
    ) USING (corpus, doc_id)
    QUALIFY sum(least(length, $characters)) OVER (ORDER BY place) <= $bytes"""
_MENTIONS = """
    FROM chosen_mentions SEMI JOIN shown USING (corpus, doc_id) WHERE start_char < $characters
    ORDER BY score DESC, concept_id"""


@dataclass(frozen=True)
class Shown:
    """Each document has its highlighted `html`. `n_cut` are shown only in part."""

    documents: list[Row]
    n_cut: int


def shown_documents(database: DuckDBPyConnection, colours: Mapping[str, int]) -> Shown:
    database.execute(_SAMPLE, {"characters": MAX_CHARACTERS, "documents": MAX_DOCUMENTS, "bytes": MAX_BYTES})
    found = database.sql(_MENTIONS, params={"characters": MAX_CHARACTERS}).pl()
    mentions = found.partition_by("corpus", "doc_id", as_dict=True)
    documents: list[Row] = []
    room = MAX_BYTES
    for document in rows_of(database, "FROM shown ORDER BY place"):
        own = mentions.get((document["corpus"], document["doc_id"]))
        html = highlight(document["text"], [] if own is None else own.iter_rows(named=True), colours)
        size = len(html.encode()) + _HEADING_BYTES + 5 * sum(len(document[name] or "") for name in _IDS)
        if size <= room:
            documents.append(document | {"html": html, "n_mentions": 0 if own is None else len(own)})
            room -= size
        elif size <= MAX_BYTES:
            # To fill the room that is left would favour short documents.
            break
    documents.sort(key=lambda each: (each["corpus"], len(each["doc_id"]), each["doc_id"]))
    documents.sort(key=lambda each: each["date"] or datetime.date.min, reverse=True)
    return Shown(documents, sum(each["length"] > MAX_CHARACTERS for each in documents))
