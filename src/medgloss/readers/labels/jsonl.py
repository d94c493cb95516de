"""medgloss's own form: an object a line, with `id`, `text` and `spans`."""

from typing import Any

from medgloss.readers.batches import Reject
from medgloss.readers.labels.concept_ids import listed
from medgloss.readers.labels.examples import Example, Records, Span
from medgloss.readers.labels.files import LabelFile
from medgloss.readers.labels.json_records import Record, Text, checked, json_records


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
    for found in json_records(file, _Text):
        if isinstance(found, Reject):
            yield found
            continue
        place, record = found
        spans = []
        for number, fields in enumerate(record.spans, 1):
            span_place = f"{place}, span {number}"
            span = checked(_Span, span_place, fields, "span")
            if isinstance(span, Reject):
                yield span
            else:
                concepts = _concepts(span.concept_id), _concepts(span.concept_name)
                spans.append(Span(span_place, span.start, span.end, span.label, span.text, *concepts))
        yield Example(place, record.text, spans, record.id, record.source_id, record.split)


def _concepts(value: str | list[str] | None) -> list[str] | None:
    if isinstance(value, str):
        return listed(value.split("|")) if value.strip() else None
    return None if value is None else listed(value)
