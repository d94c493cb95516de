"""The NOTE_NLP table of the OMOP Common Data Model, version 5.4."""

import datetime
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import polars as pl
from duckdb import DuckDBPyConnection

from medgloss.assertion.options import FLAGS
from medgloss.errors import MedglossError
from medgloss.export.athena import MAPPING, map_concepts
from medgloss.export.batches import MENTION_ORDER, Batch, read_batches
from medgloss.export.numbering import LARGEST, number
from medgloss.export.options import OmopOptions
from medgloss.export.selection import column_of, value_of
from medgloss.export.spelling import one_line
from medgloss.readers.headers import find_column
from medgloss.spreadsheets import write_table
from medgloss.sql.quoting import identifier

# OMOP leaves concept ids from here on to each site, and notes without an id follow that custom.
FIRST_NUMBERED_NOTE = 2_000_000_000
_CONTEXT = 80
_SHORT, _LONG = 250, 2000

_CODES = """
    SELECT terminology, concept_id, source, code
    FROM (SELECT DISTINCT terminology, concept_id FROM chosen_mentions WHERE concept_id NOTNULL)
    LEFT JOIN concept_codes USING (terminology, concept_id)"""
# With a hash of the whole text in it, a key tells nothing about a document that has been deleted.
_ROWS = """
    CREATE OR REPLACE TEMP VIEW omop_rows AS
    SELECT *, md5(concat_ws(chr(0), version, start_char, end_char, coalesce(part, 0),
                            coalesce(terminology || chr(0) || concept_id, concept_id, label)))::UUID AS key
    FROM chosen_mentions JOIN notes USING (corpus, doc_id)
    LEFT JOIN mapping USING (terminology, concept_id)"""
_NUMBERED_ROWS = """(
    SELECT *, id AS note_nlp_id FROM omop_rows JOIN note_nlp_ids USING (key)
    LEFT JOIN (SELECT run_id, started_at FROM runs) USING (run_id))"""
_COLUMNS = (
    "note_nlp_id",
    "note_id",
    "is_numbered",
    "source_id",
    "standard_id",
    "started_at",
    "method",
    "affirmed",
)
_COVERAGE = """
    SELECT coalesce(sum(n), 0), coalesce(sum(n) FILTER (standard_id > 0), 0),
           count(*), count(*) FILTER (standard_id > 0), count(*) FILTER (standard_id = 0)
    FROM (SELECT terminology, concept_id, count(*) AS n
          FROM chosen_mentions WHERE concept_id NOTNULL GROUP BY ALL)
    LEFT JOIN (FROM mapping WHERE part = 0) USING (terminology, concept_id)"""


@dataclass(frozen=True)
class Coverage:
    """How many linked mentions and concepts map to a standard concept, and how many notes were numbered."""

    n_numbered_notes: int
    n_mentions: int
    n_mapped_mentions: int
    n_concepts: int
    n_mapped_concepts: int
    n_source_only: int


def write_note_nlp(database: DuckDBPyConnection, path: Path, options: OmopOptions, ids: Path) -> Coverage:
    """Parquet if the name says so, else CSV. `ids` is the folder that remembers the ids given out."""
    n_numbered = _identify_notes(database, options, ids)
    mapping = pl.DataFrame(schema=MAPPING)
    if options.athena:
        mapping = map_concepts(database.sql(_CODES).pl(), options.athena, options.vocabulary, path.parent)
    database.register("mapping", mapping.to_arrow())
    database.execute(_ROWS)
    number(database, ids, "note_nlp_ids", "omop_rows", order=f"{MENTION_ORDER}, key", first=1)
    tables = map(_note_nlp, read_batches(database, mentions=_NUMBERED_ROWS, more=_COLUMNS))
    if path.suffix.lower() == ".parquet":
        write_table(tables, path)
    else:
        # A database loads this file, so no apostrophe may be added for a spreadsheet's sake.
        with path.open("wb") as file:
            for count, table in enumerate(tables):
                table.write_csv(file, include_header=not count, datetime_format="%Y-%m-%d %H:%M:%S")
    return Coverage(n_numbered, *database.execute(_COVERAGE).fetchall()[0])


