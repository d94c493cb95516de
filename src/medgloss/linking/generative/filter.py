"""The concepts of a category whose names have the longest common subsequence (LCS) with a text."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from rapidfuzz import process
from rapidfuzz.distance import LCSseq

from medgloss.frames import schema
from medgloss.linking.generative.catalogue import Catalogue
from medgloss.neural.ragged import Array

_NEAREST = schema({"probe": pl.UInt32, "concept_id": pl.String, "similarity": pl.Float32})
_MATRIX_CELLS = 10_000_000
# A text of one common character ties with hundreds of names, and each would cost a run of the reranker.
_MOST_TIES = 10


def similarities(texts: pl.Series, names: pl.Series) -> Array:
    """For each pair, the length of the LCS over that of the longer string."""
    return process.cpdist(texts.to_list(), names.to_list(), scorer=LCSseq.normalized_similarity)


@dataclass(frozen=True)
class _Shelf:
    """Names, concept by concept. `firsts` says where each concept's begin."""

    names: list[str]
    firsts: Array
    concept_ids: pl.Series

    @classmethod
    def of(cls, names: pl.DataFrame) -> "_Shelf":
        firsts = names["concept_id"].is_first_distinct().arg_true()
        return cls(names["name"].to_list(), firsts.to_numpy(), names["concept_id"].gather(firsts))

    def nearest(self, probes: pl.DataFrame, keep: int) -> pl.DataFrame:
        by_name = process.cdist(probes["text"].to_list(), self.names, scorer=LCSseq.normalized_similarity)
        scores = np.maximum.reduceat(by_name, self.firsts, axis=1)
        place = max(scores.shape[1] - keep, 0)
        rows, columns = np.nonzero((scores >= np.partition(scores, place)[:, [place]]) & (scores > 0))
        found = [probes["probe"].gather(rows), self.concept_ids.gather(columns), scores[rows, columns]]
        return pl.DataFrame(dict(zip(_NEAREST, found, strict=True)), _NEAREST)


class Filter:
    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue = catalogue
        self._whole = _Shelf.of(catalogue.names)
        parts = catalogue.names.partition_by("category", as_dict=True)
        self._shelves = {category: _Shelf.of(names) for (category,), names in parts.items()}

    def nearest(self, probes: pl.DataFrame, *, keep: int) -> pl.DataFrame:
        """Each probe's row once for each of its `keep` nearest concepts, ties included, the nearest first.

        A probe has a `text` and a list of `categories`. A category that is NULL, or that this release of the
        terminology lacks, stands for all. The rows gain the concept's columns, `similarity` and `rank`.
        """
        probes = probes.with_row_index("probe")
        found = [_NEAREST.to_frame()]
        for (category,), part in probes.explode("categories").group_by("categories"):
            shelf = self._shelves.get(category, self._whole)
            slices = part.iter_slices(max(1, _MATRIX_CELLS // len(shelf.names)))
            found += [shelf.nearest(each, keep) for each in slices]
        return (
            pl.concat(found)
            .unique()
            .sort("probe", -pl.col("similarity"), "concept_id")
            .with_columns(rank=pl.col("similarity").rank("min", descending=True).over("probe"))
            .filter(pl.col("rank") <= keep, pl.int_range(pl.len()).over("probe") < keep + _MOST_TIES)
            .join(probes.drop("categories"), on="probe", maintain_order="left")
            .join(self.catalogue.concepts, on="concept_id", maintain_order="left")
        )
