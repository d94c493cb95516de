"""GLADIS: a tokenised sentence, the index of an acronym in it, and the acronym's long form."""

from medgloss.readers.batches import Reject
from medgloss.readers.labels.examples import Example, Records, Span, token_offsets
from medgloss.readers.labels.files import LabelFile
from medgloss.readers.labels.json_records import Record, read_objects


class _Instance(Record):
    index: int
    short_term: str
    long_term: str
    tokens: list[str]
    split: str | None = None


def is_gladis(file: LabelFile) -> bool:
    return {"shortterm", "longterm", "tokens"} <= file.json_keys


def read_gladis(file: LabelFile) -> Records:
    return read_objects(file, _Instance, _example)


def _example(place: str, record: _Instance) -> Records:
    if not 0 <= record.index < len(record.tokens):
        yield Reject(place, f"the index {record.index} lies outside the {len(record.tokens)} tokens")
    elif not record.long_term.strip():
        yield Reject(place, "the long form is empty")
    else:
        start, end = token_offsets(record.tokens, record.index)
        term = record.short_term
        span = Span(place, start, end, term, term, concept_names=[record.long_term.strip()])
        yield Example(place, " ".join(record.tokens), [span], split=record.split)
