"""MEDLINE's tagged text, which PubMed saves as `.nbib` or `.txt`."""

import re
from collections import defaultdict
from collections.abc import Iterator

from medgloss.readers.annotated import Section
from medgloss.readers.batches import Reject
from medgloss.readers.documents.dates import publication_date
from medgloss.readers.documents.pubmed import Citation
from medgloss.readers.documents.records import Record, join_sections
from medgloss.readers.sources import Source

_START = re.compile(r"\s*+(?:.*+\n\s*+){0,3}?PMID- *[0-9]+\s*\n[A-Z][A-Z ]{3}- ")
_TAGGED = re.compile(r"([A-Z][A-Z0-9 ]{3})-(?: |$)")
_HEADING = re.compile(r"(?:^|(?<=[.?!)] ))([A-Z][A-Z ,/&()-]{2,60}): ")

Tags = defaultdict[str, list[list[str]]]


def is_medline(source: Source) -> bool:
    head = source.head()
    return "PMID-" in head and bool(_START.match(head.replace("\r", "\n")))


def read_medline(source: Source) -> Iterator[Record | Reject]:
    """A record ends at a blank line, or where blank lines were lost, at the next PMID."""
    tags: Tags = defaultdict(list)
    value: list[str] = []
    place = ""
    after_blank = False
    for number, ended in enumerate(source.lines(), 1):
        line = ended.rstrip().lstrip("\ufeff")
        if match := _TAGGED.match(line):
            tag = match[1].rstrip()
            if tags and (after_blank or (tag == "PMID" and tag in tags)):
                yield _record(place, tags)
                tags = defaultdict(list)
            place = place if tags else f"line {number}"
            value = [line[5:].strip()]
            tags[tag].append(value)
        elif line and tags and (line[0].isspace() or not after_blank):
            value.append(line.strip())
        elif line:
            yield Reject(f"line {number}", "the line has no MEDLINE tag")
        after_blank = not line
    if tags:
        yield _record(place, tags)


def _record(place: str, tags: Tags) -> Record | Reject:
    def values(tag: str) -> list[str]:
        return [text for lines in tags[tag] if (text := " ".join(lines).strip())]

    def first(*names: str) -> str | None:
        return next((text for name in names for text in values(name)), None)

    if not (pmid := first("PMID")):
        return Reject(place, "the record has no PMID")
    title = first("TI", "TT", "BTI")
    text, sections = join_sections([("title", title), ("abstract", first("AB"))])
    if sections and sections[-1].label == "abstract":
        sections[-1:] = _labelled_parts(text, sections[-1])
    dois = [
        found.removesuffix(" [doi]") for found in values("AID") + values("LID") if found.endswith("[doi]")
    ]
    fields = Citation(
        title=title,
        journal=first("JT", "BTI"),
        authors=values("AU") + values("CN"),
        doi=next(iter(dois), None),
        pmcid=first("PMC"),
        language=first("LA"),
        publication_types=values("PT"),
        mesh_terms=[term.partition("/")[0].lstrip("*") for term in values("MH")],
        keywords=values("OT"),
    )
    return Record(place, pmid, text, sections, publication_date(first("DP") or ""), fields, version=1)


def _labelled_parts(text: str, abstract: Section) -> list[Section]:
    """The parts of an abstract with headings such as `METHODS:`. The headings stay in the text."""
    headings = list(_HEADING.finditer(text[abstract.start_char :]))
    if len(headings) < 2 or headings[0].start():
        return [abstract]
    starts = [abstract.start_char + heading.start() for heading in headings]
    ends = [*(start - 1 for start in starts[1:]), abstract.end_char]
    return list(map(Section, (heading[1] for heading in headings), starts, ends))
