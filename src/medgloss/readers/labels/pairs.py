"""Tables of term pairs: a term as someone wrote it, and the names or ids of its concepts."""

import re

from medgloss.errors import MedglossError
from medgloss.readers.batches import Reject
from medgloss.readers.labels.columns import find_roles, read_roles
from medgloss.readers.labels.concept_ids import listed
from medgloss.readers.labels.examples import Example, Records, Span
from medgloss.readers.labels.files import LabelFile

_ROLES = {
    "term": ["term", "mention", "phrase", "原始词", "text"],
    "names": ["concept_name", "standard_term", "standard", "normalized_result", "标准词"],
    "ids": ["concept_id", "code", "cui"],
    "label": ["label"],
    "source_id": ["source_id"],
    "split": ["split"],
    "offset": ["start", "start_char"],
}
_DEFAULT_LABEL = "Term"
_JOINER = re.compile(r"##|\|")


def is_pairs(file: LabelFile) -> bool:
    found = find_roles(file, _ROLES)
    # With offsets, the rows are spans of longer texts.
    return "term" in found and ("names" in found or "ids" in found) and "offset" not in found


def read_pairs(file: LabelFile) -> Records:
    """Each term is a text with one span over all of it."""
    if not find_roles(file, _ROLES).keys() & {"names", "ids"}:
        raise MedglossError(f"{file.source.name}: has no column concept_name or concept_id. Name one so.")
    for found in read_roles(file, _ROLES, "term"):
        if isinstance(found, Reject):
            yield found
            continue
        place, row = found
        term = row["term"].strip()
        ids, names = (
            listed(_JOINER.split(row[role])) if row[role].strip() else None for role in ("ids", "names")
        )
        if ids is None and names is None:
            yield Reject(place, "the term has no concept; write -1 where none fits")
        else:
            span = Span(place, 0, len(term), row["label"].strip() or _DEFAULT_LABEL, None, ids, names)
            yield Example(place, term, [span], source_id=row["source_id"], split=row["split"])
