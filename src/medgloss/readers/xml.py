"""Safe, streaming XML. No DTD or entity is ever loaded, and memory holds one record at a time."""

import re
from collections.abc import Callable, Iterator
from html.entities import html5

from lxml import etree

from medgloss.errors import MedglossError
from medgloss.readers import limits
from medgloss.readers.sources import Source

Element = etree._Element

_BLOCK_BYTES = 1 << 16
_ROOT_SEARCH_BYTES = 1 << 16
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_START_TAG = re.compile(r"<(?:[\w.-]+:)?([^\W\d][\w.-]*)[\s/>]")


def root_tag(source: Source) -> str | None:
    """The root element's name without its prefix, or None if the source does not start like XML."""
    head = source.head(_ROOT_SEARCH_BYTES).lstrip()
    match = _START_TAG.search(_COMMENT.sub("", head)) if head.startswith("<") else None
    return match[1] if match else None


def iter_records(source: Source, *tags: str) -> Iterator[Element]:
    """Each element with one of `tags`, once it is complete. It is emptied when the next is asked for.

    A file that is not well-formed raises MedglossError, possibly after some records have been given.
    """
    # `collect_ids=False` must stay out: with it, libxml2 loads the DTD whatever `load_dtd` says.
    parser = etree.XMLPullParser(
        events=("end",),
        tag=tags,
        load_dtd=False,
        no_network=True,
        resolve_entities=False,
        remove_comments=True,
        remove_pis=True,
    )
    pending = 0
    with source.open() as stream:
        block = stream.read(_BLOCK_BYTES).lstrip()
        while True:
            _feed(parser, block, source)
            pending += len(block)
            for _, record in parser.read_events():
                pending = 0
                yield record
                _release(record, tags)
            if not block:
                return
            if pending > limits.MAX_RECORD_CHARS:
                raise MedglossError(
                    f"{source.name}: an XML record is longer than the limit of "
                    f"{limits.MAX_RECORD_CHARS:,} bytes. Split it."
                )
            block = stream.read(_BLOCK_BYTES)


def _append_all(parts: list[str], child: Element) -> None:
    parts += (entity_text(child) if isinstance(child, etree._Entity) else text_of(child), child.tail or "")


def text_of(element: Element | None, append: Callable[[list[str], Element], None] = _append_all) -> str:
    """All the text in an element. `append` adds that of a child, and what follows the child."""
    if element is None:
        return ""
    if not len(element):
        return element.text or ""
    parts = [element.text or ""]
    for child in element:
        append(parts, child)
    return "".join(parts)


def entity_text(entity: etree._Entity) -> str:
    """The character that a standard name such as `&alpha;` stands for; any other reference stays as it is."""
    return html5.get(f"{entity.name};", f"&{entity.name};")


def place_of(element: Element) -> str:
    """Where an element starts, as rejects show it."""
    return f"line {element.sourceline}"


def _feed(parser: "etree.XMLPullParser[Element]", block: bytes, source: Source) -> None:
    try:
        if block:
            parser.feed(block)
        else:
            parser.close()
    except etree.XMLSyntaxError as error:
        # libxml2's own message can quote the document, so only the kind of fault is passed on.
        faults = parser.feed_error_log.filter_from_errors()
        kind = faults[0].type_name.removeprefix("ERR_").replace("_", " ").lower() if faults else "no content"
        if kind == "resource limit":
            cause = "passes a limit for XML (256 levels of nesting, 10 MB of text in one element). Split it"
        elif block:
            cause = f"is not well-formed XML ({kind}). Mend it or download it again"
        else:
            cause = "is cut off: the XML ends before its elements close. Download it again"
        raise MedglossError(f"{source.name}, line {error.lineno or 1}: {cause}.") from None


def _release(record: Element, tags: tuple[str, ...]) -> None:
    """Free a record and all that came before it, unless it is part of a larger record."""
    ancestors = list(record.iterancestors())
    if any(ancestor.tag in tags for ancestor in ancestors):
        return
    record.clear()
    for child, parent in zip([record, *ancestors], ancestors, strict=False):
        while child.getprevious() is not None:
            del parent[0]
