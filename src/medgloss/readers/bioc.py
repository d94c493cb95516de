"""BioC collections, in XML and in JSON."""

import re
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from medgloss.readers.annotated import AnnotatedText, Annotation, Section
from medgloss.readers.batches import Reject
from medgloss.readers.jsonl import json_items, json_text
from medgloss.readers.sources import Source
from medgloss.readers.xml import Element, iter_records, place_of, root_tag, text_of

_JSON_START = re.compile(r"\s*(\[\s*)?\{")
_PASSAGES = re.compile(r'"passages"\s*:\s*\[\s*\{')
_COLLECTION = re.compile(r'"(documents|PubTator3)"\s*:\s*\[')
_CONCEPT_KEYS = ("identifier", "mesh", "concept_id", "concept", "cui", "ncbi gene")
# A wider gap between passages is closed, so that a wrong offset cannot fill memory.
_MAX_GAP = 1000


class _Node(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)
    infons: dict[str, str] = {}

    @field_validator("infons", mode="before")
    @classmethod
    def _as_text(cls, infons: Any) -> Any:
        if not isinstance(infons, dict):
            return infons or {}
        return {key: json_text(value) for key, value in infons.items() if value is not None}


class _Location(BaseModel):
    offset: int = Field(gt=-(2**30), lt=2**30)
    length: int = Field(gt=-(2**29), lt=2**29)


class _Annotation(_Node):
    text: str | None = None
    locations: list[_Location] = []


class _Passage(_Node):
    offset: int = Field(default=0, gt=-(2**29), lt=2**29)
    text: str | None = None
    sentences: list["_Passage"] = []
    annotations: list[_Annotation] = []


class _Document(_Node):
    id: str | None = None
    passages: list[_Passage]
    annotations: list[_Annotation] = []


def is_bioc(source: Source) -> bool:
    head = source.head()
    if _JSON_START.match(head):
        return bool(_PASSAGES.search(head)) and '"offset"' in head
    return root_tag(source) == "collection"


def parse_bioc(source: Source) -> Iterator[AnnotatedText | Reject]:
    """Each document, with its passages at their stated offsets where those leave room between them."""
    for place, fields in _xml_documents(source) if root_tag(source) else _json_documents(source):
        try:
            document = _Document.model_validate(fields)
        except ValidationError as error:
            path = ".".join(step for step in error.errors()[0]["loc"] if isinstance(step, str))
            yield Reject(place, f"the BioC document has no valid {path or 'structure'}")
        else:
            yield _assemble(place, document)


def _xml_documents(source: Source) -> Iterator[tuple[str, Any]]:
    for element in iter_records(source, "document"):
        yield place_of(element), _as_json(element)


def _as_json(element: Element) -> dict[str, Any]:
    """An element in the shape that BioC JSON gives it."""
    fields: dict[str, Any] = {"infons": {}, "passages": []}
    for child in element:
        if child.tag == "infon":
            fields["infons"][child.get("key", "")] = text_of(child)
        elif child.tag in ("id", "offset", "text"):
            fields[child.tag] = text_of(child)
        elif child.tag in ("passage", "sentence", "annotation", "location"):
            value = dict(child.attrib) if child.tag == "location" else _as_json(child)
            fields.setdefault(f"{child.tag}s", []).append(value)
    return fields


def _json_documents(source: Source) -> Iterator[tuple[str, Any]]:
    """From a collection, a list of collections, PubTator 3's reply, or bare documents."""
    head = source.head()
    steps = ["item"] if head.lstrip().startswith("[") else []
    if collection := _COLLECTION.search(head):
        steps += [collection[1], "item"]
    for number, fields in enumerate(json_items(source, ".".join(steps)), 1):
        yield f"record {number}", fields


def _assemble(place: str, document: _Document) -> AnnotatedText:
    pieces: list[str] = []
    length = 0
    sections: list[Section] = []
    annotations = [_annotation(place, found, _Passage(), 0) for found in document.annotations]
    for passage in document.passages:
        starts: list[int] = []
        for part in [passage] if passage.text or not passage.sentences else passage.sentences:
            start = part.offset
            if part.text:
                least = length + bool(pieces)
                start = start if least <= start <= least + _MAX_GAP else least
                pieces += ((" " if starts else "\n") * (start - length), part.text)
                length = start + len(part.text)
                starts.append(start)
            annotations += (_annotation(place, found, part, start) for found in part.annotations)
        others = passage.sentences if passage.text else [passage] if passage.sentences else []
        annotations += (
            _annotation(place, found, passage, starts[0] if starts else passage.offset)
            for other in others
            for found in other.annotations
        )
        if starts:
            label = passage.infons.get("section_type") or passage.infons.get("type")
            sections.append(Section(label or ("abstract" if sections else "title"), starts[0], length))
    doc_id = (document.id or "").strip()
    return AnnotatedText(place, doc_id, "".join(pieces), sections, annotations, document.infons)


def _annotation(place: str, found: _Annotation, passage: _Passage, start: int) -> Annotation:
    """The annotation with its offsets moved as far as its passage has moved."""
    spans = [(at.offset - passage.offset, at.offset - passage.offset + at.length) for at in found.locations]
    text = passage.text or ""
    if len(spans) == 1 and not text.isascii() and text[slice(*spans[0])] != found.text:
        # Some BioC writers count UTF-8 bytes.
        first, last = (len(text.encode()[:edge].decode(errors="ignore")) for edge in spans[0])
        spans = [(first, last)] if text[first:last] == found.text else spans
    infons = {key.casefold(): value for key, value in found.infons.items()}
    concepts = next((infons[key] for key in _CONCEPT_KEYS if key in infons), None)
    spans = [(start + first, start + last) for first, last in spans]
    return Annotation(place, spans, found.text or "", infons.get("type", ""), concepts, found.infons)
