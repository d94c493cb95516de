"""Discontinuous spans, which brat and BioC can hold and a tagger cannot."""

from collections.abc import Generator, Sequence
from itertools import pairwise

from medgloss.readers.labels.examples import Note, Span


def same_wording(first: str, second: str) -> bool:
    """Whether two strings differ in nothing but their kinds and runs of white space."""
    return first == second or first.split() == second.split()


def quotes(quoted: str, fragments: Sequence[tuple[int, int]], text: str) -> bool:
    """Whether a file's copy of a span's text is what its fragments hold."""
    pieces = [text[start:end] for start, end in fragments]
    return any(same_wording(gap.join(pieces), quoted) for gap in (" ", ""))


def joined_span(span: Span, fragments: Sequence[tuple[int, int]], text: str) -> Generator[Note, None, Span]:
    """The span with offsets from the start of its first fragment to the end of its last."""
    if not fragments:
        return span
    start, end = min(start for start, _ in fragments), max(end for _, end in fragments)
    if len(fragments) > 1 and (not span.quoted or quotes(span.quoted, fragments, text)):
        if any(text[left[1] : right[0]].strip() for left, right in pairwise(sorted(fragments))):
            yield Note("discontinuous spans stretched from their first part to their last")
        return span._replace(start=start, end=end, quoted=None)
    return span._replace(start=start, end=end, quoted=span.quoted or None)
