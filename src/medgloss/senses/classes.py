"""Lessons as the neural heads train on them: each example's rival senses, and their classes."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import torch
from torch import Tensor

from medgloss.neural.ragged import Array, Ragged
from medgloss.senses.cases import Cases
from medgloss.senses.choice import RULED_OUT
from medgloss.senses.lessons import UNSEEN, Lessons, sense_rows


def sense_classes(concepts: pl.DataFrame, predict: str) -> Array:
    """Number the class of each sense, given its concept. Concepts with no semantic type share a class."""
    names = concepts["semantic_type" if predict == "type" else "concept_id"].fill_null("")
    return (names.rank("dense").cast(pl.Int64) - 1).to_numpy(writable=True)


@dataclass(frozen=True)
class Questions:
    """The examples whose answer is one of two or more trained senses.

    Example `e` is case `of_examples[e]`. `rivals` holds each case's senses, and `answers` each example's.
    """

    cases: Cases
    rivals: Ragged
    of_examples: Array
    answers: Array

    @classmethod
    def of(cls, lessons: Lessons, senses: pl.DataFrame) -> "Questions | None":
        cases, rows = lessons.cases, sense_rows(senses, lessons.cases)
        contested = np.bincount(cases.pair_cases, rows != UNSEEN) > 1
        kept = (rows != UNSEEN) & contested[cases.pair_cases]
        asked = kept[lessons.gold_pairs]
        if not asked.any():
            return None
        cases = cases.keep(kept)
        renumbered = np.cumsum(contested) - 1
        rivals = Ragged(rows[kept], cases.candidates.lengths)
        return cls(cases, rivals, renumbered[lessons.views[0][asked]], rows[lessons.gold_pairs[asked]])

    def batch(self, examples: Array, device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
        """These examples' senses as a matrix, the mask of its real places, and each answer's place."""
        senses, mask = self.rivals.padded(self.of_examples[examples], multiple=1, fill=UNSEEN)
        places = (senses == self.answers[examples, None]).argmax(axis=1)
        rivals, real, answers = (torch.from_numpy(each).to(device) for each in (senses, mask, places))
        return rivals, real, answers


def sense_logits(of_classes: Tensor, scores: Tensor, classes: Tensor, mask: Tensor) -> Tensor:
    """What `rce.share_classes` gives, for a batch of padded rows and with gradients."""
    same = (classes[:, :, None] == classes[:, None, :]) & mask[:, None, :]
    totals = scores.float()[:, None, :].masked_fill(~same, RULED_OUT).logsumexp(-1)
    return (of_classes.float().gather(1, classes) + scores - totals).masked_fill(~mask, RULED_OUT)
