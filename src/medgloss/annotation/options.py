"""The settings that change what `annotate` finds."""

from dataclasses import dataclass

from medgloss.errors import MedglossError

# Part of every stored result's key. Raise it when a change to the code changes tokens or indexes.
RULES_VERSION = 1
# Part of the mentions' key alone. Raise it when linking, assertion or their word lists change.
MENTIONS_VERSION = 4

_CLASS_WORDS = (
    "disease disorder syndrome symptom sign finding condition drug medication agent chemical compound "
    "substance protein enzyme"
)


@dataclass(frozen=True)
class AnnotationOptions:
    # Names that the dictionary passes over. Alone, the defaults name a whole class and nothing in it.
    ignored_names: tuple[str, ...] = tuple(_CLASS_WORDS.split())
    # The least probability of a link that is no exact or learnt name. 0.4 gives the best F1.
    ngram_threshold: float = 0.4

    def __post_init__(self) -> None:
        if not 0 < self.ngram_threshold <= 1:
            raise MedglossError("ngram_threshold must be above 0 and at most 1.")
