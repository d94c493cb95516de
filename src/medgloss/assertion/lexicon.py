"""The built-in cues and headings, with a user's changes, ready to be found in text."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import lru_cache
from importlib.resources import files
from typing import Any, NamedTuple

from medgloss.assertion.options import FLAGS, AssertionOptions
from medgloss.assertion.patterns import parse
from medgloss.assertion.phrases import Phrases, bare, split_words
from medgloss.text.language import LANGUAGES

# The role of a label that divides a section, and opens none.
SUBHEADING = ""
# The role of words that say that their section is empty.
NOTHING = " "


class Rule(NamedTuple):
    """What a phrase does: a field of `Cues` for a flag, or a key of `[grammar]` for none.

    `spares` names the kinds of concept that the cue says nothing of.
    """

    role: str
    flag: str | None = None
    spares: tuple[str, ...] = ()

    @property
    def is_cue(self) -> bool:
        return self.role.startswith(("before_", "after_"))

    @property
    def reaches(self) -> bool:
        """Whether the phrase has a scope. One that `exempts` lifts the flag that a section implies."""
        return self.is_cue or self.role == "exempts"


@dataclass(frozen=True)
class Lexicon:
    """`implied` gives the flag of each section that has one, and `kinds` a regex for each kind of concept."""

    cues: Phrases[Rule]
    rules: list[Rule]
    headings: Phrases[str]
    sections: list[str]
    implied: dict[str, str]
    generic_labels: list[str]
    kinds: dict[str, str]

    def kind_of(self, semantic_type: str) -> str:
        fitting = (
            kind for kind, names in self.kinds.items() if re.search(names, semantic_type, re.IGNORECASE)
        )
        return next(fitting, "")


@lru_cache(maxsize=2)
def load_lexicon(options: AssertionOptions) -> Lexicon:
    languages = [_read(f"cues_{language}") for language in LANGUAGES]
    sections = _read("sections")
    classes = {name: _items(words) for each in languages for name, words in each["classes"].items()}
    cues = [pair for each in languages for pair in _built_in(each)]
    cues += [
        (pattern, Rule(role, flag))
        for flag in FLAGS
        for role, patterns in asdict(getattr(options, flag)).items()
        for pattern in patterns
    ]
    cues += [(pattern, Rule("inert")) for pattern in options.off]
    headings = [(each, name) for name, lines in sections["headings"].items() for each in _items(lines)]
    headings += [(each, SUBHEADING) for each in _items(sections["subheadings"])]
    added = [(each, name) for name, patterns in options.headings.items() for each in patterns]
    off = {bare(words) for words in split_words([p for each in options.off for p in parse(each, {}).phrases])}
    rules = list(dict.fromkeys(rule for _, rule in cues))
    nothing = [(each, NOTHING) for each in _items(sections["nothing"])]
    names = list(dict.fromkeys(name for _, name in headings + added))
    return Lexicon(
        cues=Phrases(
            cues, classes, fillers=classes["filler"], off=off, switchable={r for r in rules if r.is_cue}
        ),
        rules=rules,
        headings=Phrases(headings + added + nothing, classes, fillers=["-", "_"], off=off, switchable=names),
        sections=names,
        implied=sections["implied"],
        generic_labels=_items(sections["generic_labels"]),
        kinds={kind: "|".join(_items(words)) for kind, words in _read("kinds").items()},
    )


def _built_in(lists: dict[str, Any]) -> Iterator[tuple[str, Rule]]:
    for group in (lists["grammar"], *lists["cues"]):
        flag, spares = group.pop("flag", None), tuple(group.pop("spares", ()))
        for role, lines in group.items():
            yield from ((pattern, Rule(role, flag, spares)) for pattern in _items(lines))


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads((files(__package__) / "data" / f"{name}.toml").read_text("utf-8"))


def _items(lines: str) -> list[str]:
    """A list's items, which line ends or " ; " divide."""
    return [item.strip() for item in re.split(r"\n| ; ", lines) if item.strip()]
