"""The document formats, and which of them a file has."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache

import polars as pl

from medgloss.errors import MedglossError
from medgloss.readers import bioc, pubtator
from medgloss.readers.batches import Reject
from medgloss.readers.delimited import find_layout
from medgloss.readers.documents import jats, medline, pubmed, studies, texts, trials
from medgloss.readers.documents.columns import ID_NAMES, TEXT_NAMES, expected_names
from medgloss.readers.documents.options import FORMATS, TABLE_FORMATS, DocumentOptions
from medgloss.readers.documents.records import Record
from medgloss.readers.headers import column_key, find_column
from medgloss.readers.sources import Source
from medgloss.readers.tables import table_kind
from medgloss.readers.xml import root_tag

TABLE = "table"

Records = Iterator[Record | Reject]


@dataclass(frozen=True)
class Format:
    """A format that fixes its own columns. `corpus` is the name that its documents give themselves."""

    recognise: Callable[[Source], bool]
    read: Callable[[Source, DocumentOptions], Records]
    fields: Mapping[str, pl.DataType] = field(default_factory=dict)
    corpus: str | None = None


def _no_options(read: Callable[[Source], Records]) -> Callable[[Source, DocumentOptions], Records]:
    return lambda source, _: read(source)


RECORD_FORMATS = {
    "pubmed": Format(pubmed.is_pubmed, _no_options(pubmed.read_pubmed), pubmed.FIELDS, "pubmed"),
    "medline": Format(medline.is_medline, _no_options(medline.read_medline), pubmed.FIELDS, "pubmed"),
    "jats": Format(jats.is_jats, _no_options(jats.read_jats), jats.FIELDS, "pmc"),
    "trials": Format(trials.is_trials, trials.read_trials, studies.FIELDS, "clinicaltrials"),
    "bioc": Format(bioc.is_bioc, _no_options(texts.read_bioc)),
    "pubtator": Format(pubtator.is_pubtator, _no_options(texts.read_pubtator)),
    "text": Format(texts.is_text, _no_options(texts.read_text)),
}

_TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".psv", ".json", ".jsonl", ".ndjson", ".xlsx", ".xls", ".parquet")
_RECORD_SUFFIXES = (".xml", ".nxml", ".nbib", ".pubtator", ".bioc")
_PACKED_SUFFIXES = (".gz", ".bz2", ".xz", ".zip", ".tar", ".tgz")
# Files that come with documents and are never documents.
_COMPANIONS = (".md5", ".sha1", ".sha256", ".sha512", ".ann", ".a1", ".a2", ".conf", ".dtd", ".xsd", ".key")
_OTHER_DOCUMENTS = (".pdf", ".doc", ".docx", ".pptx", ".odt", ".rtf", ".epub", ".msg", ".part")
_ABOUT = re.compile(r"(readme|licen[cs]e|changelog)(\.(txt|md))?", re.IGNORECASE)
_NOT_IN_KEY = str.maketrans("", "", ' _-"')
_CELL_END = re.compile(r"[\t,;|\r\n]")


def is_companion(source: Source) -> bool:
    return source.relative.suffix.lower() in _COMPANIONS


def find_format(source: Source, options: DocumentOptions, *, alone: bool) -> str | Reject:
    """A key of RECORD_FORMATS, or TABLE, or why the file is passed over.

    A file that the user gave `alone`, or whose name promises a format that we read, is never passed over.
    """
    suffix = source.relative.suffix.lower()
    if not alone and _ABOUT.fullmatch(source.relative.name):
        return Reject(texts.WHOLE_FILE, "the file seems to describe its folder; give its own path to read it")
    if options.format and (alone or suffix in (".txt", *_TABLE_SUFFIXES, *_RECORD_SUFFIXES) or source.head()):
        return TABLE if options.format in TABLE_FORMATS else options.format
    if suffix not in _OTHER_DOCUMENTS and (found := _recognise(source, options, alone=alone)):
        return found
    root = root_tag(source)
    if not source.first_bytes():
        cause = "is empty"
    elif root:
        cause = f"is XML or HTML that medgloss does not read (its root is <{root[:40]}>)"
    else:
        cause = "is not in a format that medgloss reads"
    if alone or (suffix in (*_RECORD_SUFFIXES, *_PACKED_SUFFIXES) and root in (None, "html", "eFetchResult")):
        raise MedglossError(
            f"{source.name}: {cause}. Download or export it again, or if it is sound, name its format with "
            f"--format: {', '.join(FORMATS)}."
        )
    return Reject(texts.WHOLE_FILE, f"the file {cause}")


def _recognise(source: Source, options: DocumentOptions, *, alone: bool) -> str | None:
    for name, known in RECORD_FORMATS.items():
        if name != "text" and known.recognise(source):
            # Chosen text columns ask for the registry's CSV as a plain table.
            as_table = name == "trials" and options.text_columns and source.relative.suffix.lower() == ".csv"
            return TABLE if as_table and not (options.statuses or options.study_types) else name
    if source.relative.suffix.lower() in _TABLE_SUFFIXES or table_kind(source) != "csv":
        return TABLE
    if (alone and (options.text_columns or options.id_column)) or _has_header(source, options, alone=alone):
        return TABLE
    return "text" if texts.is_text(source) else None


def _has_header(source: Source, options: DocumentOptions, *, alone: bool) -> bool:
    """Whether a file with no telling suffix is a table. A note can hold one, so it takes known names."""
    names = (*options.text_columns, *TEXT_NAMES, *(ID_NAMES if alone else ()))
    # Finding the layout is slow beside reading a short note, so a cheap test comes first.
    cells = _CELL_END.split(source.head()[:1000].casefold().translate(_NOT_IN_KEY))
    if _keys(names).isdisjoint(cells):
        return False
    layout = find_layout(source, expected_names(options))
    if not layout or len(layout.header) < 2 or not find_column(layout.header, *names):
        return False
    return layout.regularity >= 0.5 and (layout.n_expected > 1 or (alone and layout.header_end_line == 1))


@cache
def _keys(names: tuple[str, ...]) -> frozenset[str]:
    return frozenset(map(column_key, names))
