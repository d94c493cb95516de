"""A terminology's names and their words as hashes, frozen in a tagger's folder.

A later release of the terminology thus changes the links and leaves the spans as they are.
"""

import zlib
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from safetensors.numpy import load_file, save_file

from medgloss.neural.ragged import Array, Ragged, firsts_of, ranges
from medgloss.tagging.repeats import HASH_BASE
from medgloss.tagging.words import Words

GAZETTEER_FILE = "gazetteer.safetensors"
# What is known of a word: it is a name, or it or only its ending is a part of names. See `_classes`.
N_WORD_CLASSES = 9

_LONGEST_NAME = 12
_ENDING = 4
_BATCH_NAMES = 200_000
_LEAST_MATCHES, _MOST_TYPES = 3, 32
_PURE_SHARE, _COMMON_COUNT = 0.9, 4


@dataclass(frozen=True)
class Matches:
    """The first word, the last word and the type's number of names that do not overlap."""

    firsts: Array
    lasts: Array
    types: Array


@dataclass(frozen=True)
class Gazetteer:
    """Sorted hashes of names, words and word endings, each with its type or class."""

    names: Array
    name_types: Array
    words: Array
    word_classes: Array
    endings: Array
    ending_classes: Array

    @classmethod
    def of(cls, names: pa.Table, mentions: pa.Array) -> tuple["Gazetteer | None", list[str]]:
        """The gazetteer of `names` (name, type), and its types: those that name some of the `mentions`."""
        types = names["type"].combine_chunks().dictionary_encode()
        numbers = types.indices.to_numpy()
        batches = [
            _terms(names["name"].slice(first, _BATCH_NAMES).combine_chunks())
            for first in range(0, max(len(names), 1), _BATCH_NAMES)
        ]
        counts = np.concatenate([each.lengths for each in batches])
        terms = Ragged(np.concatenate([each.values for each in batches]), counts)
        keys = _keys(terms)
        named = np.isin(keys, _keys(_terms(mentions))) & (counts > 0)
        distinct = np.unique(np.stack([keys[named], numbers[named].astype(np.uint64)]), axis=1)
        matches = np.bincount(distinct[1].astype(np.int64), minlength=len(types.dictionary))
        ranked = np.lexsort((types.dictionary.to_pylist(), -matches))[:_MOST_TYPES]
        ranked = ranked[matches[ranked] >= _LEAST_MATCHES]
        if not len(ranked):
            return None, []
        ranks = np.full(len(matches), -1)
        ranks[ranked] = np.arange(len(ranked))
        rows = np.flatnonzero((ranks[numbers] >= 0) & (counts > 0))
        rows = rows[np.argsort(ranks[numbers[rows]], kind="stable")]
        kinds = ranks[numbers[rows]]
        known, earliest = np.unique(keys[rows], return_index=True)
        rows, kinds = rows[earliest], kinds[earliest]

        parts, part_kinds = terms.values[terms.places(rows)], np.repeat(kinds, counts[rows])
        words, word_classes = _classes(parts[:, 0], part_kinds, offset=1)
        alone = counts[rows] == 1
        word_classes[np.searchsorted(words, known[alone])] = kinds[alone] * N_WORD_CLASSES
        _, once = np.unique(parts[:, 0] * np.uint64(_MOST_TYPES) + part_kinds.astype(np.uint64), True)
        once = once[parts[once, 1] > 0]
        endings = _classes(parts[once, 1], part_kinds[once], offset=5)
        gazetteer = cls(known, kinds.astype(np.int16), words, word_classes, *endings)
        return gazetteer, types.dictionary.take(ranked).to_pylist()

    @classmethod
    def read(cls, folder: Path) -> "Gazetteer":
        return cls(**load_file(folder / GAZETTEER_FILE))

    def write(self, folder: Path) -> None:
        save_file({each.name: getattr(self, each.name) for each in fields(self)}, folder / GAZETTEER_FILE)

    def look_up(self, words: Words) -> tuple[Matches, Array]:
        """The longest names among the words, and each word's class or -1."""
        terms, forms = _terms(words.written.dictionary), words.written.indices.to_numpy()
        is_s, is_apostrophe = (
            pc.is_in(words.written.dictionary, pa.array(each)).to_numpy(zero_copy_only=False)[forms]
            for each in (["s"], ["'", "’"])
        )
        is_s[1:] &= is_apostrophe[:-1]
        is_s[:1] = False
        # Punctuation and possessives are passed over, in the text as in the names.
        places = np.flatnonzero((terms.lengths[forms] > 0) & ~is_s)
        entries = terms.firsts[forms[places]]
        known = _find(self.words, self.word_classes, terms.values[:, 0])[entries]
        by_ending = _find(self.endings, self.ending_classes, terms.values[:, 1])[entries]
        classes = np.full(len(forms), -1)
        classes[places] = np.where(known >= 0, known, by_ending)

        hashes, sentences = terms.values[entries, 0], words.sentences[places]
        joins = np.append((known[1:] >= 0) & (np.diff(sentences) == 0), False)
        firsts = np.flatnonzero(known >= 0)
        keys, by_size = hashes[firsts], []
        for size in range(1, _LONGEST_NAME + 1):
            types = _find(self.names, self.name_types, keys)
            by_size.append((size, firsts[types >= 0], types[types >= 0]))
            growing = joins[firsts + size - 1]
            firsts = firsts[growing]
            keys = keys[growing] * np.uint64(HASH_BASE) + hashes[firsts + size]

        taken, found = np.zeros(len(places), bool), []
        for size, firsts, types in reversed(by_size):
            members = firsts[:, None] + np.arange(size)
            kept = np.flatnonzero(~taken[members].any(axis=1))
            kept = kept[np.diff(firsts[kept], prepend=-size) >= size]
            taken[members[kept]] = True
            found.append(np.stack([places[members[kept, 0]], places[members[kept, -1]], types[kept]]))
        return Matches(*np.concatenate(found, axis=1)), classes


