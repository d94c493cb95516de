"""What becomes of one word: it is dropped, kept as it is, or lemmatised."""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from importlib.resources import files

from medgloss.preprocess.options import PreprocessOptions
from medgloss.preprocess.wordnet import lemmatise

_CLITIC = re.compile(r"['’](?:s|re|ve|ll|d|m)$", re.IGNORECASE)
_NEGATIVE = re.compile(r"n['’]t$", re.IGNORECASE)
_NOT_ALPHANUMERIC = re.compile(r"[\W_]")
_LONGEST_ABBREVIATION = 4
_REMEMBERED_WORDS = 250_000


def word_list(name: str) -> list[str]:
    """The words of one of the lists in `data/`."""
    lines = (files(__package__) / "data" / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return [word for line in lines if not line.startswith("#") for word in line.split()]


def bare(word: str) -> str:
    """The word's letters and digits in their plain forms, less a possessive; "doesn't" gives "not"."""
    if word.isascii() and word.isalnum():
        return word
    if _NEGATIVE.search(word):
        return "not"
    return _NOT_ALPHANUMERIC.sub("", unicodedata.normalize("NFKC", _CLITIC.sub("", word)))


def misleads_lemmatiser(word: str) -> bool:
    """Whether a final s is no plural: AIDS would become aid, pus pu, and less le."""
    return word[-1] in "sS" and (
        len(word) <= 3 or word[-2] in "sS" or (word.isupper() and len(word) <= _LONGEST_ABBREVIATION)
    )


@lru_cache(maxsize=2)
def word_cleaner(options: PreprocessOptions) -> Callable[[str], str | None]:
    """The function from a word as written to its token, or to None if it is dropped.

    It remembers its answers, so shards and threads share the work on each distinct word.
    """
    added = {bare(word).lower() for word in options.stop_words}
    stop = {*word_list("general_stop_words"), *word_list("biomedical_stop_words"), *added}
    protected = {word for word in word_list("protected_words") if word.lower() not in added}
    protected.update(map(bare, options.protected_words))
    corrected = {plural: plural[:-1] for plural in word_list("corrected_plurals")}

    @lru_cache(maxsize=_REMEMBERED_WORDS)
    def clean(written: str) -> str | None:
        word = bare(written)
        lower = word.lower()
        if word in protected or lower in protected:
            return lower or None
        if not word or lower in stop:
            return None
        lemma = lower if misleads_lemmatiser(word) else corrected.get(lower) or lemmatise(lower)
        return None if lemma in stop else lemma

    return clean
