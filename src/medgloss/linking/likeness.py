"""How alike a string and a name are, word by word."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from rapidfuzz.distance import OSA, Indel
from rapidfuzz.process import cpdist
from scipy.sparse import csr_array

from medgloss.linking.words import WORD, Bags, crossed, rows_of
from medgloss.neural.ragged import Array

# What a qualifier weighs where the string has it and the name does not.
_QUALIFIER = 0.15
_SLIGHT = 0.2
_SAME_ROOT, _MISSPELT = 0.85, 0.85
# Numbers, letters and negations tell concepts apart however common they are.
_MARK = r"^(?:\d+|[a-z])$"
_NEGATION = r"^(?:non|no|not|without|anti|pseudo|非|无|不)$"
_OPPOSITES = (
    "hyper hypo",
    "left right",
    "acute chronic",
    "benign malignant",
    "upper lower",
    "左 右",
    "上 下",
)
# The ending of every Chinese procedure's name, which people leave out.
_GENERIC = "术"


@dataclass(frozen=True)
class Comparison:
    """Strings and names in one set of bags, with each word's `rarity` and the strings' weighted n-grams."""

    bags: Bags
    rarity: Array
    grams: csr_array
    substitutions: pl.DataFrame

    def differences(self, strings: Array, names: Array) -> tuple[csr_array, csr_array]:
        """For each pair of rows, the words that only the string has, and those that only the name has."""
        own, other = self.bags.matrix[strings], self.bags.matrix[names]
        shared = own.multiply(other)
        return own - shared, other - shared

    def features(self, strings: Array, names: Array) -> pl.DataFrame:
        """`kept` is the share of the string that the name says, and `backed` the reverse.

        `lost` and `added` weigh the rarest word that has no counterpart, and `common` the rarest that has.
        `whole` marks a pair that differs in nothing of weight, and `excused` is the cosine that it lacks.
        """
        only_string, only_name = self.differences(strings, names)
        lost, added = self._unexplained(only_string, only_name)
        bags, closed = self.bags, (self._closed_up.gather(strings), self._closed_up.gather(names))
        # "Hemi hypertrophy" and "hemihypertrophy" have no word in common, and are the same.
        apart = (closed[0] != closed[1]).to_numpy()
        in_name = np.where(bags.matching(_GENERIC), _QUALIFIER, 1) * self.rarity
        in_string = np.where(bags.qualifies, _QUALIFIER, 1) * self.rarity
        lost_mark, added_mark = (apart & (each @ bags.matching(_MARK) > 0) for each in (lost, added))
        features = {
            "cosine": self.grams[strings].multiply(self.grams[names]).sum(axis=1),
            "sequence": cpdist(*map(pl.Series.to_list, closed), scorer=Indel.normalized_similarity),
            "kept": 1 - apart * (lost @ in_string) / (bags.matrix @ in_string)[strings],
            "backed": 1 - apart * (added @ in_name) / (bags.matrix @ in_name)[names],
            "common": _heaviest(bags.matrix[names] - added, in_name),
            "lost": apart * _heaviest(lost, in_string),
            "added": apart * _heaviest(added, in_name),
            "lost_mark": lost_mark,
            "added_mark": added_mark,
            "clash": lost_mark & added_mark | apart & self._opposed(only_string, only_name),
        }
        whole = pl.max_horizontal("lost", "added", "lost_mark", "added_mark", "clash") < _SLIGHT
        frame = pl.DataFrame(features).cast(pl.Float32).with_columns(whole=whole.cast(pl.Float32))
        return frame.with_columns(excused=pl.col("whole") * (1 - pl.col("cosine")))

    def _opposed(self, only_string: csr_array, only_name: csr_array) -> Array:
        negation = self.bags.matching(_NEGATION)
        opposed: Array = (only_string @ negation > 0) != (only_name @ negation > 0)
        words, poles = self.bags.vocabulary["word"], " ".join(_OPPOSITES).split()
        sides = csr_array(np.column_stack([words.str.starts_with(pole).to_numpy() for pole in poles]))
        reversed_pairs = np.arange(len(poles)) ^ 1
        opposed |= (only_string @ sides).multiply(only_name @ sides[:, reversed_pairs]).sum(axis=1) > 0
        return opposed

    @cached_property
    def _closed_up(self) -> pl.Series:
        return self.bags.strings.str.replace_all(" ", "", literal=True)

    def _unexplained(self, only_string: csr_array, only_name: csr_array) -> tuple[csr_array, csr_array]:
        """The same matrices, in which a word counts for less the more a word on the other side is like it."""
        spelt = (~self.bags.vocabulary["han"]).to_numpy().astype(np.float32)
        sides = [side.multiply(spelt).tocsr() for side in (only_string, only_name)]
        for side in sides:
            side.eliminate_zeros()
        places = crossed(*sides)
        size = len(spelt)
        pairs = sides[0].indices[places[0]].astype(np.int64) * size + sides[1].indices[places[1]]
        distinct, inverse = np.unique(pairs, return_inverse=True)
        likeness = self._word_likeness(distinct // size, distinct % size)[inverse]
        for side, at in zip(sides, places, strict=True):
            side.data[:] = 0
            np.maximum.at(side.data, at, likeness)
        return only_string - sides[0], only_name - sides[1]

    def _word_likeness(self, written: Array, named: Array) -> Array:
        words = self.bags.vocabulary["word"]
        pairs = pl.DataFrame({"word": words.gather(written), "other": words.gather(named)})
        learnt = pairs.join(self.substitutions, on=["word", "other"], how="left", maintain_order="left")
        likeness = learnt["likeness"].fill_null(0).to_numpy().copy()
        likeness[self.bags.root_hashes[written] == self.bags.root_hashes[named]] = _SAME_ROOT
        # A word that the terminology uses is no misspelling.
        near = np.flatnonzero(self.rarity[written] > 0.9)
        misspelt = near[_misspelt(pairs[near])]
        likeness[misspelt] = np.maximum(likeness[misspelt], _MISSPELT)
        return likeness


def _misspelt(pairs: pl.DataFrame) -> Array:
    """Whether each `word` is one slip from the `other`, of a kind that seldom makes another term.

    "Methanol" is no slip for "ethanol", nor "sulfite" for "sulfate", nor "dysphasia" for "dysphagia".
    """
    other = pl.col("other")
    length = pl.max_horizontal(WORD.str.len_chars(), other.str.len_chars())
    distance = cpdist(pairs["word"].to_list(), pairs["other"].to_list(), scorer=OSA.distance, score_cutoff=1)
    close = pairs.with_row_index("row").filter(pl.Series(distance == 1))

    def same(pattern: str, replacement: str = "") -> pl.Expr:
        return WORD.str.replace_all(pattern, replacement) == other.str.replace_all(pattern, replacement)

    letters = [each.str.split("").list.sort() for each in (WORD, other)]
    replaced = (WORD.str.len_chars() == other.str.len_chars()) & (letters[0] != letters[1])
    harmless = same("[aeiouy]") | same("[cksz]") | (length >= 11)
    chemical = same(r"(?:[aeiy][dnst]e|ol|al|yl)$")
    slips = close.filter(
        length >= 6, WORD.str.head(1) == other.str.head(1), ~replaced | harmless & ~chemical & (length >= 7)
    )
    return slips["row"].to_numpy()


def _heaviest(matrix: csr_array, weights: Array) -> Array:
    heaviest = np.zeros(matrix.shape[0])
    np.maximum.at(heaviest, rows_of(matrix), matrix.data * weights[matrix.indices])
    return heaviest
