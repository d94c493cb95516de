"""PubTator and BioC, whose parsers the document readers share."""

from collections.abc import Iterable

from medgloss.readers.annotated import AnnotatedText
from medgloss.readers.batches import Reject
from medgloss.readers.bioc import parse_bioc
from medgloss.readers.labels.concept_ids import corpus_ids
from medgloss.readers.labels.examples import Example, Note, Records, Span
from medgloss.readers.labels.files import LabelFile
from medgloss.readers.labels.fragments import joined_span
from medgloss.readers.pubtator import parse_pubtator

_PART_OF_COMPOSITE = Note("parts of composite mentions left out, since the whole mention has their ids")
_FURTHER_PASSAGE = Note("different texts under the id before them, kept as its passages ID#2, ID#3 and so on")


def read_pubtator(file: LabelFile) -> Records:
    """Full-text sets repeat an id, once for each passage in a row."""
    source_id = None
    passages: dict[str, int] = {}
    for record in _examples(parse_pubtator(file.source)):
        if not isinstance(record, Example) or not record.doc_id:
            yield record
            continue
        if record.doc_id != source_id:
            source_id, passages = record.doc_id, {}
        if (number := passages.setdefault(record.text, len(passages) + 1)) == 1:
            yield record
        else:
            yield _FURTHER_PASSAGE
            yield record._replace(doc_id=f"{source_id}#{number}", source_id=source_id)


def read_bioc(file: LabelFile) -> Records:
    return _examples(parse_bioc(file.source))


def _examples(records: Iterable[AnnotatedText | Reject]) -> Records:
    for record in records:
        if isinstance(record, Reject):
            yield record
            continue
        spans = []
        for found in record.annotations:
            if found.infons.get("CompositeRole") == "IndividualMention":
                yield _PART_OF_COMPOSITE
                continue
            # Abbreviation sets give every span one type, ABBR, and its role under that type's name.
            label = (found.label.isupper() and found.infons.get(found.label)) or found.label
            span = Span(found.place, 0, 0, label, found.text, corpus_ids(found.concepts))
            spans.append(joined_span(span, found.spans, record.text))
        yield Example(record.place, record.text, spans, record.doc_id, record.infons.get("source_id"))
