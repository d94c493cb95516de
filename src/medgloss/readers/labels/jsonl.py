"""medgloss's own form: an object a line, with `id`, `text` and `spans`."""

import re
from typing import Any

from medgloss.errors import MedglossError
from medgloss.readers.labels.concept_ids import listed
from medgloss.readers.labels.examples import Example, Note, Records, Span
from medgloss.readers.labels.files import LabelFile
from medgloss.readers.labels.json_records import Record, Text, read_objects, read_spans

# Only letters of scripts that put spaces between words show where a word ends.
_LETTER_PAIR = re.compile("[A-Za-z\u00c0-\u024f\u0300-\u052f]{2}")
_CUTS_WORD = Note("spans that start or end inside a word, kept as they are")
_FEWEST_MISCOUNTED = 5


class _Span(Record):
    start: int
    end: int
    label: Text
    text: str | None = None
    concept_id: Text | list[Text] | None = None
    concept_name: Text | list[Text] | None = None


class _Text(Record):
    id: Text | None = None
    text: str
    spans: list[Any]
    source_id: Text | None = None
    split: Text | None = None


def is_jsonl(file: LabelFile) -> bool:
    return {"text", "spans"} <= file.json_keys


def read_jsonl(file: LabelFile) -> Records:
    """A file in which most spans cut a word counts its offsets another way, and is refused."""
    n_spans, cutting = 0, []
    for found in read_objects(file, _Text, _example):
        yield found
        if isinstance(found, Example):
            n_spans += len(found.spans)
            cutting += [span.place for span in found.spans if _cuts_word(span, found.text)]
    if len(cutting) >= _FEWEST_MISCOUNTED and 2 * len(cutting) > n_spans:
        raise MedglossError(
            f"{file.source.name}: {len(cutting):,} of {n_spans:,} spans start or end inside a word; the "
            f"first is at {cutting[0]}. Count characters from 0, with `end` one past the last. If the "
            "spans are right, give each its `text`."
        )
    yield from [_CUTS_WORD] * len(cutting)


def _cuts_word(span: Span, text: str) -> bool:
    """Whether a span that has no `text` to confirm it has an edge between two letters."""
    edges = (span.start, span.end)
    return span.quoted is None and any(
        0 < at < len(text) and _LETTER_PAIR.match(text, at - 1) for at in edges
    )


def _example(place: str, record: _Text) -> Records:
    spans = yield from read_spans(place, record.spans, _Span, _span)
    yield Example(place, record.text, spans, record.id, record.source_id, record.split)


def _span(place: str, span: _Span) -> Span:
    concepts = _concepts(span.concept_id), _concepts(span.concept_name)
    return Span(place, span.start, span.end, span.label, span.text, *concepts)


def _concepts(value: str | list[str] | None) -> list[str] | None:
    if isinstance(value, str):
        return listed(value.split("|")) if value.strip() else None
    return None if value is None else listed(value)