def _terms(strings: pa.Array) -> Ragged:
    """For each word of each string, the hashes of its folded form and of its ending, which may be 0."""
    apart = pc.replace_substring_regex(strings, r"([\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}])", r" \1 ")
    lists = pc.split_pattern_regex(apart, r"(?:['’]s\b|[^\p{L}\p{N}\p{M}])+")
    parts = pc.list_flatten(lists)
    filled = pc.not_equal(parts, "")
    encoded = parts.filter(filled).dictionary_encode()
    hashes = np.array([_hashes(word) for word in encoded.dictionary.to_pylist()], np.uint64).reshape(-1, 2)
    owners = pc.list_parent_indices(lists).filter(filled).to_numpy()
    return Ragged(hashes[encoded.indices.to_numpy()], np.bincount(owners, minlength=len(strings)))


def _hashes(word: str) -> tuple[int, int]:
    # An acronym keeps its capitals, or the syndrome WAS would be in every text.
    if len(word) > 5 or (len(word) > 2 and word[1:].islower()):
        word = word.lower()
    if len(word) > 4:
        word = word.replace("ae", "e").replace("oe", "e").replace("our", "or").replace("ph", "f")
    if word.endswith("s") and (len(word) > 3 or (len(word) == 3 and word[:2].isupper())):
        word = f"{word[:-3]}y" if word.endswith("ies") else word[:-1]
    data = word.encode()
    ending = zlib.crc32(word[-_ENDING:].encode()) if len(word) > _ENDING + 1 else 0
    return zlib.crc32(data) << 32 | zlib.crc32(data[::-1]), ending


def _keys(terms: Ragged) -> Array:
    """The hash of each whole string: its words' hashes as the digits of a number."""
    lengths = terms.lengths
    powers = np.uint64(HASH_BASE) ** np.arange(lengths.max(initial=0) + 1, dtype=np.uint64)
    reached = np.zeros(len(terms.values) + 1, np.uint64)
    np.cumsum(terms.values[:, 0] * powers[-ranges(1 - lengths, lengths)], out=reached[1:])
    keys: Array = reached[firsts_of(lengths) + lengths] - reached[firsts_of(lengths)]
    return keys


def _classes(hashes: Array, types: Array, *, offset: int) -> tuple[Array, Array]:
    """The distinct hashes, each classed by its main type, how much that leads, and how common it is."""
    distinct, numbers = np.unique(hashes, return_inverse=True)
    totals, best, sums, main = np.bincount(numbers), *np.zeros((3, len(distinct)))
    for kind in np.unique(types).tolist():
        own = numbers[types == kind]
        # A type with many names would otherwise claim every word.
        weights = np.bincount(own, minlength=len(distinct)) / np.sqrt(len(own))
        main[weights > best] = kind
        best, sums = np.maximum(best, weights), sums + weights
    classes = main * N_WORD_CLASSES + offset + 2 * (best >= _PURE_SHARE * sums) + (totals >= _COMMON_COUNT)
    return distinct, classes.astype(np.int16)


def _find(keys: Array, values: Array, wanted: Array) -> Array:
    """The value of each wanted key, or -1."""
    if not len(keys):
        return np.full(len(wanted), -1)
    places = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    return np.where(keys[places] == wanted, values[places].astype(np.int64), -1)
