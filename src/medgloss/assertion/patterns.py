"""The notation of cue lists, in which one line stands for many phrases."""

import re
from collections.abc import Mapping, Sequence
from itertools import product
from math import prod
from typing import NamedTuple

from medgloss.errors import MedglossError

_MOST_PHRASES = 10_000
_SLOT = re.compile(r"\{([^{}]*)\}|(<[a-z_]+>)")


class Pattern(NamedTuple):
    """`opens` and `closes` tie the phrases to a field's edges. `primer` must come earlier in the sentence."""

    phrases: list[str]
    opens: bool
    closes: bool
    primer: str | None


def parse(pattern: str, classes: Mapping[str, Sequence[str]]) -> Pattern:
    """Read `primer ... ^ {one|other|} <class> words $`, of which every part is optional."""
    primer, _, body = (part.strip() for part in pattern.rpartition(" ... "))
    if primer:
        parse(primer, classes)
    slots: list[list[str]] = []
    pieces = _SLOT.split(body.removeprefix("^").removesuffix("$"))
    for literal, choice, name in zip(pieces[::3], [*pieces[1::3], ""], [*pieces[2::3], ""], strict=True):
        if "{" in literal or "}" in literal:
            raise _fault(pattern, "has a brace without its partner. Write choices as {one|other}")
        choices = (name or choice or "").split("|")
        slots += [[literal], [word for each in choices for word in _members(each, classes, pattern)]]
    if prod(map(len, slots)) > _MOST_PHRASES:
        raise _fault(pattern, f"stands for more than {_MOST_PHRASES:,} phrases. Give fewer choices")
    phrases = ["".join(parts) for parts in product(*slots)]
    if not all(map(str.strip, phrases)):
        raise _fault(pattern, "can be empty. Give at least one word")
    return Pattern(phrases, body.startswith("^"), body.endswith("$"), primer or None)


def _members(choice: str, classes: Mapping[str, Sequence[str]], pattern: str) -> Sequence[str]:
    if not re.fullmatch("<[a-z_]+>", choice):
        return [choice]
    if choice[1:-1] not in classes:
        raise _fault(pattern, f"names the unknown class {choice}. Write its words as {{one|other}}")
    return classes[choice[1:-1]]


def _fault(pattern: str, cause: str) -> MedglossError:
    return MedglossError(f"The cue or heading {pattern!r} {cause}.")
