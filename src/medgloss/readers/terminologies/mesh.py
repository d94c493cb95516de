"""MeSH's XML files of descriptors and of supplementary records."""

import re

import polars as pl

from medgloss.errors import MedglossError
from medgloss.readers.batches import Reject, rejects_frame
from medgloss.readers.sources import Source
from medgloss.readers.terminologies.draft import Draft, records
from medgloss.readers.xml import Element, iter_records, place_of, root_tag, text_of

# A set's records, with where each keeps its id and its name.
_SETS = {
    "DescriptorRecordSet": ("DescriptorRecord", "DescriptorUI", "DescriptorName/String"),
    "SupplementalRecordSet": ("SupplementalRecord", "SupplementalRecordUI", "SupplementalRecordName/String"),
}
# By the start of a tree number. A descriptor in several trees lists its types in this order.
_TREE_TYPES = {
    "C": "Disease",
    "F03": "Disease",
    "D": "Chemical",
    "A": "Anatomy",
    "B": "Organism",
    "E": "Technique or Equipment",
    "F": "Psychology",
    "G": "Phenomenon or Process",
    "H": "Discipline or Occupation",
    "I": "Social Phenomenon",
    "J": "Technology or Industry",
    "K": "Humanities",
    "L": "Information Science",
    "M": "Named Group",
    "N": "Health Care",
    "V": "Publication Characteristic",
    "Z": "Geographical",
}
_CLASS_TYPES = {
    "1": "Chemical",
    "2": "Protocol",
    "3": "Disease",
    "4": "Organism",
    "5": "Named Group",
    "6": "Anatomy",
}
_RELATIONS = {
    "HeadingMappedToList": ("parent", "mapped_to"),
    "PharmacologicalActionList": ("related", "pharmacological_action"),
    "SeeRelatedList": ("related", "see_also"),
}
_REGISTRIES = {
    "CAS": re.compile(r"\d{2,7}-\d\d-\d"),
    "EC": re.compile(r"EC (\d[\d.n-]*)"),
    "NCBITaxon": re.compile(r"txid(\d+)"),
    "UNII": re.compile(r"[0-9A-Z]{10}"),
}
_YEAR = re.compile(r"(?:desc|supp)(\d{4})\b")
_LANGUAGE = re.compile(r"""LanguageCode\s*=\s*["'](\w+)""")


def is_mesh(source: Source) -> bool:
    return root_tag(source) in _SETS


def read_mesh(source: Source) -> Draft:
    root = root_tag(source)
    if root not in _SETS:
        raise MedglossError(f"{source.name}: is not MeSH XML, whose root is {' or '.join(_SETS)}.")
    tag, id_path, name_path = _SETS[root]
    names: list[tuple[str, str]] = []
    types: list[tuple[str, str]] = []
    definitions: list[tuple[str, str]] = []
    relations: list[tuple[str, str, str, str | None]] = []
    codes: list[tuple[str, str, str]] = []
    trees: list[tuple[str, str]] = []
    rejects = []
    for record in iter_records(source, tag):
        ids, headings = _texts(record, id_path), _texts(record, name_path)
        if not ids or not headings:
            rejects.append(Reject(place_of(record), f"the record has no {'name' if ids else 'id'}"))
            continue
        ui = ids[0]
        terms = headings + _texts(record, "ConceptList/Concept/TermList/Term/String")
        names += [(ui, name) for name in dict.fromkeys(terms)]
        numbers = _texts(record, "TreeNumberList/TreeNumber")
        trees += [(ui, number) for number in numbers]
        types += [(ui, kind) for kind in _types(record, numbers)]
        main = "ConceptList/Concept[@PreferredConceptYN='Y']"
        definitions += [(ui, note) for note in _texts(record, f"{main}/ScopeNote") or _texts(record, "Note")]
        codes += [(ui, *code) for concept in record.iterfind(main) for code in _registry_codes(concept)]
        for links in record.iterchildren(*_RELATIONS):
            relation, detail = _RELATIONS[str(links.tag)]
            # A star marks the main one among a supplementary record's headings.
            relations += [(ui, relation, to.lstrip("*"), detail) for to in _texts(links, ".//DescriptorUI")]

    owners = {number: ui for ui, number in trees}
    relations += [(ui, "parent", up, None) for ui, n in trees if (up := owners.get(n.rpartition(".")[0]))]
    codes += [(ui, "tree_number", number) for ui, number in trees]
    head = source.head()
    year, language = _YEAR.search(f"{source.relative.name} {head}"), _LANGUAGE.search(head)
    return Draft(
        names=records(names, "concept_id", "name").with_columns(
            rank=0, language=pl.lit(language[1].upper() if language else "ENG")
        ),
        types=records(types, "concept_id", "semantic_type"),
        definitions=records(definitions, "concept_id", "definition"),
        relations=[records(relations, "concept_id", "relation", "related_id", "detail")],
        codes=records(codes, "concept_id", "source", "code"),
        rejects=[rejects_frame(source.name, rejects)],
        name="mesh",
        version=year[1] if year else None,
    )


def _texts(element: Element, path: str) -> list[str]:
    return [text for found in element.iterfind(path) if (text := " ".join(text_of(found).split()))]


def _types(record: Element, tree_numbers: list[str]) -> list[str]:
    if kind := _CLASS_TYPES.get(record.get("SCRClass", "")):
        return [kind]
    starts = {number[:3] if number[:3] in _TREE_TYPES else number[0] for number in tree_numbers}
    return [kind for start, kind in _TREE_TYPES.items() if start in starts]


def _registry_codes(concept: Element) -> list[tuple[str, str]]:
    """Codes that identify the substance or organism. One that ends in a dash names only an enzyme's class."""
    return [
        (registry, match[match.lastindex or 0])
        for number in _texts(concept, ".//RegistryNumber")
        for registry, pattern in _REGISTRIES.items()
        if (match := pattern.fullmatch(number)) and not number.endswith("-")
    ]
