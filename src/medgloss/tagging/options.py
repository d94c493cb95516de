"""The settings of tagger training."""

from dataclasses import dataclass

from medgloss.errors import MedglossError

FLAT_METHODS = ("softmax", "crf")
METHODS = ("auto", *FLAT_METHODS, "mrc", "span")
FUSIONS = ("gated-product", "gated-concat", "product", "concat")
WORD2VEC = "word2vec"
ENCODERS = {"en": "sentence-transformers/all-MiniLM-L6-v2", "zh": "google-bert/bert-base-chinese"}


@dataclass(frozen=True, kw_only=True)
class TaggerOptions:
    """docs/tagger.md describes each. Where one is None or `auto`, the training set or the encoder decides."""

    method: str = "auto"
    encoder: str | None = None
    layers: int | None = None
    bilstm: bool = False
    attention: bool = False
    label_knowledge: bool = False
    label_file: str | None = None
    fusion: str = FUSIONS[0]
    frozen_labels: bool = False
    definitions: bool = True
    gazetteer: bool = True
    published: bool = False
    flatten: bool = False
    shots: int | None = None
    epochs: int | None = None
    patience: int = 5
    learning_rate: float | None = None
    crf_learning_rate: float = 1e-2
    seed: int = 0
    device: str = "auto"

    def __post_init__(self) -> None:
        for name in ("layers", "shots", "epochs", "patience", "learning_rate", "crf_learning_rate"):
            if (value := getattr(self, name)) is not None and not value > 0:
                raise MedglossError(f"--{name.replace('_', '-')} must be above 0, and is {value}.")
        if not 0 <= self.seed < 2**63:
            raise MedglossError(f"--seed must be from 0 to 2^63 - 1, and is {self.seed}.")
        for option, value, choices in (
            ("--method", self.method, METHODS),
            ("--fusion", self.fusion, FUSIONS),
        ):
            if value not in choices:
                raise MedglossError(f"{option} {value!r} is unknown. Choose from {', '.join(choices)}.")
        of_knowledge = {
            "--fusion": self.fusion != FUSIONS[0],
            "--frozen-labels": self.frozen_labels,
            "--no-definitions": not self.definitions,
        }
        for option, is_given in of_knowledge.items():
            if is_given and not self.uses_knowledge:
                raise MedglossError(f"{option} is a setting of label knowledge. Add --label-knowledge.")
        if self.encoder == WORD2VEC and (self.layers or self.method == "mrc"):
            raise MedglossError(
                "--encoder word2vec has no layers, and so takes no --layers and cannot read a question of "
                "--method mrc. Choose a Hugging Face encoder, or --method span."
            )

    @property
    def uses_knowledge(self) -> bool:
        """A label file asks for label knowledge, except of MRC, which also takes its questions from it."""
        return self.label_knowledge or (self.label_file is not None and self.method != "mrc")
