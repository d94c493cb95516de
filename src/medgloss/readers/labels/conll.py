"""CoNLL: a token a line with its tag last, and an empty line after each sentence."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from medgloss.readers.batches import Reject
from medgloss.readers.labels.examples import Example, Note, Records, Span
from medgloss.readers.labels.files import LabelFile

_DOCUMENT_START = "-DOCSTART-"
# Only the first hyphen parts the position from the type, so B-O opens a span of type O.
_TAG = re.compile(r"O|([BI])|([BIMELSU])[-_](.+)")
_UNTYPED_LABEL = "Entity"
_HAN = re.compile("[\u3400-\u9fff]")


class _Token(NamedTuple):
    line: int
    word: str
    # The tag's letter: O, or a position in a span.
    position: str
    label: str


def is_conll(file: LabelFile) -> bool:
    lines = [line for line in file.head.splitlines() if line.strip() and not line.startswith("#")]
    short = [cells for cells in map(str.split, lines) if 1 < len(cells) <= 12]
    return 2 * sum(_TAG.fullmatch(cells[-1]) is not None for cells in short) > len(lines)


def read_conll(file: LabelFile) -> Records:
    """A text for each document, or for each sentence if the file does not mark out several documents."""
    starts = (line for line in file.source.lines() if line.startswith(_DOCUMENT_START))
    has_documents = len(list(islice(starts, 2))) == 2
    sentences: list[list[_Token]] = [[]]
    for number, line in enumerate(file.source.lines(), 1):
        cells = line.split("\t") if "\t" in line.strip() else line.split()
        cells = [cell.strip() for cell in cells if cell.strip()]
        if line.startswith(_DOCUMENT_START) or not (cells or has_documents):
            yield from _example(sentences)
            sentences = [[]]
        elif not cells:
            sentences.append([])
        elif len(cells) > 1 and (tag := _TAG.fullmatch(cells[-1])):
            sentences[-1].append(_Token(number, cells[0], tag[1] or tag[2] or "O", tag[3] or _UNTYPED_LABEL))
        elif line.startswith("#") and not sentences[-1]:
            yield Note("comment lines left out")
        else:
            yield Reject(f"line {number}", "the line is not a token and a tag such as O, B-Type or I-Type")
    yield from _example(sentences)


def _example(sentences: list[list[_Token]]) -> Iterator[Example]:
    sentences = list(filter(None, sentences))
    pieces: list[str] = []
    spans: list[Span] = []
    end = 0
    for sentence in sentences:
        # Chinese comes a character a line, its Latin letters and digits too.
        unspaced = all(len(token.word) == 1 for token in sentence) and any(
            _HAN.match(token.word) for token in sentence
        )
        for before, token in zip([None, *sentence], sentence, strict=False):
            if before is None:
                gap = "\n" if pieces else ""
            else:
                gap = "" if unspaced or _HAN.search(before.word[-1] + token.word[0]) else " "
            pieces += (gap, token.word)
            start, end = end + len(gap), end + len(gap) + len(token.word)
            if (
                before
                and before.position in "BIM"
                and token.position in "IMEL"
                and before.label == token.label
            ):
                spans[-1] = spans[-1]._replace(end=end)
            elif token.position != "O":
                spans.append(Span(f"line {token.line}", start, end, token.label))
    if sentences:
        yield Example(f"line {sentences[0][0].line}", "".join(pieces), spans)
