"""CMeEE, as CBLUE's JSON and as CHIP2020's lines: `text|||start end type|||...`. Ends are inclusive."""

import re
from typing import Any

from medgloss.readers.batches import Reject
from medgloss.readers.labels.examples import Example, Records, Span
from medgloss.readers.labels.files import LabelFile
from medgloss.readers.labels.json_records import Record, read_objects, read_spans

_SEPARATOR = "|||"
_ENTITY = re.compile(r"\s*(\d{1,9})\s+(\d{1,9})\s+(\S+)\s*")
_LINE = re.compile(r"\|\|\|\d+\s+\d+\s+\w+\|\|\|")


class _Entity(Record):
    start_idx: int
    end_idx: int
    type: str
    entity: str | None = None


class _Text(Record):
    text: str
    entities: list[Any]


def is_cmeee(file: LabelFile) -> bool:
    return {"entities", "startidx"} <= file.json_keys or _LINE.search(file.head) is not None


def read_cmeee(file: LabelFile) -> Records:
    return read_objects(file, _Text, _example) if file.json_keys else _read_lines(file)


def _read_lines(file: LabelFile) -> Records:
    for number, line in enumerate(file.source.lines(), 1):
        if line.isspace():
            continue
        place = f"line {number}"
        text, *cells = line.rstrip("\r\n").split(_SEPARATOR)
        spans = []
        for index, cell in enumerate(cells, 1):
            if match := _ENTITY.fullmatch(cell):
                spans.append(Span(f"{place}, span {index}", int(match[1]), int(match[2]) + 1, match[3]))
            elif cell.strip():
                yield Reject(f"{place}, span {index}", "the span is not a start, an end and a type")
        yield Example(place, text, spans) if cells else Reject(place, f"no {_SEPARATOR} follows the text")


def _example(place: str, record: _Text) -> Records:
    spans = yield from read_spans(place, record.entities, _Entity, _span)
    yield Example(place, record.text, spans)


def _span(place: str, span: _Entity) -> Span:
    # The set's second version has exclusive ends, as the length of the quoted entity shows.
    exclusive = span.entity is not None and len(span.entity) == span.end_idx - span.start_idx
    return Span(place, span.start_idx, span.end_idx + (not exclusive), span.type, span.entity)
