"""Find the words of many texts at once, with array operations."""

import unicodedata
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

_GAP, _LETTER, _HAN = 0, 1, 2


@dataclass(frozen=True)
class Words:
    """The words of a text, in order. `forms` indexes `distinct`, the words as written."""

    starts: NDArray[np.intp]
    ends: NDArray[np.intp]
    forms: NDArray[np.intp]
    distinct: list[str]


def find_words(text: str) -> Words:
    """Runs of letters and digits, with their inner apostrophes; runs of Chinese are segmented."""
    points = np.frombuffer(f"{text} ".encode("utf-32-le"), np.uint32)
    wide = np.flatnonzero(points > 0x7F)
    kinds = _kinds(points, wide)

    opens = np.empty(len(points), np.bool_)
    opens[0] = True
    np.not_equal(kinds[1:], kinds[:-1], out=opens[1:])
    if (kinds[wide] == _HAN).any():
        opens[_chinese_cuts(text, kinds, np.flatnonzero(opens))] = True

    # Words and gaps together tile the text, so Arrow can read them in place as an array of strings.
    edges = np.flatnonzero(opens)
    which = np.flatnonzero(kinds[edges] != _GAP)
    buffers = [None, pa.py_buffer(_byte_offsets(edges, points, wide)), pa.py_buffer(text.encode())]
    encoded = (
        pa.Array.from_buffers(pa.large_string(), len(edges) - 1, buffers).take(which).dictionary_encode()
    )
    forms = encoded.indices.to_numpy().astype(np.intp)
    return Words(edges[which], edges[which + 1], forms, encoded.dictionary.to_pylist())


def _kind(point: int) -> int:
    character = chr(point)
    if unicodedata.name(character, "").startswith(("CJK UNIFIED", "CJK COMPATIBILITY IDEOGRAPH")):
        return _HAN
    return _LETTER if unicodedata.category(character)[0] in "LNM" else _GAP


_BYTE_KINDS = bytes(map(_kind, range(256)))


def _kinds(points: NDArray[np.uint32], wide: NDArray[np.intp]) -> NDArray[np.uint8]:
    low_bytes = bytearray(points.astype(np.uint8).data)
    kinds = np.frombuffer(low_bytes.translate(_BYTE_KINDS), np.uint8)
    distinct, which = np.unique(points[wide], return_inverse=True)
    kinds[wide] = np.array([_kind(point) for point in distinct.tolist()], np.uint8)[which]

    apostrophes = np.concatenate([np.flatnonzero(points == ord("'")), wide[points[wide] == ord("’")]])
    kinds[apostrophes[(kinds[apostrophes - 1] == _LETTER) & (kinds[apostrophes + 1] == _LETTER)]] = _LETTER
    return kinds


def _chinese_cuts(text: str, kinds: NDArray[np.uint8], edges: NDArray[np.intp]) -> list[int]:
    import rjieba  # Its dictionary is loaded only for a corpus that has Chinese.

    runs = np.flatnonzero(kinds[edges] == _HAN)
    return [
        cut
        for start, end in zip(edges[runs].tolist(), edges[runs + 1].tolist(), strict=True)
        for cut in accumulate(map(len, rjieba.cut(text[start:end])), initial=start)
    ]


def _byte_offsets(
    edges: NDArray[np.intp], points: NDArray[np.uint32], wide: NDArray[np.intp]
) -> NDArray[np.int64]:
    extra_bytes = 1 + (points[wide] > 0x7FF) + (points[wide] > 0xFFFF)
    edges_between = np.diff(np.searchsorted(edges, wide, side="right"), prepend=0, append=len(edges))
    offsets: NDArray[np.int64] = edges + np.repeat(np.append(0, np.cumsum(extra_bytes)), edges_between)
    return offsets
