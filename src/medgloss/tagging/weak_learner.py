"""Training a token classifier on a dictionary's spans, which have gaps and false hits."""

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor
from torch.nn import functional

from medgloss.neural.networks import Network, Stage, deepest
from medgloss.neural.ragged import ranges
from medgloss.tagging.lessons import Lessons
from medgloss.tagging.tags import IGNORED
from medgloss.tagging.token_learner import TokenLearner

# After these steps the model knows enough to doubt a tag.
_TRUSTING_STEPS = 80
# A tag weighs its probability to this power, as in generalised cross-entropy.
_DOUBT = 0.3
_SURE = 0.9


class WeakLearner(TokenLearner):
    """A tag counts for less the less the model believes it, and an unsure word has none.

    Where the model is sure that an unmatched word is in a span, it learns from its own answer.
    """

    steps: Tensor

    def __init__(self, network: Network, lessons: Lessons, unsure: pa.Table) -> None:
        super().__init__(network, lessons)
        self.register_buffer("steps", torch.zeros((), dtype=torch.long))
        words = lessons.words
        firsts, stops = words.covering(
            *(unsure[name].to_numpy() for name in ("doc", "start_char", "end_char"))
        )
        marked = np.zeros(len(words.starts), np.int64)
        marked[ranges(firsts, np.maximum(stops - firsts, 0))] = 1
        is_unsure = words.spread(np.repeat(marked, words.n_pieces), fill=0) > 0
        self._tags[is_unsure & (self._tags == 0)] = IGNORED

    def _targets(self, tags: Tensor, stages: list[Stage]) -> Tensor:
        """A row of weights for each token."""
        real = stages[0].places
        chances, given = deepest(stages).detach().float().softmax(1), tags[real]
        rows = functional.one_hot(given.clamp(min=0), chances.shape[1]) * (given != IGNORED)[:, None].float()
        self.steps += 1
        if self.steps > _TRUSTING_STEPS:
            rows *= chances**_DOUBT
            found = (given <= 0) & (chances[:, 1:].amax(1) > _SURE)
            rows[found] = functional.one_hot(chances[found].argmax(1), chances.shape[1]).float()
        return rows.new_zeros(len(tags), rows.shape[1]).index_copy(0, real, rows)
