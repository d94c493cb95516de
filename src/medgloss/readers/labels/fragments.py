"""Discontinuous spans, which brat and BioC can hold and a tagger cannot."""

from collections.abc import Sequence

from medgloss.readers.labels.examples import Span


def same_wording(first: str, second: str) -> bool:
    """Whether two strings differ in nothing but their kinds and runs of white space."""
    return first == second or first.split() == second.split()


def quotes(quoted: str, fragments: Sequence[tuple[int, int]], text: str) -> bool:
    """Whether a file's copy of a span's text is what its fragments hold."""
    pieces = [text[start:end] for start, end in fragments]
    return any(same_wording(gap.join(pieces), quoted) for gap in (" ", ""))


def joined_span(span: Span, fragments: Sequence[tuple[int, int]], text: str) -> Span:
    """The span with offsets from the start of its first fragment to the end of its last."""
    if not fragments:
        return span
    start, end = min(start for start, _ in fragments), max(end for _, end in fragments)
    if len(fragments) > 1 and (not span.quoted or quotes(span.quoted, fragments, text)):
        pieces = _pieces(fragments, text)
        return span._replace(start=start, end=end, quoted=None, pieces=pieces if pieces[1:] else ())
    return span._replace(start=start, end=end, quoted=span.quoted or None)


def _pieces(fragments: Sequence[tuple[int, int]], text: str) -> list[tuple[int, int]]:
    """brat also cuts a span at a line's end, so fragments that only white space parts are one piece."""
    pieces: list[tuple[int, int]] = []
    for start, end in sorted(fragments):
        if pieces and not text[pieces[-1][1] : start].strip():
            pieces[-1] = pieces[-1][0], max(end, pieces[-1][1])
        else:
            pieces.append((start, end))
    return pieces
