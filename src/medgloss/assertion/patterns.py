"""The notation of cue lists, in which one line stands for many phrases."""

import re
from collections.abc import Mapping, Sequence
from itertools import product
from math import prod
from typing import NamedTuple

from medgloss.errors import MedglossError

_MOST_PHRASES = 10_000
_SLOT = re.compile(r"(\{[^{}]*\}|<[a-z_]+>)")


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
    phrases = _expand(body.removeprefix("^").removesuffix("$"), classes, pattern)
    if not all(any(map(str.isprintable, "".join(phrase.split()))) for phrase in phrases):
        raise _fault(pattern, "can be empty. Give at least one word")
    return Pattern(phrases, body.startswith("^"), body.endswith("$"), primer or None)


def _expand(part: str, classes: Mapping[str, Sequence[str]], pattern: str) -> list[str]:
    slots: list[Sequence[str]] = []
    for piece in _SLOT.split(part):
        if not _SLOT.fullmatch(piece):
            if "{" in piece or "}" in piece:
                raise _fault(pattern, "has a brace without its partner. Write choices as {one|other}")
            slots.append([piece])
        elif piece.startswith("{"):
            slots.append(
                [each for choice in piece[1:-1].split("|") for each in _expand(choice, classes, pattern)]
            )
        elif piece[1:-1] in classes:
            slots.append(classes[piece[1:-1]])
        else:
            raise _fault(pattern, f"names the unknown class {piece}. Write its words as {{one|other}}")
    if prod(map(len, slots)) > _MOST_PHRASES:
        raise _fault(pattern, f"stands for more than {_MOST_PHRASES:,} phrases. Give fewer choices")
    return ["".join(parts) for parts in product(*slots)]


def _fault(pattern: str, cause: str) -> MedglossError:
    return MedglossError(f"The cue or heading {pattern!r} {cause}.")
