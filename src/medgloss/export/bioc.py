"""BioC, in XML and in JSON. A document is one passage, so that its offsets are those of the views."""

import datetime
import re
from pathlib import Path

import polars as pl
from duckdb import DuckDBPyConnection

from medgloss.assertion.options import FLAGS
from medgloss.export.batches import Batch, read_batches
from medgloss.export.spelling import concept_fields, printable
from medgloss.readers.labels.concept_ids import percent_encoded

_NOT_XML = re.compile(r"[\x00-\x1f\x85\u2028\u2029\ufffe\uffff]|%(?=[0-9A-F]{2})")
# A parser turns a bare carriage return into a line feed.
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"}
_LENGTH = pl.col("end_char") - pl.col("start_char")


def write_bioc_xml(database: DuckDBPyConnection, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(
            '<?xml version="1.0" encoding="UTF-8"?>\n<!DOCTYPE collection SYSTEM "BioC.dtd">\n<collection>'
            f"<source>medgloss</source><date>{datetime.date.today():%Y%m%d}</date><key></key>\n"
        )
        for batch in read_batches(database):
            file.writelines(_xml_documents(batch))
        file.write("</collection>\n")


def write_bioc_json(database: DuckDBPyConnection, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        today = f"{datetime.date.today():%Y%m%d}"
        file.write(f'{{"source":"medgloss","date":"{today}","key":"","infons":{{}},"documents":[')
        documents = (each for batch in read_batches(database) for each in _json_documents(batch))
        file.writelines(f"{',' if number else ''}\n{each}" for number, each in enumerate(documents))
        file.write("\n]}\n")


def _document_infons() -> dict[str, pl.Expr]:
    named = {name: pl.col(name).cast(pl.String) for name in ("corpus", "patient_id", "encounter_id", "date")}
    return named | {"source_id": pl.col("patient_id")}


def _span_infons(spans: pl.DataFrame) -> dict[str, pl.Expr]:
    flags = (pl.when(flag).then(pl.lit(flag)) for flag in FLAGS)
    joined = {
        "concept_name": pl.col("concept_name").list.join("|"),
        "score": pl.col("score").cast(pl.List(pl.String)).list.join(","),
        "assertion": pl.concat_str(flags, separator=",", ignore_nulls=True),
    }
    return {
        "type": pl.col("label"),
        "identifier": pl.lit(concept_fields(spans)),
        **{key: value.replace("", None) for key, value in joined.items()},
        "cue": pl.col("cue"),
        "section": pl.col("section"),
    }


def _xml_documents(batch: Batch) -> pl.Series:
    annotation = pl.format(
        '<annotation id="{}">{}<location offset="{}" length="{}"/><text>{}</text></annotation>\n',
        "number",
        _xml_infons(_span_infons(batch.spans)),
        "start_char",
        _LENGTH,
        _xml(pl.lit(batch.quotes(batch.documents["text"]))),
    )
    ids = pl.Series([percent_encoded(each, _NOT_XML) for each in batch.documents["id"]], dtype=pl.String)
    document = pl.format(
        '<document><id>{}</id>{}\n<passage><infon key="type">text</infon><offset>0</offset><text>{}</text>\n'
        "{}</passage></document>\n",
        _xml(pl.lit(ids)),
        _xml_infons(_document_infons()),
        _xml(pl.col("text")),
        batch.by_document(batch.spans.select(annotation).to_series()).list.join(""),
    )
    return batch.documents.select(document).to_series()


def _xml(text: pl.Expr) -> pl.Expr:
    return printable(text).str.replace_many(_ENTITIES)


def _xml_infons(infons: dict[str, pl.Expr]) -> pl.Expr:
    elements = (pl.format(f'<infon key="{key}">{{}}</infon>', _xml(value)) for key, value in infons.items())
    return pl.concat_str(elements, ignore_nulls=True)


def _json_documents(batch: Batch) -> pl.Series:
    annotation = pl.struct(
        id=pl.col("number").cast(pl.String),
        infons=_json_infons(_span_infons(batch.spans)),
        text=batch.quotes(batch.documents["text"]),
        locations=pl.concat_list(pl.struct(offset="start_char", length=_LENGTH)),
    )
    none = pl.lit([], pl.List(pl.String))
    passage = pl.struct(
        offset=0,
        infons=pl.struct(type=pl.lit("text")),
        text="text",
        sentences=none,
        annotations=batch.by_document(batch.spans.select(annotation).to_series()),
        relations=none,
    )
    document = pl.struct(
        "id",
        infons=_json_infons(_document_infons()),
        passages=pl.concat_list(passage),
        annotations=none,
        relations=none,
    )
    return batch.documents.select(document.struct.json_encode()).to_series()


def _json_infons(infons: dict[str, pl.Expr]) -> pl.Expr:
    """An infon is text, so one that is missing is empty."""
    return pl.struct(value.fill_null("").alias(key) for key, value in infons.items())
