"""Text files, each of which is one document, and the texts of PubTator and BioC files."""

import re
from collections.abc import Iterable, Iterator

from medgloss.readers.annotated import AnnotatedText
from medgloss.readers.batches import Reject
from medgloss.readers.bioc import parse_bioc
from medgloss.readers.documents.records import Record
from medgloss.readers.pubtator import parse_pubtator
from medgloss.readers.sources import Source

WHOLE_FILE = "whole file"
# A suffix with a digit or a space is part of a name, as in `visit 2024.03.01` or `Dr. Li`.
_TEXT_SUFFIX = re.compile(r"(\.(txt|text|md|note|[0-9].*|.*[ _-].*))?", re.IGNORECASE)


def is_text(source: Source) -> bool:
    suffix = source.relative.suffix
    return suffix.lower() == ".txt" or bool(_TEXT_SUFFIX.fullmatch(suffix) and source.head())


def read_text(source: Source) -> Iterator[Record]:
    path = str(source.relative)
    yield Record(WHOLE_FILE, path[:-4] if path.lower().endswith(".txt") else path, source.text())


def read_pubtator(source: Source) -> Iterator[Record | Reject]:
    return _without_annotations(parse_pubtator(source))


def read_bioc(source: Source) -> Iterator[Record | Reject]:
    return _without_annotations(parse_bioc(source))


def _without_annotations(texts: Iterable[AnnotatedText | Reject]) -> Iterator[Record | Reject]:
    for text in texts:
        yield text if isinstance(text, Reject) else Record(text.place, text.doc_id, text.text, text.sections)
