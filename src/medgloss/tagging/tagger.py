"""A trained tagger: an encoder on the shared engine, a head, and the decoder that suits the head."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
from safetensors import SafetensorError
from safetensors.numpy import load_file

from medgloss.neural.batches import chunk_by_size
from medgloss.neural.checkpoint import Checkpoint
from medgloss.neural.engine import Engine
from medgloss.neural.pieces import Tokeniser
from medgloss.neural.ragged import Array, Ragged
from medgloss.tagging.decoding import decode_names
from medgloss.tagging.gazetteer import Gazetteer
from medgloss.tagging.hints import Hints
from medgloss.tagging.lines import Lines
from medgloss.tagging.pointers import N_OUTPUTS, decode_pointers
from medgloss.tagging.settings import HEAD_FILE, Settings
from medgloss.tagging.short_forms import find_short_forms, follow_long_forms
from medgloss.tagging.spans import SPANS, Found, span_table
from medgloss.tagging.viterbi import best_tags, spans_of_tags
from medgloss.tagging.words import Words, in_reading_order, number_passages, split_words

# Enough text that sentences of each length fill their batches.
_CHUNK_CHARACTERS = {"cpu": 500_000, "cuda": 1_000_000}
# A head of its own needs a chunk's states in memory, which take far more than logits.
_STATES_FACTOR = 4


@dataclass(frozen=True)
class TrainedHead:
    """`run` takes the words' states, their lines and the label that MRC asks for. A CRF has `transitions`."""

    run: Callable[[Array, Lines, int | None], Array]
    transitions: Array | None

    @classmethod
    def load(cls, checkpoint: Checkpoint, settings: Settings, engine: Engine) -> "TrainedHead":
        weights = load_file(checkpoint.folder / HEAD_FILE)
        transitions = weights["transitions"] if settings.method == "crf" else None
        if not settings.has_layers:
            weight, bias = weights["output.weight"].T, weights["output.bias"]
            return cls(lambda states, lines, asked: states @ weight + bias, transitions)
        import torch

        from medgloss.tagging.head import Head

        torch.set_num_threads(min(engine.threads, torch.get_num_threads()))
        head = Head(settings, checkpoint.width)
        head.load_state_dict({name: torch.from_numpy(each) for name, each in weights.items()})
        return cls(head.to(engine.device).eval().run, transitions)


@dataclass(frozen=True)
class Tagger:
    """Finds labelled spans. One tagger can serve many threads. A token classifier has no `head`."""

    settings: Settings
    tokeniser: Tokeniser
    engine: Engine
    hints: Hints | None
    head: TrainedHead | None

    @classmethod
    def load(
        cls, folder: Path, *, device: str = "auto", precision: str = "auto", threads: int | None = None
    ) -> "Tagger":
        settings, checkpoint = Settings.read(Path(folder)), Checkpoint.find(folder)
        types = settings.hint_types
        engine = Engine.load(
            checkpoint,
            classifies=settings.classifies_tokens,
            confidence=settings.confidence,
            hinted=types is not None,
            device=device,
            precision=precision,
            threads=threads,
            int8_is_accurate=settings.int8_is_accurate,
        )
        try:
            hints = (
                None if types is None else Hints(Gazetteer.read(checkpoint.folder) if types else None, types)
            )
            head = None if settings.classifies_tokens else TrainedHead.load(checkpoint, settings, engine)
        except (OSError, KeyError, RuntimeError, SafetensorError) as error:
            raise checkpoint.unreadable("weights", error) from error
        return cls(settings, checkpoint.tokeniser(max_tokens=settings.max_tokens), engine, hints, head)

    @property
    def labels(self) -> Sequence[str]:
        return self.settings.labels

    def tag(self, texts: Sequence[str], sentences: pa.Table) -> pa.Table:
        """The spans in the sentences (doc, start_char, end_char), in order. Only pointers give overlaps.

        `doc` is a row number in `texts`. A text's spans do not depend on the other texts.
        """
        sentences = in_reading_order(sentences)
        passages = number_passages(sentences)
        sizes = np.bincount(passages, sentences["end_char"].to_numpy() - sentences["start_char"].to_numpy())

        def tag_passages(rows: slice) -> pa.Table:
            first, stop = np.searchsorted(passages, [rows.start, rows.stop]).tolist()
            words = split_words(texts, sentences[first:stop], self.tokeniser)
            if not len(words.starts):
                return SPANS.empty_table()
            return span_table(words, self._find(texts, words), self.labels)

        limit = _CHUNK_CHARACTERS[self.engine.device]
        chunks = chunk_by_size(sizes, -(-limit // _STATES_FACTOR) if self.head else limit)
        return pa.concat_tables([SPANS.empty_table(), *self.engine.overlap(tag_passages, chunks)])

    def _find(self, texts: Sequence[str], words: Words) -> Found:
        if self.hints is None:
            return self._decode(words, words.windows.tokens)
        short = find_short_forms(texts, words)
        found = self._decode(words, self.hints.tokens(words, short))
        return follow_long_forms(found, short, len(words.starts)) if self.settings.is_flat else found

    def _decode(self, words: Words, tokens: Ragged) -> Found:
        settings = self.settings
        if self.head is None:
            return decode_names(
                words, self.engine.run(tokens)[words.tokens], words.n_pieces, settings.threshold
            )
        outputs = self._outputs(self.head, words, tokens)
        if not settings.is_flat:
            pointers = outputs.reshape(len(outputs), -1, N_OUTPUTS)
            return decode_pointers(pointers, words.sentences, settings.threshold)
        if self.head.transitions is not None:
            lengths = np.unique(words.sentences, return_counts=True)[1]
            return spans_of_tags(best_tags(outputs, lengths, self.head.transitions), outputs, words.sentences)
        if settings.published:
            return spans_of_tags(outputs.argmax(axis=1), outputs, words.sentences)
        return decode_names(words, outputs, np.ones_like(words.n_pieces), settings.threshold)

    def _outputs(self, head: TrainedHead, words: Words, tokens: Ragged) -> Array:
        lines = Lines.of(words)
        if not self.settings.questions:
            return head.run(self.engine.run(tokens)[words.heads], lines, None)
        answers = []
        for label, question in enumerate(self.settings.questions):
            asked, moved = self.tokeniser.ask(self.tokeniser.split([question]).ids, tokens)
            answers.append(head.run(self.engine.run(asked)[moved[words.heads]], lines, label))
        return np.concatenate(answers, axis=1)
