"""The settings of tagger training."""

from dataclasses import dataclass

from medgloss.errors import MedglossError


@dataclass(frozen=True, kw_only=True)
class TaggerOptions:
    """`encoder` is a Hugging Face name or a folder.

    With no `epochs`, the size of the training set decides; with no `learning_rate`, the encoder's width.
    """

    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    epochs: int | None = None
    learning_rate: float | None = None
    seed: int = 0
    device: str = "auto"

    def __post_init__(self) -> None:
        for option, value in {"--epochs": self.epochs, "--learning-rate": self.learning_rate}.items():
            if value is not None and not value > 0:
                raise MedglossError(f"{option} must be above 0, and is {value}.")
        if not 0 <= self.seed < 2**63:
            raise MedglossError(f"--seed must be from 0 to 2^63 - 1, and is {self.seed}.")
