"""A trained linker's folder. It holds ids and words, never an index's rows, so it serves any release."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl
from safetensors.numpy import load_file, save_file

from medgloss.linking.candidates import Finder
from medgloss.linking.cascade import Cascade
from medgloss.linking.dense import Embeddings
from medgloss.linking.network import Network
from medgloss.linking.reranker import Reranker
from medgloss.linking.substitutions import SUBSTITUTIONS
from medgloss.linking.vectors import VectorIndex
from medgloss.linking.wordings import WORDINGS, in_terminology
from medgloss.terminology.terminology import Terminology

# What labels taught is in files of its own, since it holds words of users' texts.
_OF_LABELS, _OF_SYNONYMS = "labels.safetensors", "synonyms.safetensors"
_WORDINGS, _SUBSTITUTIONS, SETTINGS = "wordings.parquet", "substitutions.parquet", "linker.json"
# The ids of the concepts in the training split.
SEEN = "seen.parquet"


@dataclass(frozen=True)
class CascadeModel:
    """What training adds to the cascade. With no arguments, that is nothing."""

    wordings: pl.DataFrame = field(default_factory=WORDINGS.to_frame)
    substitutions: pl.DataFrame = field(default_factory=SUBSTITUTIONS.to_frame)
    embeddings: Embeddings = field(default_factory=Embeddings.none)
    reranker: Reranker | None = None
    joiner: Network | None = None
    reliability: Mapping[str, float] = field(default_factory=dict)

    def cascade(self, terminology: Terminology, vectors: VectorIndex | None = None) -> Cascade:
        """`vectors` are the terminology's names under `embeddings`."""
        wordings = in_terminology(self.wordings, terminology)
        dense = (self.embeddings, vectors) if vectors else None
        finder = Finder(terminology.ngrams, wordings, self.substitutions, dense)
        # What the labels of one terminology teach about ranking does not hold for another.
        if 2 * len(wordings) < self.wordings["key"].n_unique():
            return Cascade(terminology.index, finder)
        return Cascade(terminology.index, finder, self.reranker, self.joiner, self.reliability)

    def save(self, folder: Path) -> None:
        parts = {
            "embeddings": self.embeddings,
            "joiner": self.joiner,
            "ranker": self.reranker and self.reranker.network,
        }
        arrays = {
            f"{name}.{key}": array
            for name, part in parts.items()
            if part
            for key, array in vars(part).items()
        }
        if self.reranker:
            arrays["edits"] = self.reranker.edits
        arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
        save_file(arrays, folder / (_OF_LABELS if len(self.wordings) else _OF_SYNONYMS))
        if len(self.wordings):
            self.wordings.write_parquet(folder / _WORDINGS)
        self.substitutions.write_parquet(folder / _SUBSTITUTIONS)
        (folder / SETTINGS).write_text(json.dumps({"reliability": self.reliability}))

    @classmethod
    def load(cls, folder: Path) -> "CascadeModel":
        has_labels = (folder / _WORDINGS).exists()
        arrays = load_file(folder / (_OF_LABELS if has_labels else _OF_SYNONYMS))

        def network(name: str) -> Network:
            return Network(arrays[f"{name}.inner"], arrays[f"{name}.outer"])

        return cls(
            pl.read_parquet(folder / _WORDINGS, glob=False) if has_labels else WORDINGS.to_frame(),
            pl.read_parquet(folder / _SUBSTITUTIONS, glob=False),
            Embeddings(arrays["embeddings.columns"], arrays["embeddings.table"]),
            Reranker(arrays["edits"], network("ranker")) if "edits" in arrays else None,
            network("joiner") if "joiner.inner" in arrays else None,
            json.loads((folder / SETTINGS).read_bytes())["reliability"],
        )
