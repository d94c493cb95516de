"""A text with its annotations, as PubTator and BioC files hold it."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Section(NamedTuple):
    label: str
    start_char: int
    end_char: int


class Annotation(NamedTuple):
    """A mention as its file states it. Nothing has checked that `spans` match `text`.

    `spans` are offsets into the whole text, end exclusive; a discontinuous mention has several. `concepts` is
    the identifier field as written, or None where there is none. `infons` holds all of BioC's.
    """

    place: str
    spans: list[tuple[int, int]]
    text: str
    label: str
    concepts: str | None
    infons: dict[str, str]


@dataclass(frozen=True)
class AnnotatedText:
    place: str
    doc_id: str
    text: str
    sections: list[Section]
    annotations: list[Annotation] = field(default_factory=list)
    infons: dict[str, str] = field(default_factory=dict)
