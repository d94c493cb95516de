"""Tokens of many texts at once, as arrays."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from medgloss.neural.ragged import Ragged

# Scripts written without spaces get a token a character. Letters, digits and Greek part company, so that
# "IL2", "IL-2" and "IL 2" have the same tokens.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
_LETTER = rf"[\p{{L}}--[\p{{Greek}}µ{_UNSPACED}]]"
_GAP = r"[\s\p{Cf}]"
_PIECE = (
    rf"{_GAP}*(?:{_LETTER}(?:{_LETTER}|\p{{M}}|\xAD)*|\d+|[\p{{Greek}}µ][\p{{Greek}}\p{{M}}]*"
    rf"|['’][sS](?-u:\b)|[^\s\p{{Cf}}])"
)

WORD = pl.col("word")
GAP = pl.col("gap")
IS_ALPHANUMERIC = WORD.str.contains(rf"^[\p{{L}}\d--[{_UNSPACED}]]")


@dataclass(frozen=True)
class Tokens:
    """Every token of a batch of texts, in order.

    Text repeats itself, so strings are kept only in `vocabulary`: each distinct `word` with the `gap` of
    white space before it. `entry` gives each token's row there.
    """

    vocabulary: pl.DataFrame
    entry: NDArray[np.int32]
    doc: NDArray[np.int32]
    start: NDArray[np.int32]
    end: NDArray[np.int32]

    def __len__(self) -> int:
        return len(self.entry)

    def where(self, condition: pl.Expr) -> NDArray[np.bool_]:
        """Whether each token meets a condition on WORD and GAP."""
        return np.asarray(self.vocabulary.select(condition).to_series().to_numpy().take(self.entry))

    def near(
        self, places: NDArray[np.intp], shift: int | NDArray[np.intp], condition: pl.Expr
    ) -> NDArray[np.bool_]:
        """Whether the token `shift` steps from each place is in the same text and meets the condition."""
        there = np.clip(places + shift, 0, len(self) - 1)
        met = self.vocabulary.select(condition).to_series().to_numpy()[self.entry[there]]
        return np.asarray(met & (there == places + shift) & (self.doc[there] == self.doc[places]))

    def opens_document(self) -> NDArray[np.bool_]:
        return np.diff(self.doc, prepend=np.int32(-1)).astype(np.bool_)

    def inside_word(self) -> NDArray[np.bool_]:
        """Whether each token continues a word, like the "2" of "T2DM", with one more for the end."""
        inside = np.zeros(len(self) + 1, dtype=np.bool_)
        inside[1:-1] = self.where(IS_ALPHANUMERIC)[:-1] & self.where(IS_ALPHANUMERIC & (GAP == ""))[1:]
        inside[:-1] &= ~self.opens_document()
        return inside


def tokenize(texts: pl.Series) -> Tokens:
    """Split texts into words, numbers and single marks, with offsets in code points."""
    # Looking a run up costs a fraction of splitting it, and few runs are distinct.
    runs, run_bounds = _runs(texts)
    distinct = runs.dictionary_encode()
    pieces = pl.Series(distinct.dictionary, dtype=pl.String).str.extract_all(_PIECE).to_arrow()
    encoded = pieces.flatten().dictionary_encode()
    piece = pl.col("piece")
    vocabulary = pl.DataFrame({"piece": pl.Series(encoded.dictionary, dtype=pl.String)}).select(
        word=piece.str.replace(rf"^{_GAP}+", ""), width=piece.str.len_chars().cast(pl.Int32), piece=piece
    )
    vocabulary = vocabulary.select(
        WORD, "width", gap=piece.str.head(pl.col("width") - WORD.str.len_chars().cast(pl.Int32))
    )
    of_runs = Ragged(encoded.indices.to_numpy(), np.diff(pieces.offsets.to_numpy()))
    numbers = distinct.indices.to_numpy()
    entry = of_runs.values[of_runs.places(numbers)]
    bounds = np.append(0, np.cumsum(of_runs.lengths[numbers]))[run_bounds]
    counts = np.diff(bounds)

    # The pieces tile each text, so their widths add up to offsets.
    reached = np.zeros(len(entry) + 1, dtype=np.int32)
    np.cumsum(vocabulary["width"].to_numpy()[entry], out=reached[1:])
    end = reached[1:] - np.repeat(reached[bounds[:-1]], counts)
    start = end - vocabulary["word"].str.len_chars().cast(pl.Int32).to_numpy()[entry]
    doc = np.repeat(np.arange(len(texts), dtype=np.int32), counts)
    return Tokens(vocabulary.drop("width"), entry, doc, start, end)


def _runs(texts: pl.Series) -> tuple[pa.Array, NDArray[np.intp]]:
    """The texts cut before each space that follows a visible ASCII character, and each text's first run."""
    filled = texts.cast(pl.String).fill_null("")
    edges = np.append(0, np.cumsum(filled.str.len_bytes().to_numpy(), dtype=np.int64))
    data = np.frombuffer(filled.str.join().cast(pl.Binary).item(), dtype=np.uint8)
    is_cut = np.zeros(len(data) + 1, dtype=np.bool_)
    is_cut[1:-1] = (data[1:] == ord(" ")) & (data[:-1].view(np.int8) > ord(" "))
    is_cut[edges] = True
    cuts = np.flatnonzero(is_cut)
    runs = pa.LargeStringArray.from_buffers(len(cuts) - 1, pa.py_buffer(cuts), pa.py_buffer(data))
    return runs, np.searchsorted(cuts, edges)


def with_text(spans: pl.DataFrame, texts: list[str]) -> pl.DataFrame:
    """Add each span's `text`. Python slices in constant time, where Polars counts from the start."""
    places = zip(*(spans[name].to_list() for name in ("doc", "start_char", "end_char")), strict=True)
    return spans.with_columns(text=pl.Series([texts[d][s:e] for d, s, e in places], dtype=pl.String))
