"""What each head minimises, summed over the words of a batch."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from medgloss.neural.networks import Stage
from medgloss.neural.ragged import Array
from medgloss.tagging.head import padded_places
from medgloss.tagging.lines import Lines
from medgloss.tagging.pointers import N_MARKS, N_OUTPUTS, candidates, mark_spans, pair_logits
from medgloss.tagging.viterbi import allowed_moves

# Minus infinity would make gradients undefined.
_FORBIDDEN = -1e4


def exit_loss(stages: Sequence[Stage], wanted: Tensor) -> Tensor | float:
    """Less of each exit's cross-entropy the earlier it is. The last stage is no exit."""
    return sum(
        (number + 1) / (2 * len(stages)) * functional.cross_entropy(logits, wanted[places], reduction="sum")
        for number, (places, logits) in enumerate(stages[:-1])
    )


def crf_loss(emissions: Tensor, tags: Tensor, lines: Lines, transitions: Tensor) -> Tensor:
    """The tags' negative log-likelihood among all the allowed sequences of their lines."""
    device = emissions.device
    moves = transitions.masked_fill(
        ~torch.from_numpy(allowed_moves(emissions.shape[1])).to(device), _FORBIDDEN
    )
    before = tags.roll(1)
    before[lines.firsts] = -1
    gold = emissions.gather(1, tags[:, None]).sum() + moves[before, tags].sum()
    places, mask = (each.to(device) for each in padded_places(lines))
    first, *later = emissions[places].unbind(1)
    totals, between = moves[-1] + first, moves[:-1]
    for step, is_real in zip(later, mask.unbind(1)[1:], strict=True):
        totals = torch.where(is_real[:, None], (totals[:, :, None] + between).logsumexp(1) + step, totals)
    return totals.logsumexp(1).sum() - gold


def pointer_loss(outputs: Tensor, placed: Array, lines: Lines) -> Tensor:
    """The marks' cross-entropy, and that of the pairs which the gold or the predicted marks allow."""
    outputs = outputs.view(len(outputs), -1, N_OUTPUTS)
    logits, marks = outputs[:, :, :N_MARKS], mark_spans(placed, *outputs.shape[:2])
    pairs = candidates(marks | (logits > 0).cpu().numpy(), lines.numbers)
    shape = (len(outputs), *outputs.shape[:2])
    is_gold = np.isin(np.ravel_multi_index(pairs, shape), np.ravel_multi_index(tuple(placed.T), shape))
    given = torch.cat([logits.flatten(), pair_logits(outputs, *pairs)])
    wanted = torch.from_numpy(np.concatenate([marks.flatten(), is_gold])).to(given)
    return functional.binary_cross_entropy_with_logits(given, wanted, reduction="sum")
