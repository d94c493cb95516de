"""A trained `generate-rerank` model at work on a terminology."""

import json
import threading
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

import polars as pl
import torch

from medgloss.errors import MedglossError
from medgloss.frames import schema
from medgloss.linking.examples import tie_order
from medgloss.linking.generative.candidates import find_candidates
from medgloss.linking.generative.catalogue import Catalogue, spelling
from medgloss.linking.generative.filter import Filter
from medgloss.linking.generative.generator import Generator
from medgloss.linking.generative.reranker import Reranker
from medgloss.linking.generative.scoring import choose, probabilities
from medgloss.neural.hardware import choose_device
from medgloss.terminology.terminology import Terminology

RANKED = schema({"query": pl.UInt32, "concept_id": pl.String, "score": pl.Float32, "chosen": pl.Boolean})

_SETTINGS = "ranking.json"
_STRINGS_AT_ONCE = 5000


@dataclass(frozen=True, kw_only=True)
class Settings:
    """`weights` are those of the evidence, and `uses` counts each concept's labelled strings."""

    beams: int
    keep: int
    min_score: float
    weights: dict[str, float]
    uses: dict[str, int]


@dataclass(frozen=True)
class GenerativeLinker:
    generator: Generator
    filter: Filter
    reranker: Reranker
    settings: Settings
    # One call already fills the device, and a tokenizer's settings are not safe to share between threads.
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @classmethod
    def load(
        cls, folder: Path, terminology: Terminology, *, device: str = "auto", threads: int | None = None
    ) -> Self:
        """The terminology may be a later release than the one that the model was trained on."""
        device = choose_device(device)
        if threads:
            torch.set_num_threads(min(threads, torch.get_num_threads()))
        try:
            settings = Settings(**json.loads((folder / _SETTINGS).read_bytes()))
            generator = Generator.load(folder / "generator", device)
        except (OSError, ValueError, TypeError) as error:
            raise MedglossError(
                f"The linker in {folder} has a missing or damaged file ({type(error).__name__}). Restore the "
                "folder, or train the linker again."
            ) from error
        reranker = Reranker.load(folder / "reranker", device)
        return cls(generator, Filter(Catalogue.of(terminology)), reranker, settings)

    def save(self, folder: Path) -> None:
        self.generator.save(folder / "generator")
        self.reranker.save(folder / "reranker")
        (folder / _SETTINGS).write_text(json.dumps(asdict(self.settings)))

    def rank(self, strings: pl.Series) -> pl.DataFrame:
        """The `RANKED` candidates of each string, the best first. With none chosen, no concept fits."""
        spelt = strings.to_frame("string").select(spelling(pl.col("string"))).with_row_index("row")
        distinct = spelt.filter(pl.col("string").str.contains(r"[\p{L}\d]"))["string"].unique().sort()
        ranked = [RANKED.to_frame()]
        for part in distinct.to_frame().iter_slices(_STRINGS_AT_ONCE):
            with self._lock:
                pseudo_terms = self.generator.generate(part["string"], beams=self.settings.beams)
                found = self.decide(self.weigh(part["string"], pseudo_terms, keep=self.settings.keep))
            found = found.join(spelt, on="string", maintain_order="left").with_columns(query="row")
            ranked.append(found.select(RANKED.names()))
        return pl.concat(ranked).sort("query", maintain_order=True)

    def weigh(self, strings: pl.Series, pseudo_terms: pl.DataFrame, *, keep: int) -> pl.DataFrame:
        """The candidates, with their `string`, their `uses` and the reranker's `logit`.

        Of codes that share a name and that the string fits equally, the one most used in the labels stays.
        """
        uses = pl.col("concept_id").replace_strict(self.settings.uses, default=0, return_dtype=pl.Int64)
        candidates = (
            find_candidates(strings, pseudo_terms, self.filter, keep=keep)
            .with_columns(uses=uses, string=pl.lit(strings).gather("query"))
            .sort("query", -pl.col("similarity"), -pl.col("uses"), *tie_order(pl.col("concept_id")))
            .unique(["query", "term"], keep="first", maintain_order=True)
        )
        return candidates.with_columns(logit=self.reranker.score(candidates["string"], candidates["term"]))

    def decide(self, candidates: pl.DataFrame) -> pl.DataFrame:
        scored = candidates.with_columns(probabilities(candidates, self.settings.weights))
        return choose(scored, min_score=self.settings.min_score)
