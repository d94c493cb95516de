"""The text of an element of PubMed or JATS XML, through inline mark-up and MathML."""

from lxml import etree

from medgloss.readers.xml import Element, entity_text, text_of

# Other renderings of a formula, and what is not meant to be read.
_UNREAD = frozenset({"annotation", "annotation-xml", "tex-math", "object-id", "alt-text"})


def local_name(element: Element) -> str:
    """An element's name without its namespace. It is empty for an entity."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def inline_text(element: Element | None) -> str:
    return text_of(element, append_inline)


def append_inline(parts: list[str], child: Element) -> None:
    """Add the text of an inline element, and the text that follows it."""
    name = local_name(child)
    if isinstance(child, etree._Entity):
        parts.append(entity_text(child))
    elif name == "math":
        # The white space between MathML's elements is only indentation.
        parts.append("".join(inline_text(child).split()))
    elif name == "break":
        parts.append(" ")
    elif name not in _UNREAD:
        # A citation's raised number would otherwise become part of the word before it.
        cites = name == "xref" or (name == "sup" and len(child) and local_name(child[0]) == "xref")
        parts.append(" " * bool(cites and parts[-1][-1:].isalpha()) + inline_text(child))
    parts.append(child.tail or "")
