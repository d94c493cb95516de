"""What a user can set about Word2Vec."""

from dataclasses import dataclass

from medgloss.errors import MedglossError

METHODS = ("cbow", "skipgram")

_RANGES = {
    "dimensions": (1, 4096),
    "window": (1, 1000),
    "min_count": (1, 2**31 - 1),
    "epochs": (1, 10_000),
    "seed": (0, 2**32 - 1),
    "workers": (0, 1024),
}


@dataclass(frozen=True, kw_only=True)
class Word2VecOptions:
    """Words seen fewer than `min_count` times get no vector. With `workers` at 0, every core trains."""

    method: str = "cbow"
    dimensions: int = 200
    window: int = 10
    min_count: int = 5
    epochs: int = 10
    seed: int = 0
    workers: int = 0

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise MedglossError(f"Word2Vec has no method {self.method!r}. Choose {' or '.join(METHODS)}.")
        for name, (low, high) in _RANGES.items():
            if not low <= getattr(self, name) <= high:
                raise MedglossError(f"--{name.replace('_', '-')} must be from {low} to {high:,}.")
