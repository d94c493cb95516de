"""Gold concept ids, from the ways that labelled sets write them."""

import re
from collections.abc import Iterable

NO_CONCEPT = frozenset({"-1", "-", "CUI-less"})

_PLAIN_ID = re.compile(r"(?:[\w ]+:)?[A-Za-z_]*\d[\w.]*")
# MeSH and the UMLS write their own ids bare; OMIM's numbers need their prefix.
_PREFIX = re.compile(r"^(?:MESH|UMLS):\s*", re.IGNORECASE)


def listed(values: Iterable[str]) -> list[str]:
    """The distinct ids or names in their order, less the marks for no concept."""
    return [value for value in dict.fromkeys(map(str.strip, values)) if value and value not in NO_CONCEPT]


def corpus_ids(field: str | None) -> list[str] | None:
    """The ids in a PubTator, BioC or brat field; None if it is blank."""
    if field is None or not field.strip():
        return None
    ids = listed(re.split(r"[|+,;]", field))
    if not all(map(_PLAIN_ID.fullmatch, ids)):
        # A variant such as c|SUB|G|IVS4+1|A is one id.
        ids = listed(field.split(","))
    return listed(_PREFIX.sub("", concept_id) for concept_id in ids)
