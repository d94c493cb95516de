"""Documents with their mentions, a few megabytes at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import polars as pl
from duckdb import DuckDBPyConnection

from medgloss.assertion.options import FLAGS
from medgloss.export.selection import value_of
from medgloss.neural.batches import chunk_by_size
from medgloss.progress import progress
from medgloss.text.tokens import with_text

_ORDER_IN_DOCUMENT = "start_char, end_char DESC, score DESC, concept_id, label"
MENTION_ORDER = f"corpus, doc_id, {_ORDER_IN_DOCUMENT}"
# Every format needs a label, and not every terminology has types.
_NO_LABEL = "Concept"
_BYTES, _BYTES_BESIDE_TEXT = 1 << 22, 100
_OF_DOCUMENTS = ("corpus", "doc_id", "patient_id", "encounter_id", "date")
_OF_MENTIONS = ("start_char", "end_char", "label", "concept_id", "concept_name", "score", "section", "cue")


@dataclass(frozen=True)
class Batch:
    """`doc` is a row number in `documents`, whose `id` is unique in the export."""

    documents: pl.DataFrame
    mentions: pl.DataFrame

    @cached_property
    def spans(self) -> pl.DataFrame:
        """A row for each span and label, with lists of its concepts. `number` counts a document's from 1."""
        span = ["doc", "start_char", "end_char", "label"]
        label = pl.col("label").str.strip_chars().replace("", None).fill_null(_NO_LABEL)
        linked = pl.col("concept_id").is_not_null()
        return (
            self.mentions.with_columns(label)
            .unique([*span, "concept_id"], keep="first", maintain_order=True)
            .group_by(span, maintain_order=True)
            .agg(
                pl.col("concept_id", "concept_name").filter(linked),
                pl.col("score").cast(pl.Float64).round(4).filter(linked),
                pl.col("section", "cue", *FLAGS).first(),
            )
            .with_columns(number=pl.int_range(1, pl.len() + 1).over("doc"))
        )

    def quotes(self, texts: pl.Series) -> pl.Series:
        """Each span's slice of its text."""
        return with_text(self.spans, texts.to_list())["text"]

    def by_document(self, values: pl.Series) -> pl.Series:
        """A value for each span, as a list for each document."""
        lists = pl.DataFrame({"doc": self.spans["doc"], "values": values}).group_by("doc").agg("values")
        every = self.documents.select("doc").join(lists, on="doc", how="left", maintain_order="left")
        return every["values"].fill_null([])


def read_batches(
    database: DuckDBPyConnection, *, mentions: str = "chosen_mentions", more: tuple[str, ...] = ()
) -> Iterator[Batch]:
    """The chosen documents in order of their ids. `more` names further columns of the view `mentions`."""
    several = value_of(database, "SELECT count(DISTINCT corpus) > 1 FROM chosen_documents")
    corpus = pl.col("corpus").str.replace_many(["%", "."], ["%25", "%2E"])
    unique_id = corpus + "." + pl.col("doc_id") if several else pl.col("doc_id")
    # Sorted apart, each goes to disk as it grows. One sort of both, or a join of lists, runs out of memory.
    database.execute(
        f"""CREATE OR REPLACE TEMP TABLE sorted_documents AS
        SELECT row_number() OVER () - 1 AS doc, *
        FROM (SELECT {", ".join(_OF_DOCUMENTS)}, text FROM chosen_documents ORDER BY corpus, doc_id);
        CREATE OR REPLACE TEMP TABLE sorted_mentions AS
        SELECT doc, {", ".join((*_OF_MENTIONS, *FLAGS, *more))}
        FROM {mentions} JOIN (SELECT corpus, doc_id, doc FROM sorted_documents) USING (corpus, doc_id)
        ORDER BY doc, {_ORDER_IN_DOCUMENT}"""
    )
    sizes = database.sql("SELECT strlen(text) AS size FROM sorted_documents").pl()["size"].to_numpy()
    with progress("Exporting", total=len(sizes), unit="documents") as advance:
        for rows in chunk_by_size(sizes + _BYTES_BESIDE_TEXT, _BYTES) or [slice(0, 0)]:
            documents, found = (
                _rows_of(database, f"sorted_{each}", rows) for each in ("documents", "mentions")
            )
            yield Batch(documents.with_columns(id=unique_id), found)
            advance(len(documents))


def _rows_of(database: DuckDBPyConnection, table: str, documents: slice) -> pl.DataFrame:
    query = f"FROM {table} WHERE doc >= {documents.start} AND doc < {documents.stop}"
    rows: pl.DataFrame = database.sql(query).pl()
    return rows.with_columns((pl.col("doc") - documents.start).cast(pl.UInt32))
