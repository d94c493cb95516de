"""Documents with their mentions, a few megabytes at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import polars as pl
from duckdb import DuckDBPyConnection

from medgloss.assertion.options import FLAGS
from medgloss.export.selection import value_of
from medgloss.progress import progress
from medgloss.text.tokens import with_text

MENTION_ORDER = "corpus, doc_id, start_char NULLS FIRST, end_char DESC, score DESC, concept_id, label"
# Every format needs a label, and not every terminology has types.
_NO_LABEL = "Concept"
_ROWS = 8192
_BYTES = 1 << 24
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
    n_documents = value_of(database, "SELECT count(*) FROM chosen_documents")
    several = value_of(database, "SELECT count(DISTINCT corpus) > 1 FROM chosen_documents")
    corpus = pl.col("corpus").str.replace_many(["%", "."], ["%25", "%2E"])
    unique_id = corpus + "." + pl.col("doc_id") if several else pl.col("doc_id")
    columns = (*_OF_MENTIONS, *FLAGS, *more)
    # One sort puts each document just before its mentions. Unlike a join of lists, a sort can go to disk.
    query = f"""
        SELECT {", ".join(_OF_DOCUMENTS)}, text FROM chosen_documents
        UNION ALL BY NAME SELECT corpus, doc_id, {", ".join(columns)} FROM {mentions}
        ORDER BY {MENTION_ORDER}"""
    with progress("Exporting", total=n_documents, unit="documents") as advance:
        for rows in _whole_documents(read_frames(database, query, _ROWS)):
            is_document = pl.col("start_char").is_null()
            rows = rows.with_columns(doc=is_document.cum_sum() - 1)
            documents = rows.filter(is_document).select("doc", *_OF_DOCUMENTS, "text", id=unique_id)
            yield Batch(documents, rows.filter(~is_document).select("doc", *columns))
            advance(len(documents))


def read_frames(database: DuckDBPyConnection, query: str, n_rows: int) -> Iterator[pl.DataFrame]:
    """A query's rows in pieces. There is always at least one, so that the columns are known."""
    reader = database.sql(query).to_arrow_reader(n_rows)
    yield pl.DataFrame(next(reader, None) or reader.schema.empty_table())
    yield from map(pl.DataFrame, reader)


def _whole_documents(pieces: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    held: list[pl.DataFrame] = []
    size = 0.0
    for piece in pieces:
        size += piece.estimated_size()
        if size >= _BYTES and len(starts := piece["start_char"].is_null().arg_true()):
            yield pl.concat([*held, piece[: starts[-1]]], rechunk=True)
            held, size, piece = [], 0, piece[starts[-1] :]
        held.append(piece)
    yield pl.concat(held, rechunk=True)
