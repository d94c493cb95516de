"""Full articles in JATS XML, as PubMed Central gives them."""

import datetime
from collections.abc import Iterator
from itertools import groupby

import polars as pl

from medgloss.readers.documents.dates import publication_date
from medgloss.readers.documents.markup import append_inline, inline_text, local_name
from medgloss.readers.documents.records import Record, join_sections
from medgloss.readers.sources import Source
from medgloss.readers.xml import Element, iter_records, place_of, root_tag

FIELDS: dict[str, pl.DataType] = {
    **dict.fromkeys(("title", "journal", "pmid", "doi", "article_type"), pl.String()),
    "keywords": pl.List(pl.String),
}
_BLOCKS = frozenset(
    "ack app app-group boxed-text caption def def-item def-list disp-formula disp-quote fig fig-group fn "
    "fn-group glossary label list list-item p preformat sec speech statement supplementary-material table "
    "table-wrap table-wrap-foot table-wrap-group tbody term tfoot thead title tr".split()
)
_UNREAD = frozenset({"ref-list", "permissions", "sec-meta"})


def is_jats(source: Source) -> bool:
    root = root_tag(source)
    if root in ("article", "OAI-PMH"):
        return "<front" in source.head(1 << 16)
    return root == "pmc-articleset"


def read_jats(source: Source) -> Iterator[Record]:
    for article in iter_records(source, "{*}article"):
        yield _record(article, source)


def _record(article: Element, source: Source) -> Record:
    meta = "{*}front/{*}article-meta/{*}"
    ids = {found.get("pub-id-type"): _line(found) for found in article.iterfind(f"{meta}article-id")}
    pmcid = (ids.get("pmcid") or ids.get("pmc") or "").removeprefix("PMC")
    title = _line(article.find(f"{meta}title-group/{{*}}article-title"))
    parts = [("title", title)]
    for abstract in article.iterfind(f"{meta}abstract"):
        parts += _sections(abstract, "abstract")
    for body in article.iterfind("{*}body"):
        parts += _sections(body, "body")
    parts += (("figures and tables", _block(floats)) for floats in article.iterfind("{*}floats-group"))
    parts += (("figures and tables", _block(floats)) for floats in article.iterfind("{*}floats-wrap"))
    parts += (("appendix", _block(appendix)) for appendix in article.iterfind("{*}back//{*}app"))
    text, sections = join_sections(parts)
    fields = (
        title or None,
        _line(article.find("{*}front//{*}journal-title")) or None,
        ids.get("pmid"),
        ids.get("doi"),
        article.get("article-type"),
        [_line(keyword) for keyword in article.iterfind(f"{meta}kwd-group/{{*}}kwd")],
    )
    doc_id = f"PMC{pmcid}" if pmcid else ids.get("doi") or ids.get("pmid") or source.relative.stem
    return Record(
        place_of(article), doc_id, text, sections, _date(article.findall(f"{meta}pub-date")), fields
    )


def _sections(element: Element, default: str) -> Iterator[tuple[str, str]]:
    """Each top-level section under its title, and what lies between them under `default`."""
    children = [child for child in element if local_name(child) not in ("", "object-id", *_UNREAD)]
    if not children or (element.text or "").strip():
        yield default, _block(element)
        return
    for is_section, run in groupby(children, key=lambda child: local_name(child) == "sec"):
        if is_section:
            yield from ((_line(section.find("{*}title")) or default, _block(section)) for section in run)
        else:
            yield default, "\n\n".join(filter(None, map(_block, run)))


def _block(element: Element) -> str:
    """Paragraphs with a blank line between them. A table's row is a paragraph, with tabs between cells."""
    if local_name(element) == "tr":
        return "\t".join(" ".join(_block(cell).split()) for cell in element).strip()
    paragraphs: list[str] = []
    run = [element.text or ""]
    for child in element:
        name = local_name(child)
        if name in _BLOCKS or (name == "alternatives" and child.find("{*}table") is not None):
            paragraphs += (" ".join("".join(run).split()), _block(child))
            run = [child.tail or ""]
        elif name not in _UNREAD:
            append_inline(run, child)
    return "\n\n".join(filter(None, [*paragraphs, " ".join("".join(run).split())]))


def _line(element: Element | None) -> str:
    return " ".join(inline_text(element).split())


def _date(dates: list[Element]) -> datetime.date | None:
    """The earliest of the dates of publication that are stated most fully."""
    found = []
    for element in dates:
        parts = [_line(element.find(f"{{*}}{part}")) for part in ("year", "month", "day")]
        if element.get("pub-type") != "pmc-release" and (date := publication_date(" ".join(parts))):
            found.append((parts.count(""), date))
    return min(found)[1] if found else None
