"""MeDAL: a text, the LOCATION of an abbreviation among its words, and the long form as LABEL."""

import re

from medgloss.readers.batches import Reject
from medgloss.readers.labels.columns import find_roles, read_roles
from medgloss.readers.labels.examples import Example, Records, Span, token_offsets
from medgloss.readers.labels.files import LabelFile

_REQUIRED = ("text", "location", "label")
_ROLES = {"id": ["ABSTRACT_ID"], "split": ["split"], **{role: [role.upper()] for role in _REQUIRED}}
_LOCATION = re.compile(r"\s*(\d{1,9})(?:\.0+)?\s*")


def is_medal(file: LabelFile) -> bool:
    return find_roles(file, _ROLES).keys() >= set(_REQUIRED)


def read_medal(file: LabelFile) -> Records:
    """The label is the abbreviation. The full set joins a text's locations, and its long forms, with `|`."""
    for found in read_roles(file, _ROLES, *_REQUIRED):
        if isinstance(found, Reject):
            yield found
            continue
        place, row = found
        words = row["text"].split(" ")
        locations, long_forms = row["location"].split("|"), row["label"].split("|")
        if len(locations) != len(long_forms):
            yield Reject(place, f"the row has {len(locations)} locations and {len(long_forms)} labels")
            continue
        spans = []
        for location, long_form in zip(locations, long_forms, strict=True):
            if not (number := _LOCATION.fullmatch(location)) or (index := int(number[1])) >= len(words):
                yield Reject(place, f"a location is not a number from 0 to {len(words) - 1}, the last word")
            elif not long_form.strip():
                yield Reject(place, "a long form is empty")
            else:
                start, end = token_offsets(words, index)
                spans.append(Span(place, start, end, words[index], concept_names=[long_form.strip()]))
        if spans:
            yield Example(place, row["text"], spans, row["id"], split=row["split"])
