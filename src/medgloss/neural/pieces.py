"""Texts as word pieces, and the windows in which an encoder reads them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from operator import attrgetter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from tokenizers import Tokenizer, normalizers, pre_tokenizers

from medgloss.neural.ragged import Array, Ragged, firsts_of, ranges

_LINE_WORDS = 64


@dataclass(frozen=True)
class Pieces:
    """The pieces of several texts, end to end, with no special tokens.

    Offsets are code points into the piece's own text, and `counts` has the number of pieces in each text.
    """

    ids: Array
    starts: Array
    ends: Array
    counts: Array

    @property
    def text_numbers(self) -> Array:
        return np.repeat(np.arange(len(self.counts)), self.counts)


@dataclass(frozen=True)
class Windows:
    """Token ids as an encoder reads them.

    `sources` has, for each token, the number of its piece, or -1 for a special token. `places` has, for each
    piece, the number of the token that stands for it, or -1 if no window holds it.
    """

    tokens: Ragged
    sources: Array
    places: Array


class Tokeniser:
    """An encoder's tokenizer, which never truncates. Windows hold `max_tokens`, special tokens included."""

    def __init__(self, definition: str, *, max_tokens: int) -> None:
        """`definition` is the content of a `tokenizer.json`."""
        self._tokenizer = Tokenizer.from_str(definition)
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        # "[SEP]" in a document is text, not a separator.
        self._tokenizer.encode_special_tokens = True
        probe = self._tokenizer.encode("a")
        own = [i for i, sequence in enumerate(probe.sequence_ids) if sequence is not None]
        self._prefix, self._suffix = probe.ids[: own[0]], probe.ids[own[-1] + 1 :]
        self.max_tokens = max_tokens
        self._size = max_tokens - len(self._prefix) - len(self._suffix)
        self._spaces_divide = (
            isinstance(self._tokenizer.pre_tokenizer, pre_tokenizers.BertPreTokenizer)
            and isinstance(self._tokenizer.normalizer, normalizers.BertNormalizer)
            and all(each.special for each in self._tokenizer.get_added_tokens_decoder().values())
        )

    @property
    def summary_token(self) -> int:
        """Where [CLS] stands in a window: first, or last (-1) as in XLNet."""
        return 0 if self._prefix else -1

    def split(self, texts: Sequence[str]) -> Pieces:
        if not self._spaces_divide:
            return self._encode(list(texts))
        # What stands between two spaces has the same pieces anywhere, so each such word is encoded once.
        lists = pc.split_pattern(pa.array(texts, pa.large_string()), " ")
        words, bounds = lists.values.dictionary_encode(), lists.offsets.to_numpy()
        known, numbers = self._encode_words(words.dictionary), words.indices.to_numpy()
        shifts = firsts_of(pc.utf8_length(words.dictionary).to_numpy()[numbers] + 1)
        shifts -= np.repeat(shifts[bounds[:-1]], np.diff(bounds))
        counts = known.counts[numbers]
        rows, shifts = ranges(firsts_of(known.counts)[numbers], counts), np.repeat(shifts, counts)
        starts, ends = known.starts[rows] + shifts, known.ends[rows] + shifts
        return Pieces(known.ids[rows], starts, ends, np.add.reduceat(counts, bounds[:-1]))

    def cover(self, pieces: Pieces) -> Windows:
        """A window for each text with pieces, or several that overlap by a quarter or more for a long one."""
        stride = self._size - self._size // 4
        spare = np.maximum(pieces.counts - self._size, 0)
        n_windows = np.where(pieces.counts > 0, 1 - (-spare // stride), 0)
        texts = np.repeat(np.arange(len(n_windows)), n_windows)
        steps = ranges(np.zeros_like(n_windows), n_windows)
        firsts = firsts_of(pieces.counts)[texts] + steps * spare[texts] // np.maximum(n_windows[texts] - 1, 1)
        return self._windows(pieces, firsts, np.minimum(pieces.counts, self._size)[texts])

    def centre(self, pieces: Pieces, middles: Array) -> Windows:
        """One window for each text, around the piece with that number within the text."""
        lengths = np.minimum(pieces.counts, self._size)
        shifts = np.clip(middles - self._size // 2, 0, pieces.counts - lengths)
        return self._windows(pieces, firsts_of(pieces.counts) + shifts, lengths)

    def ask(self, question: Array, tokens: Ragged) -> tuple[Ragged, Array]:
        """The windows with a question's ids and a separator before each text, and where each token went."""
        added = np.concatenate([question, np.array(self._suffix[:1], np.int64)])
        within = ranges(np.zeros_like(tokens.lengths), tokens.lengths)
        widths = tokens.lengths + len(added)
        firsts = firsts_of(widths)
        moved = np.repeat(firsts, tokens.lengths) + within + len(added) * (within >= len(self._prefix))
        rows = tokens.values.reshape(len(moved), -1)
        values = np.zeros((widths.sum(), rows.shape[1]), np.int64)
        values[moved] = rows
        values[firsts[:, None] + len(self._prefix) + np.arange(len(added)), 0] = added
        return Ragged(values.reshape(-1, *tokens.values.shape[1:]), widths), moved

    def _encode(self, texts: list[str]) -> Pieces:
        encodings = self._tokenizer.encode_batch(texts, add_special_tokens=False)
        ids = np.fromiter(chain.from_iterable(map(attrgetter("ids"), encodings)), np.int64)
        pairs = chain.from_iterable(map(attrgetter("offsets"), encodings))
        offsets = np.fromiter(chain.from_iterable(pairs), np.int64, 2 * len(ids))
        return Pieces(ids, offsets[::2], offsets[1::2], np.fromiter(map(len, encodings), np.int64))

    def _encode_words(self, words: pa.Array) -> Pieces:
        """The tokenizer makes Python objects for each text, so it gets the words in lines."""
        bounds = np.append(np.arange(0, len(words), _LINE_WORDS), len(words))
        lines = pc.binary_join(pa.LargeListArray.from_arrays(bounds, words), pa.scalar(" ", words.type))
        pieces, origins = self._encode(lines.to_pylist()), firsts_of(pc.utf8_length(words).to_numpy() + 1)
        shifts = np.repeat(origins[bounds[:-1]], pieces.counts)
        owners = np.searchsorted(origins, pieces.starts + shifts, "right") - 1
        shifts -= origins[owners]
        counts = np.bincount(owners, minlength=len(words))
        return Pieces(pieces.ids, pieces.starts + shifts, pieces.ends + shifts, counts)

    def _windows(self, pieces: Pieces, firsts: Array, lengths: Array) -> Windows:
        widths = lengths + len(self._prefix) + len(self._suffix)
        bodies = firsts_of(widths) + len(self._prefix)
        ids, sources = np.empty(widths.sum(), np.int64), np.full(widths.sum(), -1)
        body = ranges(bodies, lengths)
        sources[body] = ranges(firsts, lengths)
        ids[body] = pieces.ids[sources[body]]
        ids[bodies[:, None] + np.arange(-len(self._prefix), 0)] = self._prefix
        ids[(bodies + lengths)[:, None] + np.arange(len(self._suffix))] = self._suffix

        # Two windows share their overlap at its middle, so each piece is read where it has most context.
        overlaps = np.maximum((firsts + lengths)[:-1] - firsts[1:], 0)
        skips, owned = np.zeros_like(lengths), lengths.copy()
        skips[1:] = overlaps // 2
        owned[:-1] -= overlaps - overlaps // 2
        owners = ranges(bodies + skips, owned - skips)
        places = np.full(len(pieces.ids), -1)
        places[sources[owners]] = owners
        return Windows(Ragged(ids, widths), sources, places)
