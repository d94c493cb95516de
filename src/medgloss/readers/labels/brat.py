"""brat standoff: `name.ann` labels `name.txt`."""

import re
from collections import defaultdict
from urllib.parse import quote, unquote

from medgloss.readers.batches import Reject
from medgloss.readers.labels.concept_ids import corpus_ids
from medgloss.readers.labels.examples import Example, Note, Records, Span
from medgloss.readers.labels.files import LabelFile
from medgloss.readers.labels.fragments import joined_span, quotes

SETTINGS = "annotation.conf"

_LABEL_COMMENT = re.compile(r"^# medgloss reads (\S+) as (.+?)\r?$", re.MULTILINE)
_SPAN = re.compile(r"(T\S*)\s+(\S+) (\d{1,9} \d{1,9}(?:;\d{1,9} \d{1,9})*)(?:[\t ](.*))?", re.DOTALL)
_NORMALISATION = re.compile(r"N\S*\s+\S+ (\S+) ([^\t]+)")
_OTHER_ANNOTATION = re.compile(r"(?:[REAM#]\w*|\*)\t")


def is_brat(file: LabelFile) -> bool:
    return file.source.relative.suffix.lower() == ".ann"


def is_brat_companion(file: LabelFile) -> bool:
    """Whether the file is a text that an .ann file labels, or one of brat's settings."""
    path = file.source.relative
    is_settings = path.name in (SETTINGS, "visual.conf", "tools.conf", "kb_shortcuts.conf")
    return is_settings or (path.suffix.lower() == ".txt" and file.beside(".ann") is not None)


def label_comment(kind: str, label: str) -> str:
    """A line for brat's settings, which keeps a label that brat does not allow as a type."""
    return f"# medgloss reads {kind} as {quote(label, safe=' ,/()')}"


def read_brat(file: LabelFile) -> Records:
    text_file = file.beside(".txt")
    if text_file is None:
        yield Reject("whole file", "no .txt file of the same name lies beside it")
        return
    settings = file.sibling(SETTINGS)
    labels = dict(_LABEL_COMMENT.findall(settings.head(1 << 18))) if settings else {}
    stated: list[tuple[str, Span, list[tuple[int, int]]]] = []
    concepts: defaultdict[str, list[str]] = defaultdict(list)
    for number, ended in enumerate(file.source.lines(), 1):
        line = ended.strip()
        if match := _SPAN.fullmatch(line):
            edges = list(map(int, re.split("[ ;]", match[3])))
            fragments = list(zip(edges[::2], edges[1::2], strict=True))
            label = unquote(labels[match[2]]) if match[2] in labels else match[2]
            stated.append((match[1], Span(f"line {number}", 0, 0, label, match[4]), fragments))
        elif match := _NORMALISATION.match(line):
            concepts[match[1]].append(match[2])
        elif _OTHER_ANNOTATION.match(line):
            yield Note("relations, events, attributes and comments left out")
        elif line:
            yield Reject(f"line {number}", "the line is not a brat annotation")

    text = max(
        _as_annotated(text_file.text()),
        key=lambda text: sum(quotes(span.quoted or "", fragments, text) for _, span, fragments in stated),
    )
    spans = []
    for name, span, fragments in stated:
        linked = span._replace(concept_ids=corpus_ids(",".join(concepts[name])))
        spans.append(joined_span(linked, fragments, text))
    yield Example("whole file", text, spans, file.source.relative.stem)


def _as_annotated(text: str) -> list[str]:
    """What brat may have counted its offsets in, likeliest first: git and editors change line ends."""
    unix = text.replace("\r\n", "\n")
    return list(dict.fromkeys([text, unix, unix.replace("\n", "\r\n"), f"\ufeff{text}"]))
