"""What a tagger learns from."""

from dataclasses import dataclass

import pyarrow as pa


@dataclass(frozen=True)
class TaggedTexts:
    """Texts with their sentences (doc, start_char, end_char) and gold spans (the same, and label).

    `doc` is a row number in `texts`.
    """

    texts: list[str]
    sentences: pa.Table
    spans: pa.Table
    language: str = "en"

    @property
    def labels(self) -> list[str]:
        return sorted(self.spans["label"].unique().to_pylist())
