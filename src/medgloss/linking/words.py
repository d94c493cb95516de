"""Terms as bags of words. In Chinese, each character and each pair of neighbours is a word."""

from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files

import numpy as np
import polars as pl
from scipy.sparse import csr_array
from xxhash import xxh32_intdigest

from medgloss.neural.ragged import Array, firsts_of, ranges
from medgloss.terminology.variants import ORGANS
from medgloss.text.spelling import fold, letters_only

_FILLERS = "of the in and or to by for at on an nos unspecified 的 和".split()
_NUMERALS = {
    word: str(number)
    for words in (
        "ii iii iv _ vi vii viii ix _ xi xii",
        "second third fourth fifth sixth seventh eighth ninth tenth",
    )
    for number, word in enumerate(words.split(), 2)
}
# Endings that turn a word into another part of speech. Those of drugs and salts, such as -ine, are not here.
_SUFFIX = (
    r"^([a-z]{4,}?)"
    r"(?:ically|ical|at?ion|ative|ated|[st]?ion|[st]ive|[st]ic|ic|[st]?i[as]|en(?:t|c[ey])|ous|ity|ism"
    r"|ing|ed|al|ar|y)$"
)
_MIX = np.uint32(0x9E3779B1)
WORD = pl.col("word")


def normalised(strings: pl.Series) -> pl.Series:
    """Each string's words in their shared spelling, with a space between them."""
    spaced = (
        letters_only(pl.col("string"))
        .str.replace_all("镜下", "镜", literal=True)
        .str.replace_all(r"\p{Han}|\d+", " $0 ")
        .str.replace_all(r"\b(type|stage|grade|class|factor) i\b", "$1 1")
    )
    words = strings.to_frame("string").select(word=spaced.str.extract_all(r"\S+")).with_row_index("row")
    words = words.explode("word").filter(~WORD.is_in(_FILLERS))
    vocabulary = words.select(WORD.unique()).with_columns(folded=fold(WORD).replace(_NUMERALS))
    joined = (
        words.join(vocabulary, on="word", maintain_order="left")
        .group_by("row", maintain_order=True)
        .agg("folded")
    )
    empty = pl.repeat("", len(strings), eager=True).alias(strings.name)
    return empty.scatter(joined["row"], joined["folded"].list.join(" "))


@dataclass(frozen=True)
class Bags:
    """`matrix` says which words of `vocabulary` each normalised string has."""

    strings: pl.Series
    vocabulary: pl.DataFrame
    matrix: csr_array

    @classmethod
    def of(cls, strings: pl.Series) -> "Bags":
        words = strings.str.split(" ").to_frame("word").with_row_index("row").explode("word")
        words = words.filter(WORD != "")
        han, row = WORD >= "\u2e80", pl.col("row")
        pairs = words.select(
            row, word=pl.when(han, han.shift(), row == row.shift()).then(WORD.shift() + WORD)
        )
        words = pl.concat([words, pairs.drop_nulls()])
        # Sorted, so that sums over a string's words do not depend on its neighbours in the batch.
        vocabulary = words.select(WORD.unique().sort()).with_row_index("column")
        places = words.join(vocabulary, on="word")
        matrix = flags(places["row"].to_numpy(), places["column"].to_numpy(), (len(strings), len(vocabulary)))
        return cls(strings, vocabulary.select(WORD, root=_root(WORD), han=han), matrix)

    @cached_property
    def hashes(self) -> Array:
        return hashed(self.vocabulary["word"])

    @cached_property
    def root_hashes(self) -> Array:
        return hashed(self.vocabulary["root"])

    def grams(self, bits: int) -> tuple[csr_array, csr_array]:
        """The hashed n-grams of each string, and of each word: its root, and each three letters of that."""
        roots = self.vocabulary["root"]
        counts = np.where(
            self.vocabulary["han"].to_numpy(), 0, roots.str.len_chars().to_numpy().astype(np.int64)
        )
        padded = " " + roots + " "
        codes = np.frombuffer("".join(padded).encode("utf-32-le"), dtype=np.uint32)
        at = ranges(firsts_of(padded.str.len_chars().to_numpy().astype(np.int64)), counts)
        trigrams = ((codes[at] * _MIX + codes[at + 1]) * _MIX + codes[at + 2]) * _MIX
        words = np.arange(len(roots))
        columns = np.append(self.root_hashes, trigrams) >> np.uint32(32 - bits)
        of_words = flags(np.append(words, np.repeat(words, counts)), columns, (len(roots), 1 << bits))
        of_strings = self.matrix @ of_words
        of_strings.data[:] = 1
        of_strings.sort_indices()
        return of_strings, of_words

    @cached_property
    def qualifies(self) -> Array:
        """Whether each word only qualifies a term, or is a pair of characters of which one does."""
        parts = (WORD, *(pl.when("han").then(part) for part in (WORD.str.head(1), WORD.str.tail(1))))
        listed = pl.any_horizontal(part.is_in(_qualifiers().implode()).fill_null(False) for part in parts)
        return self.vocabulary.select(listed).to_series().to_numpy()

    def matching(self, pattern: str) -> Array:
        return self.vocabulary["word"].str.contains(pattern).to_numpy()


def flags(rows: Array, columns: Array, shape: tuple[int, int]) -> csr_array:
    """A matrix with a 1 at each of these places."""
    matrix = csr_array(
        (np.ones(len(rows), np.float32), (rows.astype(np.int32), columns.astype(np.int32))), shape
    )
    matrix.data[:] = 1
    return matrix


def hashed(words: pl.Series) -> Array:
    return np.fromiter((xxh32_intdigest(word.encode()) for word in words.to_list()), np.uint32, len(words))


def rows_of(matrix: csr_array) -> Array:
    """The row of each stored value."""
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def crossed(left: csr_array, right: csr_array) -> tuple[Array, Array]:
    """The places in `data` of every two values that stand in the same row, one from each matrix."""
    rows = rows_of(left)
    counts = np.diff(right.indptr)[rows]
    return np.repeat(np.arange(left.nnz), counts), ranges(right.indptr[rows], counts)


@cache
def _qualifiers() -> pl.Series:
    return pl.concat(_word_lines("qualifiers"))


def _root(word: pl.Expr) -> pl.Expr:
    """What a word shares with its equivalents and its other parts of speech."""
    return word.replace(_equivalents()).str.replace(_SUFFIX, "$1").str.replace(r"^(.{3,}[^dnt])e$", "$1")


@cache
def _equivalents() -> dict[str, str]:
    organs = _folded([word for pair in ORGANS.items() for word in pair])
    lines = [*_word_lines("equivalents"), *(organs[at : at + 2] for at in range(0, len(organs), 2))]
    return {word: line[0] for line in lines for word in line}


def _word_lines(name: str) -> list[pl.Series]:
    lines = (files(__package__) / "data" / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return [_folded(line.split()) for line in lines if not line.startswith("#")]


def _folded(words: list[str]) -> pl.Series:
    return pl.DataFrame({"word": words}).select(fold(WORD)).to_series()
