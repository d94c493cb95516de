"""What the reader of each format yields."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from medgloss.readers.batches import Reject


class Span(NamedTuple):
    """A label as its file states it, before it is checked.

    `quoted` is the file's copy of the span's text. Only a discontinuous span has `pieces`.
    """

    place: str
    start: int
    end: int
    label: str
    quoted: str | None = None
    concept_ids: Sequence[str] | None = None
    concept_names: Sequence[str] | None = None
    pieces: Sequence[tuple[int, int]] = ()


class Example(NamedTuple):
    """A text and its spans. One with no `doc_id` is an instance of its own, even where its text repeats."""

    place: str
    text: str
    spans: Sequence[Span]
    doc_id: str | None = None
    source_id: str | None = None
    split: str | None = None


class Note(NamedTuple):
    """One more of something that is no fault, but that the user should hear of. It reads after a count."""

    what: str


Records = Iterator[Example | Reject | Note]


def token_offsets(tokens: Sequence[str], index: int) -> tuple[int, int]:
    """Where a token stands once single spaces join the tokens."""
    start = sum(map(len, tokens[:index])) + index
    return start, start + len(tokens[index])
