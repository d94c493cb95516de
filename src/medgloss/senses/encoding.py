"""A frozen encoder's vectors for contexts and for concepts."""

import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from medgloss.neural.encoder import Encoder, States
from medgloss.neural.ragged import Array

# Wide enough to fill any window, so that a long document is not tokenised whole for each of its terms.
_CHARACTERS_PER_TOKEN = 7


def excerpts(texts: pl.Series, spans: pl.DataFrame, *, max_tokens: int) -> tuple[list[str], Array, Array]:
    """The stretch of text around each (`doc`, `start_char`, `end_char`), and the span's place in it."""
    strings, reach = texts.to_list(), _CHARACTERS_PER_TOKEN * max_tokens
    docs, starts, ends = (spans[name].to_numpy() for name in ("doc", "start_char", "end_char"))
    lefts = np.maximum(starts - reach, 0)
    places = zip(docs.tolist(), lefts.tolist(), (ends + reach).tolist(), strict=True)
    return [strings[doc][left:right] for doc, left, right in places], starts - lefts, ends - lefts


class Recaller:
    """Encodes contexts, and each description of a concept only once.

    Vectors are kept by the description and not by the id, so a concept that a new release rewords is
    encoded afresh.
    """

    def __init__(self, encoder: Encoder, *, max_tokens: int) -> None:
        self._encoder, self._max_tokens = encoder, max_tokens
        self._known: dict[str, Array] = {}
        self._lock = threading.Lock()

    def contexts(self, texts: pl.Series, spans: pl.DataFrame) -> States:
        return self._encoder.embed(*excerpts(texts, spans, max_tokens=self._max_tokens))

    def concepts(self, descriptions: Sequence[str]) -> Array:
        with self._lock:
            if new := sorted({each for each in descriptions if each not in self._known}):
                self._known.update(zip(new, self._encoder.embed(new).mean, strict=True))
            return np.stack([self._known[each] for each in descriptions])

    def save(self, path: Path) -> None:
        vectors = np.stack(list(self._known.values()))
        pl.DataFrame({"description": list(self._known), "vector": vectors}).write_parquet(path)

    def restore(self, path: Path) -> None:
        stored = pl.read_parquet(path, glob=False)
        self._known.update(zip(stored["description"], stored["vector"].to_numpy(), strict=True))
