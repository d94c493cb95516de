"""NLTK's WordNet lemmatiser, on word lists that ship with the package in place of a download."""

import gzip
from functools import cache
from importlib.resources import files

from nltk.corpus.reader.wordnet import NOUN, WordNetCorpusReader
from nltk.stem import WordNetLemmatizer

_PLURAL_ENDINGS = tuple(ending for ending, _ in WordNetCorpusReader.MORPHOLOGICAL_SUBSTITUTIONS[NOUN])


class ShippedWordNet(WordNetCorpusReader):  # type: ignore[misc]
    """The part of WordNet that lemmatising nouns reads: the lemmas and the irregular plurals."""

    def __init__(self) -> None:
        # The base class would open WordNet's whole database.
        self._lemma_pos_offset_map = dict.fromkeys(_lines("wordnet_nouns.txt.gz"), (NOUN,))
        exceptions = map(str.split, _lines("wordnet_noun_exceptions.txt.gz"))
        self._exception_map = {NOUN: {form: lemmas for form, *lemmas in exceptions}}


def _lines(name: str) -> list[str]:
    return gzip.decompress((files(__package__) / "data" / name).read_bytes()).decode().splitlines()


@cache
def _lemmatiser() -> tuple[WordNetLemmatizer, frozenset[str]]:
    """The lemmatiser, and the irregular plurals that it knows."""
    wordnet, lemmatiser = ShippedWordNet(), WordNetLemmatizer()
    lemmatiser._morphy = wordnet._morphy
    return lemmatiser, frozenset(wordnet._exception_map[NOUN])


def lemmatise(word: str) -> str:
    """The singular of a lower-case noun, and any other word as it is."""
    lemmatiser, irregular = _lemmatiser()
    # NLTK would try each of its rules in turn on a word that none of them fits.
    if not word.endswith(_PLURAL_ENDINGS) and word not in irregular:
        return word
    lemma: str = lemmatiser.lemmatize(word)
    return lemma
