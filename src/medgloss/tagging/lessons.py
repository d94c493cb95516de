"""A training set as a tagger reads it."""

from collections import Counter
from dataclasses import dataclass

from medgloss.neural.pieces import Tokeniser
from medgloss.neural.ragged import Array, Ragged
from medgloss.tagging.hints import Hints
from medgloss.tagging.settings import Settings
from medgloss.tagging.words import Words

BATCH_TOKENS = 768
# On held-out text, exits at this confidence lose about 0.5 F1, so a trained tagger asks for more.
TRAINING_CONFIDENCE = 0.995


@dataclass(frozen=True, kw_only=True)
class Meanings:
    """The labels in words: a name for each tag, and a definition for each label or for none.

    With `by_summary`, a definition's vector is the state of [CLS], and otherwise the mean of its pieces'.
    """

    tag_names: list[str]
    definitions: list[str]
    frozen: bool
    by_summary: bool


@dataclass(frozen=True, kw_only=True)
class Lessons:
    """`placed` has a row for each gold span: its first word, its last word and its label's number."""

    settings: Settings
    tokeniser: Tokeniser
    hints: Hints | None
    meanings: Meanings | None
    words: Words
    tokens: Ragged
    placed: Array
    altered: Counter[str]
