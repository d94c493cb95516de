"""Training the default for flat spans: a Hugging Face token classifier."""

import math
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from medgloss.neural.batches import batch_by_length
from medgloss.neural.networks import Network, Stage
from medgloss.neural.ragged import Array, Ragged
from medgloss.neural.training import PAD_MULTIPLE
from medgloss.tagging.lessons import BATCH_TOKENS, Lessons
from medgloss.tagging.losses import exit_loss
from medgloss.tagging.tags import IGNORED, token_tags
from medgloss.tagging.variation import swap_mentions

_SWAPPED_SHARE = 0.25

Batch = tuple[Array, Array, Array]


class TokenLearner(torch.nn.Module):
    def __init__(self, network: Network, lessons: Lessons) -> None:
        super().__init__()
        self.network = network
        # Special tokens count as outside, so that they learn to leave early.
        self._lessons, self._tags = lessons, np.maximum(token_tags(lessons.words, lessons.placed), 0)
        self.n_batches = math.ceil(len(self._tags) / BATCH_TOKENS)

    def batches(self, rng: np.random.Generator) -> list[Batch]:
        tokens, max_tokens = self._lessons.tokens, self._lessons.tokeniser.max_tokens
        ids, wanted = swap_mentions(tokens, self._tags, share=_SWAPPED_SHARE, max_tokens=max_tokens, rng=rng)
        targets = Ragged(wanted, ids.lengths)
        return [
            (
                *ids.padded(rows, multiple=PAD_MULTIPLE, fill=self.network.padding),
                targets.padded(rows, multiple=PAD_MULTIPLE, fill=IGNORED)[0],
            )
            for rows in batch_by_length(ids.lengths, max_tokens=BATCH_TOKENS, multiple=PAD_MULTIPLE, rng=rng)
        ]

    def loss(self, batch: Batch, device: torch.device) -> torch.Tensor:
        ids, mask, wanted = (torch.from_numpy(each).to(device) for each in batch)
        stages = self.network.stages(ids, mask)
        wanted = self._targets(wanted.flatten(), stages)
        places, logits = stages[-1]
        own = functional.cross_entropy(logits, wanted[places], reduction="sum")
        return (own + exit_loss(stages, wanted)) / BATCH_TOKENS

    def trained_head(self) -> None:
        """The classifier is part of the network."""

    def save(self, folder: Path) -> None:
        self.network.save(folder)

    def _targets(self, tags: torch.Tensor, stages: list[Stage]) -> torch.Tensor:
        return tags
