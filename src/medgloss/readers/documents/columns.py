"""Which column of a table holds what."""

import re
from dataclasses import dataclass

import polars as pl

from medgloss import frames
from medgloss.errors import MedglossError
from medgloss.readers.documents.options import DocumentOptions
from medgloss.readers.headers import column_key, find_column
from medgloss.readers.tables import as_text


def _names(names: str) -> tuple[str, ...]:
    return tuple(names.split())


# In order of preference. `record_id` and `row_id` are absent: exports use them for patients and row numbers.
ID_NAMES = _names(
    "doc_id document_id note_id report_id text_id id pmid pubmed_id pmcid nct_id nct_number abstract_id "
    "article_id paper_id"
)
TEXT_NAMES = _names(
    "text note_text report_text document_text doc_text full_text clinical_note note notes report document "
    "body content contents narrative transcription abstract abstract_text"
)
_TITLE_NAMES = _names("title article_title")
PATIENT_NAMES = _names(
    "patient_id person_id subject_id pat_id pt_id mrn medical_record_number patient_number participant_id"
)
_ENCOUNTER_NAMES = _names(
    "encounter_id visit_occurrence_id hadm_id visit_id enc_id admission_id pat_enc_csn_id csn"
)
_DATE_NAMES = _names(
    "date note_date document_date doc_date report_date chart_date service_date date_of_service "
    "note_datetime datetime chart_time encounter_date visit_date publication_date pub_date"
)
_RESERVED = frozenset({*frames.DOCUMENTS, *frames.ORIGIN, "corpus", "doc_key"})
# Two words, or Chinese, which has no spaces.
_PROSE = r"\p{L}\S*\s+\S*\p{L}|\p{Han}"


@dataclass(frozen=True)
class Roles:
    """The table's names for our columns. `texts` maps section labels, and `others` our names, to columns."""

    doc_id: str | None
    texts: dict[str, str]
    patient: str | None
    encounter: str | None
    date: str | None
    others: dict[str, str]


def expected_names(options: DocumentOptions) -> list[str]:
    """The names that mark a row as the header."""
    given = [options.id_column, options.date_column, options.patient_column, options.encounter_column]
    known = [*ID_NAMES, *TEXT_NAMES, *_TITLE_NAMES, *PATIENT_NAMES, *_ENCOUNTER_NAMES, *_DATE_NAMES]
    return [*filter(None, given), *options.text_columns, *known]


def find_roles(file: str, rows: pl.DataFrame, options: DocumentOptions) -> Roles:
    """The columns that the options name, and for the rest those with the usual names."""

    def given(name: str | None, option: str) -> str | None:
        column = find_column(rows.columns, name) if name else None
        if name and not column:
            raise MedglossError(f"{file}: has no column {name!r}. Give {option} one of: {_listed(rows)}.")
        return column

    texts = {name: given(name, "--text-column") or "" for name in options.text_columns}
    doc_id = given(options.id_column, "--id-column")
    patient = given(options.patient_column, "--patient-column")
    encounter = given(options.encounter_column, "--encounter-column")
    date = given(options.date_column, "--date-column")
    free = [name for name in rows.columns if name not in (*texts.values(), patient, encounter, date)]
    doc_id = doc_id or find_column(free, *ID_NAMES)
    patient = patient or find_column(free, *PATIENT_NAMES)
    encounter = encounter or find_column(free, *_ENCOUNTER_NAMES)
    date = date or find_column(free, *_DATE_NAMES)
    taken = [name for name in (doc_id, patient, encounter, date) if name]
    texts = texts or _find_texts(file, rows, taken)
    for name in (*taken, *texts.values()):
        if rows[name].dtype.is_nested() and rows[name].dtype != pl.List(pl.String):
            raise MedglossError(f"{file}: column {name!r} holds nested values. Export it as plain text.")
    # The date as written stays too, since it can hold a time, or something that is no date.
    used = {
        *texts.values(),
        doc_id,
        patient,
        encounter,
        date if date and rows[date].dtype == pl.Date else None,
    }
    return Roles(
        doc_id, texts, patient, encounter, date, _our_names([c for c in rows.columns if c not in used])
    )


def _find_texts(file: str, rows: pl.DataFrame, taken: list[str]) -> dict[str, str]:
    free = [name for name in rows.columns if name not in taken]
    if text := find_column(free, "text"):
        return {"text": text}
    named = {column for name in TEXT_NAMES if (column := find_column(free, name))}
    prose = {
        name: rows[name].str.len_chars().sum()
        for name in free
        if rows[name].dtype == pl.String and rows[name].str.contains(_PROSE).any()
    }
    named = named.intersection(prose) or named
    title, abstract = find_column(free, *_TITLE_NAMES), find_column(free, "abstract", "abstract_text")
    if title and abstract and named <= {abstract}:
        return {"title": title, "abstract": abstract}
    if len(named) == 1:
        (column,) = named
        # A column named `notes` can be a remark beside a longer text.
        if column_key(column).endswith("text") or column == max(prose, key=prose.__getitem__, default=column):
            return {"text": column}
    # Without one known name, the first row could be a document and no header.
    if len(prose) == 1 and not named and taken:
        return {"text": next(iter(prose))}
    raise MedglossError(
        f"{file}: it is not clear which column holds the text. Name it with --text-column, once for each "
        f"that does. The columns are: {_listed(rows)}."
    )


def _our_names(columns: list[str]) -> dict[str, str]:
    """Names that differ from ours and from each other by more than case, which DuckDB ignores."""
    names = {}
    taken = set(_RESERVED)
    own = {column.lower() for column in columns}
    for column in columns:
        name = column
        # Polars reads `*` and `^...$` as patterns.
        while (
            name.lower() in taken or name == "*" or name[0] == "^" or (name != column and name.lower() in own)
        ):
            name = f"source_{name}"
        taken.add(name.lower())
        names[name] = column
    return names


def _listed(rows: pl.DataFrame) -> str:
    """The columns' names, unless they could be a document: a table with no header has one in their place."""
    lone_row = rows.is_empty() and not find_column(rows.columns, *expected_names(DocumentOptions()))
    if lone_row or any(map(_is_data, rows.head(20))):
        return "(not shown, since the first row looks like data; add a header row if there is none)"
    return ", ".join(rows.columns[:100])


def _is_data(column: pl.Series) -> bool:
    """Whether a column's name reads like a sentence, or is a number or code like the cells below it."""
    name = column.name
    if len(name) > 80 or len(name.split()) > 10 or re.search(r"\w \w.*\w{3}\.$|。", name):
        return True
    shape = re.sub("[0-9]+", "0", name)
    return "0" in shape and shape in as_text(column).str.replace_all("[0-9]+", "0")
