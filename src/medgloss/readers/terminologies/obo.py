"""OBO ontologies, such as HPO, Mondo and the Disease Ontology."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import polars as pl

from medgloss.readers.batches import Reject, rejects_frame
from medgloss.readers.sources import Source
from medgloss.readers.terminologies.branches import branch_types
from medgloss.readers.terminologies.draft import Draft, records, split_xrefs

_START = re.compile(r"^\s*(format-version:|\[Term\]\s*$)", re.MULTILINE)
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)"(.*)')
_ESCAPE = re.compile(r"\\(.)")
_ESCAPED = {"n": "\n", "t": "\t", "W": " "}
# A comment, or qualifiers in braces. Names hold bare braces and `!` too, so the space and `=` count.
_TRAILER = re.compile(r"(?:^|\s)(?:!(?:\s|$)|\{[^\s={}]+ ?=)")
_WORD = re.compile(r'(?:[^\s\\!"{]|\\.)+')
_SCOPES = {"EXACT", "BROAD", "NARROW", "RELATED"}
# Synonym types with which HPO and Mondo mark names that they advise against.
_DISCOURAGED = {"OBSOLETE_SYNONYM", "DEPRECATED", "EXCLUDE", "DUBIOUS", "AMBIGUOUS"}
# Mondo's file also holds the terms that its axioms cite, down to "process", "role" and "quality".
_OWN_PREFIXES = {"mondo": "MONDO:"}
_QUOTED_TAGS = {"def", "synonym", "exact_synonym"}
_UNREAD_TAGS = {"comment", "property_value", "creation_date", "created_by", "subset"}


@dataclass
class _Stanza:
    """A stanza's values by tag, as written. The file's header is a stanza of no kind."""

    kind: str
    line: int
    values: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def text(self, tag: str) -> str:
        return _unescape(_TRAILER.split(self.values[tag][0], 1)[0]).strip() if self.values[tag] else ""

    def words(self, *tags: str) -> list[str]:
        """The first word of each value: an id, less any description, qualifiers and comment."""
        found = (_WORD.match(value) for tag in tags for value in self.values.get(tag, ()))
        return [_unescape(match[0]) for match in found if match]


def is_obo(source: Source) -> bool:
    return bool(_START.search(source.head()))


def read_obo(source: Source) -> Draft:
    rejects: list[Reject] = []
    header, *stanzas = _stanzas(source, rejects)
    ontology = re.sub(r"\.(obo|owl)$", "", header.text("ontology").rstrip("/").rpartition("/")[2]).strip(". ")
    terms = [(ids[0], s) for s in stanzas if s.kind == "[Term]" and (ids := s.words("id"))]
    terms = [(term, stanza) for term, stanza in terms if term.startswith(_OWN_PREFIXES.get(ontology, ""))]
    rejects += [
        Reject(f"line {s.line}", "the term has no id")
        for s in stanzas
        if s.kind == "[Term]" and not s.words("id")
    ]
    obsolete = {term for term, stanza in terms if stanza.text("is_obsolete").lower() == "true"}
    labels = {term: label for term, stanza in reversed(terms) if (label := stanza.text("name"))}

    names: list[tuple[str, str]] = []
    definitions: list[tuple[str, str]] = []
    xrefs: list[tuple[str, str]] = []
    relations: list[tuple[str, str, str, str | None]] = []
    retired: list[tuple[str, str | None]] = []
    namespaces: dict[str, str] = {}
    for term, stanza in terms:
        if term in obsolete:
            successors: list[str | None] = [*stanza.words("replaced_by")] or [None]
            retired += [(old, new) for old in (term, *stanza.words("alt_id")) for new in successors]
        elif term not in labels:
            rejects.append(Reject(f"line {stanza.line}", "the term has no name"))
        else:
            names += [(term, name) for name in (labels[term], *_synonyms(stanza)) if name]
            definitions += [(term, text) for value in stanza.values["def"] if (text := _quoted(value)[0])]
            xrefs += [(term, xref) for xref in stanza.words("xref", "xref_analog")]
            relations += [(term, "parent", parent, None) for parent in stanza.words("is_a")]
            relations += [(term, "related", target, kind) for kind, target in _relationships(stanza)]
            retired += [(old, term) for old in stanza.words("alt_id")]
            namespaces[term] = stanza.text("namespace") or header.text("default-namespace")

    parents = [(term, parent) for term, relation, parent, _ in relations if relation == "parent"]
    return Draft(
        names=records(names, "concept_id", "name").with_columns(rank=pl.lit(0)),
        types=records(branch_types(namespaces, labels, parents), "concept_id", "semantic_type"),
        definitions=records(definitions, "concept_id", "definition"),
        relations=[records(relations, "concept_id", "relation", "related_id", "detail")],
        codes=split_xrefs(records(xrefs, "concept_id", "xref")),
        retired=records(retired, "concept_id", "replaced_by"),
        rejects=[rejects_frame(source.name, rejects)],
        name=ontology or None,
        version=_version(header),
    )


def _stanzas(source: Source, rejects: list[Reject]) -> Iterator[_Stanza]:
    stanza = _Stanza("", 1)
    for number, line in enumerate(source.lines(), 1):
        tag, colon, value = line.partition(":")
        if tag in _UNREAD_TAGS:
            continue
        tag, value = tag.strip(), value.strip()
        if tag.startswith("["):
            yield stanza
            stanza = _Stanza(tag.partition("!")[0].strip(), number)
        elif not (tag or colon) or tag.startswith("!"):
            continue
        elif not colon:
            rejects.append(Reject(f"line {number}", "the line is not a tag, a colon and a value"))
        elif tag in _QUOTED_TAGS and not _QUOTED.match(value):
            rejects.append(Reject(f"line {number}", f"the {tag} is not in a pair of quotes"))
        else:
            stanza.values[tag].append(value)
    yield stanza


def _synonyms(stanza: _Stanza) -> Iterator[str]:
    """The synonyms that mean the term itself: the exact ones, and those with no scope."""
    for value in stanza.values["synonym"] + stanza.values["exact_synonym"]:
        name, rest = _quoted(value)
        marks = set(re.split(r"[\[{!]", rest, maxsplit=1)[0].upper().split())
        if marks & _SCOPES <= {"EXACT"} and not marks & _DISCOURAGED:
            yield name


def _relationships(stanza: _Stanza) -> Iterator[tuple[str, str]]:
    for value in stanza.values["relationship"]:
        if len(words := _WORD.findall(_TRAILER.split(value, 1)[0])) > 1:
            yield _unescape(words[0]), _unescape(words[1])


def _version(header: _Stanza) -> str | None:
    if version := header.text("data-version"):
        return date[0] if (date := re.search(r"\d{4}-\d\d-\d\d", version)) else version
    saved = re.match(r"(\d\d):(\d\d):(\d{4})", header.text("date"))
    return "-".join(reversed(saved.groups())) if saved else None


def _quoted(value: str) -> tuple[str, str]:
    """The text in a value's opening quotes, and what follows them."""
    match = _QUOTED.match(value)
    return (_unescape(match[1]).strip(), match[2]) if match else ("", value)


def _unescape(text: str) -> str:
    return _ESCAPE.sub(lambda match: _ESCAPED.get(match[1], match[1]), text) if "\\" in text else text
