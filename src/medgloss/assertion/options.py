"""The cues and headings that a user adds or switches off."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field

from medgloss.assertion.patterns import parse

FLAGS = ("negated", "uncertain", "historical", "family", "hypothetical", "allergy")


@dataclass(frozen=True, kw_only=True)
class Cues:
    """One flag's cues, by where they stand and how far they reach, and the words that end their scope."""

    before_name: tuple[str, ...] = ()
    before_phrase: tuple[str, ...] = ()
    before_list: tuple[str, ...] = ()
    before_clause: tuple[str, ...] = ()
    after_name: tuple[str, ...] = ()
    after_phrase: tuple[str, ...] = ()
    after_list: tuple[str, ...] = ()
    ends: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class AssertionOptions:
    """`off` holds phrases that are no cue or heading, and hide any inside them. `headings` is by section."""

    negated: Cues = Cues()
    uncertain: Cues = Cues()
    historical: Cues = Cues()
    family: Cues = Cues()
    hypothetical: Cues = Cues()
    allergy: Cues = Cues()
    off: tuple[str, ...] = ()
    headings: Mapping[str, tuple[str, ...]] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        cues = (patterns for flag in FLAGS for patterns in asdict(getattr(self, flag)).values())
        for patterns in (*cues, self.off, *self.headings.values()):
            for pattern in patterns:
                parse(pattern, {})
