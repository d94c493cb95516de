"""Documents as the readers of each format give them, and their checked batches."""

import datetime
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import polars as pl
import pyarrow as pa

from medgloss import frames
from medgloss.readers import limits
from medgloss.readers.annotated import Section
from medgloss.readers.batches import Reject
from medgloss.readers.documents.dates import NO_DATE

SEPARATOR = "\n\n"


class Record(NamedTuple):
    """One document. `fields` follow the order of its format's other columns."""

    place: str
    doc_id: str
    text: str
    sections: Sequence[Section] = ()
    date: datetime.date | None = None
    fields: Sequence[Any] = ()
    version: int | None = None
    deleted: bool = False


class Checked(NamedTuple):
    """`refused` has the id of each record among the rejects, and None if one could not even be read."""

    documents: pl.DataFrame
    rejects: pl.DataFrame
    refused: Sequence[str | None]


def join_sections(parts: Iterable[tuple[str, str | None]]) -> tuple[str, list[Section]]:
    """One text from labelled parts, less the blank ones, and where each stands in it."""
    texts, sections = [], []
    start = 0
    for label, text in parts:
        if text and not text.isspace():
            texts.append(text)
            sections.append(Section(label, start, start + len(text)))
            start += len(text) + len(SEPARATOR)
    return SEPARATOR.join(texts), sections


def batch_records(
    records: Iterable[tuple[str, Record | Reject]], fields: Mapping[str, pl.DataType]
) -> Iterator[Checked]:
    """Gather records, each with the name of its file, into at least one batch."""
    rows: list[tuple[str, Record]] = []
    rejects: list[tuple[str, str, str]] = []
    size = 0
    for file, record in records:
        if size >= limits.BATCH_CHARS or len(rows) + len(rejects) >= limits.BATCH_ROWS:
            yield check(_frame(rows, fields), rejects_of(rejects))
            rows, rejects, size = [], [], 0
        if isinstance(record, Reject):
            rejects.append((file, *record))
        else:
            rows.append((file, record))
            size += len(record.text)
    yield check(_frame(rows, fields), rejects_of(rejects))


def rejects_of(rows: Sequence[tuple[str, str, str]]) -> pl.DataFrame:
    return pl.DataFrame(rows, frames.REJECTS, orient="row")


def check(documents: pl.DataFrame, rejects: pl.DataFrame) -> Checked:
    """Move the documents that cannot be stored to the rejects."""
    text, doc_id = pl.col("text").fill_null(""), pl.col("doc_id").fill_null("")
    fault = (
        pl.when(doc_id == "")
        .then(pl.lit("the record has no id"))
        .when(doc_id.str.len_chars() > limits.MAX_ID_CHARS)
        .then(pl.lit(f"the id is longer than the limit of {limits.MAX_ID_CHARS:,} characters"))
        .when(~pl.col("_deleted") & ~text.str.contains(r"\S"))
        .then(pl.lit("the record has no text"))
        .when(text.str.len_chars() > limits.MAX_DOCUMENT_CHARS)
        .then(pl.lit(f"the text is longer than the limit of {limits.MAX_DOCUMENT_CHARS:,} characters"))
    )
    faults = documents.select(file="_file", place="_place", reason=fault)
    is_sound = faults["reason"].is_null()
    unread = [None] * (rejects["reason"] != NO_DATE).any()
    refused = documents["doc_id"].filter(~is_sound).drop_nulls().to_list() + unread
    return Checked(documents.filter(is_sound), pl.concat([rejects, faults.drop_nulls()]), refused)


def frame_of(columns: Mapping[str, Sequence[Any]], schema: Mapping[str, pl.DataType]) -> pl.DataFrame:
    """Python values as a frame. Arrow converts nested lists many times faster than Polars does."""
    types = pl.DataFrame(schema=schema).to_arrow(compat_level=pl.CompatLevel.oldest()).schema
    return pl.DataFrame(pa.table(dict(columns), schema=types))


def _frame(rows: list[tuple[str, Record]], fields: Mapping[str, pl.DataType]) -> pl.DataFrame:
    records = [record for _, record in rows]
    nothing = [None] * len(rows)
    columns: dict[str, Sequence[Any]] = {
        "doc_id": [record.doc_id for record in records],
        "text": [None if record.deleted else record.text for record in records],
        "patient_id": nothing,
        "encounter_id": nothing,
        "date": [record.date for record in records],
        "sections": [record.sections for record in records],
        **{
            name: [record.fields[index] if record.fields else None for record in records]
            for index, name in enumerate(fields)
        },
        "_file": [file for file, _ in rows],
        "_place": [record.place for record in records],
        "_version": [record.version for record in records],
        "_deleted": [record.deleted for record in records],
    }
    return frame_of(columns, {**frames.DOCUMENTS, **fields, **frames.ORIGIN})