def _identify_notes(database: DuckDBPyConnection, options: OmopOptions, ids: Path) -> int:
    """Make the table `notes`, and count the documents that had to be given a number."""
    given, limit = "doc_id", 0 if options.number_notes else FIRST_NUMBERED_NOTE
    if options.note_id_column:
        columns = column_of(database, "DESCRIBE chosen_documents")
        if not (name := find_column(columns, options.note_id_column)):
            raise MedglossError.unknown("column of documents", options.note_id_column, columns)
        given, limit = identifier(name), LARGEST + 1
    database.execute(
        f"""CREATE OR REPLACE TEMP TABLE notes AS
        SELECT corpus, doc_id, version, CASE WHEN own < {limit} THEN own END AS note_id,
               note_id IS NULL AS is_numbered
        FROM (SELECT corpus, doc_id, md5(concat_ws(chr(0), corpus, doc_id, text))::UUID AS version,
                     try_cast(regexp_extract({given}::VARCHAR, ?, 1) AS INTEGER) AS own
              FROM chosen_documents)""",
        # A column of numbers with gaps in it is often stored as floats.
        [r"^(\d+)(\.0)?$" if options.note_id_column else r"^(0|[1-9]\d*)$"],
    )
    n_numbered: int = value_of(database, "SELECT count(*) FROM notes WHERE is_numbered")
    if options.note_id_column and n_numbered:
        raise MedglossError(
            f"The column {options.note_id_column} is not a 32-bit integer in {n_numbered:,} of the "
            "documents. Name another column, or leave those documents out with --corpus."
        )
    if n_shared := value_of(database, "SELECT count(note_id) - count(DISTINCT note_id) FROM notes"):
        raise MedglossError(
            f"{n_shared:,} of the documents would have the same note_id as another. Export one corpus at "
            "a time with --corpus, or give every note a new id with --number-notes."
        )
    if n_numbered:
        key = "md5(corpus || chr(0) || doc_id)::UUID"
        rows = f"(SELECT *, {key} AS key FROM notes WHERE is_numbered)"
        number(database, ids, "note_ids", rows, order="corpus, doc_id", first=FIRST_NUMBERED_NOTE)
        database.execute(f"UPDATE notes SET note_id = id FROM note_ids WHERE is_numbered AND key = {key}")
    return n_numbered


def _note_nlp(batch: Batch) -> pl.DataFrame:
    # Two labels on one span and concept are one row here.
    rows = batch.mentions.sort("doc", "start_char", "note_nlp_id").unique("note_nlp_id", maintain_order=True)
    texts = batch.documents.select(one_line(pl.col("text"))).to_series().to_list()
    places = list(zip(*(rows[name].to_list() for name in ("doc", "start_char", "end_char")), strict=True))
    before = pl.Series(
        [texts[doc][max(start - _CONTEXT, 0) : start] for doc, start, _ in places], dtype=pl.String
    )
    onwards = pl.Series([texts[doc][start : end + _CONTEXT] for doc, start, end in places], dtype=pl.String)
    owners = batch.documents[rows["doc"]]
    modifiers = {
        **{flag: pl.col(flag).cast(pl.String) for flag in FLAGS},
        "score": pl.col("score").cast(pl.Float64).round(4).cast(pl.String),
        "concept": _modifier(pl.col("concept_id")),
        **{
            name: pl.when("is_numbered").then(_modifier(pl.lit(owners[name])))
            for name in ("corpus", "doc_id")
        },
        **{name: _modifier(pl.col(name)) for name in ("section", "cue")},
    }
    time = pl.col("started_at").dt.truncate("1s")
    return rows.select(
        "note_nlp_id",
        "note_id",
        section_concept_id=pl.lit(0, pl.Int32),
        # A snippet starts where it likes, so it need not start like a formula.
        snippet=pl.lit(before.str.strip_chars_start(" =+-@") + onwards).str.head(_SHORT),
        offset=pl.col("start_char").cast(pl.String),
        lexical_variant=pl.lit(onwards).str.head((pl.col("end_char") - pl.col("start_char")).clip(0, _SHORT)),
        note_nlp_concept_id=pl.col("standard_id").fill_null(0),
        note_nlp_source_concept_id=pl.col("source_id").fill_null(0),
        nlp_system=pl.concat_str(
            pl.lit(f"medgloss {version('medgloss')}"), "method", separator=" ", ignore_nulls=True
        ),
        nlp_date=time.dt.date().fill_null(datetime.date.today()),
        nlp_datetime=time,
        term_exists=pl.when(pl.col("negated").is_not_null()).then(_either("affirmed", "Y", "N")),
        term_temporal=pl.when(pl.col("historical").is_not_null()).then(
            _either("historical", "past", "present")
        ),
        term_modifiers=pl.concat_str(
            (f"{name}=" + value for name, value in modifiers.items()), separator=",", ignore_nulls=True
        )
        .str.head(_LONG)
        .replace("", None),
    )


def _modifier(value: pl.Expr) -> pl.Expr:
    return one_line(value.str.replace_many({mark: f"%{ord(mark):02X}" for mark in "%,=\t\r\n"}))


def _either(flag: str, if_true: str, if_false: str) -> pl.Expr:
    return pl.when(flag).then(pl.lit(if_true)).otherwise(pl.lit(if_false))
