"""A frozen encoder, which turns texts and spans in them into vectors."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from medgloss.neural.batches import chunk_by_size
from medgloss.neural.checkpoint import Checkpoint
from medgloss.neural.engine import Engine
from medgloss.neural.pieces import Tokeniser
from medgloss.neural.ragged import Array, firsts_of

# A chunk's states are all in memory at once: about 100 MB for a base-size encoder.
_CHUNK_CHARACTERS = 150_000


@dataclass(frozen=True)
class States:
    """A row for each text: the state of [CLS], the mean over its window, and the mean over its span.

    `mean` counts the special tokens too, as sentence-transformers does. A span that holds no piece gets it.
    """

    cls: Array
    mean: Array
    span: Array


@dataclass(frozen=True)
class Encoder:
    tokeniser: Tokeniser
    engine: Engine
    width: int

    @classmethod
    def load(
        cls,
        encoder: str | Path,
        *,
        device: str = "auto",
        precision: str = "auto",
        threads: int | None = None,
        max_tokens: int = 128,
    ) -> "Encoder":
        """`encoder` is a Hugging Face name or a folder."""
        checkpoint = Checkpoint.find(encoder)
        engine = Engine.load(
            checkpoint, classifies=False, device=device, precision=precision, threads=threads
        )
        return cls(checkpoint.tokeniser(max_tokens=max_tokens), engine, checkpoint.width)

    def embed(self, texts: Sequence[str], starts: Array | None = None, ends: Array | None = None) -> States:
        """Each text has one span in code points, by default all of it.

        A text longer than the window is read only around the start of its span.
        """
        sizes = np.fromiter(map(len, texts), np.int64)
        lefts = np.zeros_like(sizes) if starts is None else np.asarray(starts)
        rights = sizes if ends is None else np.asarray(ends)
        states = np.empty((3, len(texts), self.width), np.float32)

        def fill(rows: slice) -> None:
            states[:, rows] = self._embed(texts[rows], lefts[rows], rights[rows])

        # A text's special tokens cost as much as some characters do.
        self.engine.overlap(fill, chunk_by_size(sizes + 8, _CHUNK_CHARACTERS))
        return States(*states)

    def _embed(self, texts: Sequence[str], starts: Array, ends: Array) -> tuple[Array, Array, Array]:
        pieces = self.tokeniser.split(texts)
        numbers = pieces.text_numbers
        before = pieces.ends <= starts[numbers]
        windows = self.tokeniser.centre(pieces, np.bincount(numbers[before], minlength=len(texts)))
        states = self.engine.run(windows.tokens)

        firsts, lengths = windows.tokens.firsts, windows.tokens.lengths
        means = _means(states, lengths)
        inside = ~before & (pieces.starts < ends[numbers]) & (windows.places >= 0)
        counts = np.bincount(numbers[inside], minlength=len(texts))
        spans = means.copy()
        spans[counts > 0] = _means(states[windows.places[inside]], counts[counts > 0])
        return states[firsts + self.tokeniser.summary_token % lengths], means, spans


def _means(rows: Array, lengths: Array) -> Array:
    means: Array = np.add.reduceat(rows, firsts_of(lengths)) / lengths[:, None].astype(np.float32)
    return means
