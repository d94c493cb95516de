"""What a user can set about preprocessing."""

import re
from dataclasses import dataclass

from medgloss.errors import MedglossError

_WORD = re.compile(r"[^\W_]+(?:['’][^\W_]+)*")


@dataclass(frozen=True, kw_only=True)
class PreprocessOptions:
    """Changes to the built-in word lists.

    `stop_words` are dropped as well, in any letter case. `protected_words` are neither dropped nor
    lemmatised; one written with a capital protects that spelling alone.
    """

    stop_words: tuple[str, ...] = ()
    protected_words: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for kind, words in (("stop", self.stop_words), ("protected", self.protected_words)):
            for word in words:
                if not _WORD.fullmatch(word):
                    raise MedglossError(
                        f"The {kind} word {word!r} would never match, since words end at spaces, hyphens and "
                        "other marks. Give each of its parts as a word."
                    )
