"""PubTator: `id|t|title` and `id|a|abstract` lines, then a tab-separated line for each annotation."""

import re
from collections.abc import Iterator

from medgloss.readers.annotated import AnnotatedText, Annotation, Section
from medgloss.readers.batches import Reject
from medgloss.readers.sources import Source

_TEXT_LINE = re.compile(r"([^|\t\r\n]{1,200})\|([ta])\|")
_OFFSET = re.compile(r"\s*-?[0-9]{1,9}\s*", re.ASCII)


def is_pubtator(source: Source) -> bool:
    head = source.head().lstrip()
    # A text in JSON or XML can hold `|t|` too.
    if "|" not in head or head.startswith(("{", "[", "<")):
        return False
    return any(map(_TEXT_LINE.match, head.split("\n", 3)[:3]))


def parse_pubtator(source: Source) -> Iterator[AnnotatedText | Reject]:
    """Each record in turn, a repeated id too. The text is the title, a newline and the abstract.

    Relations are passed over. A line that cannot be read is a reject, and its record is still given.
    """
    doc_id = place = ""
    parts: dict[str, str] = {}
    annotations: list[Annotation] = []
    for number, ended in enumerate(source.lines(), 1):
        line = ended.rstrip("\r\n").lstrip("\ufeff")
        if match := _TEXT_LINE.match(line):
            if match[1].strip() != doc_id or match[2] == "t" or "a" in parts:
                if parts:
                    yield _record(place, doc_id, parts, annotations)
                doc_id, place, parts, annotations = match[1].strip(), f"line {number}", {}, []
            parts[match[2]] = line[match.end() :]
        elif line.strip():
            found = _annotation(f"line {number}", line.split("\t"), doc_id)
            if isinstance(found, Reject):
                yield found
            elif found:
                annotations.append(found)
    if parts:
        yield _record(place, doc_id, parts, annotations)


def _annotation(place: str, cells: list[str], doc_id: str) -> Annotation | Reject | None:
    if len(cells) < 4:
        return Reject(place, "the line is neither a title, an abstract, an annotation nor a relation")
    if not doc_id or cells[0].strip() != doc_id:
        return Reject(place, "the annotation's id is not that of the text above it")
    if not _OFFSET.fullmatch(cells[1]) and not _OFFSET.fullmatch(cells[2]):
        return None
    if not _OFFSET.fullmatch(cells[1]):
        # A relation between genes has numbers for its concepts.
        is_relation = len(cells) < 6 and not cells[1][:1].isdigit()
        return None if is_relation else Reject(place, "the annotation's start is not a number")
    if not _OFFSET.fullmatch(cells[2]) or len(cells) < 5:
        return Reject(place, "the annotation lacks its end offset or its type")
    concepts = cells[5] if len(cells) > 5 else None
    return Annotation(place, [(int(cells[1]), int(cells[2]))], cells[3], cells[4].strip(), concepts, {})


def _record(place: str, doc_id: str, parts: dict[str, str], annotations: list[Annotation]) -> AnnotatedText:
    title, abstract = parts.get("t"), parts.get("a", "")
    text = abstract if title is None else f"{title}\n{abstract}" if abstract else title
    sections = [Section("title", 0, len(title))] if title and title.strip() else []
    if abstract.strip():
        sections.append(Section("abstract", len(text) - len(abstract), len(text)))
    return AnnotatedText(place, doc_id, text, sections, annotations)
