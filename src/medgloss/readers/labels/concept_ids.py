"""Gold concept ids, from the ways that labelled sets write them."""

import re
from collections.abc import Iterable
from urllib.parse import unquote

NO_CONCEPT = frozenset({"-1", "-", "CUI-less"})
# brat's ids need a prefix, so an export gives this one to those that have none.
OWN_PREFIX = "medgloss:"

_PLAIN_ID = re.compile(r"(?:[\w ]+:)?[A-Za-z_]*\d[\w.]*")
# MeSH and the UMLS write their own ids bare; OMIM's numbers need their prefix.
_PREFIX = re.compile(rf"^(?:MESH:|UMLS:|{OWN_PREFIX})\s*", re.IGNORECASE)
_NOT_IN_FIELD = re.compile(r"[,\s\x00-\x1f\ufffe\uffff]|%(?=[0-9A-Fa-f]{2})")
_JOINERS = re.compile(r"[|+,;]")


def listed(values: Iterable[str]) -> list[str]:
    """The distinct ids or names in their order, less the marks for no concept."""
    return [value for value in dict.fromkeys(map(str.strip, values)) if value and value not in NO_CONCEPT]


def corpus_ids(field: str | None) -> list[str] | None:
    """The ids in a PubTator, BioC or brat field; None if it is blank."""
    if field is None or not field.strip():
        return None
    ids = listed(_JOINERS.split(field))
    if not all(map(_PLAIN_ID.fullmatch, ids)):
        # A variant such as c|SUB|G|IVS4+1|A is one id.
        ids = listed(field.split(","))
    return listed(unquote(_PREFIX.sub("", concept_id)) for concept_id in ids)


def id_field(concept_id: str) -> str:
    """An id written so that `corpus_ids` reads it as one, alone or joined to others by commas."""
    field = percent_encoded(concept_id, _NOT_IN_FIELD)
    is_one = _JOINERS.search(field) is None or all(
        corpus_ids(prefix + field) == [concept_id] for prefix in ("", OWN_PREFIX)
    )
    return field if is_one else percent_encoded(field, _JOINERS)


def percent_encoded(text: str, unsafe: re.Pattern[str]) -> str:
    return unsafe.sub(lambda match: "".join(f"%{byte:02X}" for byte in match[0].encode()), text)
