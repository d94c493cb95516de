"""What training decided about a tagger. None of it is particular to the machine."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from medgloss.errors import MedglossError
from medgloss.neural.bert import Confidence
from medgloss.tagging.options import FLAT_METHODS
from medgloss.tagging.pointers import N_OUTPUTS

SETTINGS_FILE = "tagger.json"
HEAD_FILE = "head.safetensors"


@dataclass(frozen=True, kw_only=True)
class Settings:
    """`hint_types` is None with no hints, and empty with no gazetteer. `fusion` is that of label knowledge.

    `questions` are MRC's, one for each label. `own_vocabulary` says that the tokenizer has users' words.
    """

    labels: Sequence[str]
    max_tokens: int
    threshold: float
    confidence: Confidence | None
    int8_is_accurate: bool
    method: str = "softmax"
    bilstm: bool = False
    attention: bool = False
    fusion: str | None = None
    published: bool = False
    hint_types: Sequence[str] | None = None
    questions: Sequence[str] = ()
    own_vocabulary: bool = False

    @classmethod
    def read(cls, folder: Path) -> "Settings":
        try:
            return cls(**json.loads((folder / SETTINGS_FILE).read_bytes()))
        except (OSError, ValueError, TypeError) as error:
            raise MedglossError(
                f"{folder} has no readable {SETTINGS_FILE}. Restore the folder, or run "
                "`medgloss train tagger`."
            ) from error

    def write(self, folder: Path) -> None:
        text = json.dumps(asdict(self), indent=2, ensure_ascii=False)
        (folder / SETTINGS_FILE).write_text(text, encoding="utf-8")

    @property
    def is_flat(self) -> bool:
        return self.method in FLAT_METHODS

    @property
    def has_layers(self) -> bool:
        """Whether more than a linear layer lies between the encoder and the decoder."""
        return self.bilstm or self.attention or self.fusion is not None

    @property
    def classifies_tokens(self) -> bool:
        """Whether the folder is a Hugging Face token classifier, and not an encoder with a head beside it."""
        return self.method == "softmax" and not (self.has_layers or self.published)

    @property
    def n_tags(self) -> int:
        return 2 * len(self.labels) + 1

    @property
    def n_outputs(self) -> int:
        """For each word, in one pass of the encoder."""
        return self.n_tags if self.is_flat else N_OUTPUTS * (1 if self.questions else len(self.labels))
