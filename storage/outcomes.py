"""What runs report: counts and names, never a document's text."""

from dataclasses import dataclass, field
from typing import Any

from medgloss.storage.manifest import Kind, Manifest, Receipt


@dataclass(frozen=True)
class Ingested:
    """`counts` are by terminology, corpus or dataset. With `is_repeat`, the files were stored already."""

    kind: Kind
    counts: dict[str, dict[str, int]]
    n_rejected: int = 0
    first_reject: str | None = None
    notes: list[str] = field(default_factory=list)
    is_repeat: bool = False

    @classmethod
    def repeat(cls, receipt: Receipt) -> "Ingested":
        return cls(receipt.kind, {name: {} for name in receipt.results}, receipt.n_rejected, is_repeat=True)

    @property
    def has_news(self) -> bool:
        return any(counts.keys() - {"unchanged", "purged"} for counts in self.counts.values())


@dataclass(frozen=True)
class Processed:
    """A stage's work on documents: `n_rows` are the mentions or tokens, and `n_current` needed no work."""

    n_documents: int
    n_current: int
    n_rows: int = 0
    seconds: float = 0.0
    n_failed: int = 0

    @classmethod
    def nothing(cls, manifest: Manifest, corpora: list[str]) -> "Processed":
        return cls(0, sum(shard.n_texts for shard in manifest.shards if shard.corpus in corpora))


@dataclass(frozen=True)
class Trained:
    """`verdict` says whether the model became active, and `report` is what its training measured."""

    model_id: str
    verdict: str
    report: dict[str, Any]


@dataclass(frozen=True)
class Night:
    ingested: list[Ingested]
    annotated: Processed
    warnings: list[str]
    preprocessed: Processed | None = None
    trained: list[Trained] = field(default_factory=list)


@dataclass(frozen=True)
class Learning:
    """`notes` say what could not be learnt."""

    trained: list[Trained]
    notes: list[str]
    seconds: float
