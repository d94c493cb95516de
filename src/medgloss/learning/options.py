"""The settings of `learn` and `distil`."""

from dataclasses import dataclass

from medgloss.errors import MedglossError, NothingToLearnError, check_ranges
from medgloss.wording import counted

# Learning needs at least so many documents, or so much text.
LEAST_DOCUMENTS, LEAST_CHARACTERS = 50, 100_000
TIME_WAS_UP = "No tagger was learnt: the time was up. Give more --minutes."
# Of the encoder that both commands train from the start.
SMALL_WIDTH, SMALL_LAYERS = 128, 2


@dataclass(frozen=True, kw_only=True)
class LearnOptions:
    """docs/learn.md describes each."""

    minutes: float = 25.0
    dataset: str | None = None
    corpus: str | None = None
    terminology: str | None = None
    encoder: str | None = None
    tagger: bool = True
    seed: int = 0
    device: str = "auto"

    def __post_init__(self) -> None:
        check_ranges(self, minutes=(0.1, 10_000), seed=(0, 2**32 - 1))


@dataclass(frozen=True, kw_only=True)
class DistilOptions:
    """docs/distil.md describes each."""

    teacher: str | None = None
    corpus: str | None = None
    tolerance: float = 0.15
    characters: int = 6_000_000
    width: int = SMALL_WIDTH
    layers: int = SMALL_LAYERS
    epochs: int | None = None
    seed: int = 0
    device: str = "auto"

    def __post_init__(self) -> None:
        check_ranges(
            self,
            tolerance=(0, 1),
            characters=(LEAST_CHARACTERS, 200_000_000),
            width=(16, 1024),
            layers=(1, 12),
            epochs=(1, 1000),
            seed=(0, 2**32 - 1),
        )
        if self.width % 16:
            raise MedglossError(f"--width must be a multiple of 16, and is {self.width}.")


def check_size(n_documents: int, n_characters: int) -> None:
    if n_documents < LEAST_DOCUMENTS and n_characters < LEAST_CHARACTERS:
        raise too_small(
            f"it has {counted(n_documents, 'document')} to read, and the least is "
            f"{LEAST_DOCUMENTS} different ones, or {LEAST_CHARACTERS:,} characters"
        )


def too_small(why: str) -> NothingToLearnError:
    return NothingToLearnError(
        f"The corpus is too small to learn from: {why}. The active models stay as they are. Add documents "
        "with `medgloss ingest corpus`."
    )
