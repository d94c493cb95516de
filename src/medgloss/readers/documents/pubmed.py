"""PubMed XML: baseline and update files, and E-utilities replies."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from medgloss.readers.batches import Reject
from medgloss.readers.documents.dates import publication_date
from medgloss.readers.documents.markup import inline_text
from medgloss.readers.documents.records import Record, join_sections
from medgloss.readers.sources import Source
from medgloss.readers.xml import Element, iter_records, place_of, root_tag


class Citation(NamedTuple):
    """The other columns of a PubMed record, in XML or in MEDLINE text."""

    title: str | None
    journal: str | None
    authors: list[str]
    doi: str | None
    pmcid: str | None
    language: str | None
    publication_types: list[str]
    mesh_terms: list[str]
    keywords: list[str]


FIELDS: dict[str, pl.DataType] = {
    name: pl.List(pl.String) if kind == list[str] else pl.String()
    for name, kind in Citation.__annotations__.items()
}
_ROOTS = (
    "PubmedArticleSet",
    "PubmedBookArticleSet",
    "MedlineCitationSet",
    "PubmedArticle",
    "BookDocumentSet",
)
_DELETIONS = ("DeleteCitation", "DeleteDocument")

Children = dict[object, Element]


def is_pubmed(source: Source) -> bool:
    return root_tag(source) in _ROOTS


def read_pubmed(source: Source) -> Iterator[Record | Reject]:
    wrapped = root_tag(source) not in ("MedlineCitationSet", "BookDocumentSet")
    tags = ("PubmedArticle", "PubmedBookArticle") if wrapped else ("MedlineCitation", "BookDocument")
    for element in iter_records(source, *tags, *_DELETIONS):
        if element.tag in _DELETIONS:
            for pmid in element.iterchildren("PMID"):
                yield Record(place_of(pmid), _text(pmid), "", version=_version(pmid), deleted=True)
        else:
            yield _record(element, _children(element) if wrapped else {element.tag: element})


def _record(element: Element, parts: Children) -> Record | Reject:
    citation = _children(parts.get("MedlineCitation", parts.get("BookDocument")))
    if "PMID" not in citation:
        return Reject(place_of(element), "the record has no PMID")
    # A book's record holds directly what a journal's holds in `Article`.
    article = _children(citation["Article"]) if "Article" in citation else citation
    venue = _children(article.get("Journal", article.get("Book")))
    issue = _children(venue["JournalIssue"]) if "JournalIssue" in venue else venue
    title = _text(article.get("ArticleTitle"))
    if title in ("", "[Not Available]."):
        title = _text(article.get("VernacularTitle")) or title or _text(venue.get("BookTitle"))
    abstract = article.get("Abstract", citation.get("OtherAbstract"))
    text, sections = join_sections(
        [("title", title), *((_label(part), _text(part)) for part in _all(abstract, "AbstractText"))]
    )
    id_list = _children(parts.get("PubmedData")).get("ArticleIdList", citation.get("ArticleIdList"))
    ids = {found.get("IdType"): found.text for found in _all(id_list, "ArticleId")}
    fields = Citation(
        title=title or None,
        journal=_text(venue.get("Title", venue.get("BookTitle"))) or None,
        authors=_authors(article.get("AuthorList")),
        doi=ids.get("doi"),
        pmcid=ids.get("pmc"),
        language=_text(article.get("Language")) or None,
        publication_types=_texts(article.get("PublicationTypeList"), "PublicationType"),
        mesh_terms=_texts(citation.get("MeshHeadingList"), "DescriptorName"),
        keywords=_texts(citation.get("KeywordList"), "Keyword"),
    )
    date = publication_date(" ".join(_texts(issue.get("PubDate"), "*")[-3:]))
    pmid = citation["PMID"]
    return Record(place_of(element), _text(pmid), text, sections, date, fields, _version(pmid))


def _children(element: Element | None) -> Children:
    """The first child with each tag. One pass over them is far quicker than a search for each."""
    return {} if element is None else {child.tag: child for child in reversed(element)}


def _all(element: Element | None, tag: str) -> Iterator[Element]:
    return iter(()) if element is None else element.iterdescendants(tag)


def _text(element: Element | None) -> str:
    return inline_text(element).strip()


def _texts(element: Element | None, tag: str) -> list[str]:
    return [inline_text(found).strip() for found in _all(element, tag)]


def _authors(authors: Element | None) -> list[str]:
    names: list[str] = []
    for part in () if authors is None else authors.iter("LastName", "Initials", "CollectiveName"):
        if part.tag == "Initials" and names:
            names[-1] += f" {part.text or ''}"
        else:
            names.append(_text(part))
    return names


def _label(part: Element) -> str:
    label = part.get("Label", "").strip()
    return "abstract" if label in ("", "UNLABELLED") else label


def _version(pmid: Element) -> int:
    version = pmid.get("Version", "")
    return int(version) if version.isdecimal() and len(version) < 9 else 1
