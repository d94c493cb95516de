"""A trained tagger: a Hugging Face token classifier's folder, with one more file of settings."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from medgloss.errors import MedglossError
from medgloss.neural.batches import chunk_by_size
from medgloss.neural.checkpoint import Checkpoint
from medgloss.neural.engine import Engine
from medgloss.neural.pieces import Tokeniser
from medgloss.tagging.decoding import SPANS, decode_spans
from medgloss.tagging.words import in_reading_order, number_passages, split_words

SETTINGS_FILE = "tagger.json"

# Enough text that sentences of each length fill their batches.
_CHUNK_CHARACTERS = {"cpu": 500_000, "cuda": 4_000_000}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What training decided. None of it is particular to the machine."""

    labels: Sequence[str]
    max_tokens: int
    threshold: float
    confidence: float | None
    int8_is_accurate: bool

    def write(self, folder: Path) -> None:
        (folder / SETTINGS_FILE).write_text(json.dumps(asdict(self), indent=2), encoding="utf-8")


@dataclass(frozen=True)
class Tagger:
    """Finds labelled spans. One tagger can serve many threads."""

    labels: Sequence[str]
    threshold: float
    tokeniser: Tokeniser
    engine: Engine

    @classmethod
    def load(
        cls, folder: Path, *, device: str = "auto", precision: str = "auto", threads: int | None = None
    ) -> "Tagger":
        try:
            settings = Settings(**json.loads((Path(folder) / SETTINGS_FILE).read_bytes()))
        except (OSError, ValueError, TypeError) as error:
            raise MedglossError(
                f"{folder} has no readable {SETTINGS_FILE}. Restore the folder, or run "
                "`medgloss train tagger`."
            ) from error
        checkpoint = Checkpoint.find(folder)
        engine = Engine.load(
            checkpoint,
            classifies=True,
            confidence=settings.confidence,
            device=device,
            precision=precision,
            threads=threads,
            int8_is_accurate=settings.int8_is_accurate,
        )
        return cls(
            settings.labels, settings.threshold, checkpoint.tokeniser(max_tokens=settings.max_tokens), engine
        )

    def tag(self, texts: Sequence[str], sentences: pa.Table) -> pa.Table:
        """The spans in the sentences (doc, start_char, end_char), in order and never overlapping.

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
            return decode_spans(words, self.engine.run(words.windows.tokens), self.labels, self.threshold)

        chunks = chunk_by_size(sizes, _CHUNK_CHARACTERS[self.engine.device])
        return pa.concat_tables([SPANS.empty_table(), *self.engine.overlap(tag_passages, chunks)])
