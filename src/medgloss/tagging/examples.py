"""What a tagger learns from."""

from dataclasses import dataclass

import pyarrow as pa


@dataclass(frozen=True)
class TaggedTexts:
    """Texts with their sentences (doc, start_char, end_char) and gold spans (the same, and label).

    `doc` is a row number in `texts`. With `unsure`, the spans are a dictionary's: they have gaps and false
    hits, and say nothing at all of the words in those stretches (doc, start_char, end_char).
    """

    texts: list[str]
    sentences: pa.Table
    spans: pa.Table
    language: str = "en"
    unsure: pa.Table | None = None

    @property
    def labels(self) -> list[str]:
        return sorted(self.spans["label"].unique().to_pylist())
