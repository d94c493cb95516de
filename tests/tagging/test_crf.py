from itertools import pairwise, product

import numpy as np
import pytest
import torch

from medgloss.tagging.lines import Lines
from medgloss.tagging.losses import crf_loss
from medgloss.tagging.tags import tag_names
from medgloss.tagging.viterbi import best_tags, spans_of_tags

NAMES = tag_names(["a", "b"])


def paths(emissions, transitions):
    """The score of every well-formed sequence of tags."""
    return {
        tags: emissions[range(len(tags)), tags].sum()
        + sum(transitions[move] for move in pairwise((-1, *tags)))
        for tags in product(range(len(NAMES)), repeat=len(emissions))
        if all(
            NAMES[after][0] != "I" or NAMES[before][1:] == NAMES[after][1:]
            for before, after in pairwise((0, *tags))
        )
    }


@pytest.mark.parametrize("seed", range(8))
def test_viterbi_and_the_likelihood_agree_with_brute_force(seed):
    rng = np.random.default_rng(seed)
    lengths = rng.integers(1, 5, size=5)
    emissions, transitions = 2 * rng.normal(size=(lengths.sum(), 5)), rng.normal(size=(6, 5))
    scored = [paths(each, transitions) for each in np.split(emissions, np.cumsum(lengths)[:-1])]
    tags = best_tags(emissions, lengths, transitions)
    assert tags.tolist() == [tag for scores in scored for tag in max(scores, key=scores.get)]

    wanted = sum(np.logaddexp.reduce(list(each.values())) - max(each.values()) for each in scored)
    lines = Lines(lengths, np.zeros_like(lengths))
    loss = crf_loss(torch.tensor(emissions), torch.tensor(tags), lines, torch.tensor(transitions))
    assert loss.item() == pytest.approx(wanted)


def test_spans_end_with_their_label_and_their_sentence():
    tags, sentences = np.array([1, 2, 1, 4, 0, 2, 2]), np.array([0, 0, 0, 0, 0, 0, 1])
    firsts, lasts, labels, scores = spans_of_tags(tags, np.zeros((7, 5)), sentences)
    assert np.column_stack([firsts, lasts, labels]).tolist() == [
        [0, 1, 0],
        [2, 2, 0],
        [3, 3, 1],
        [5, 5, 0],
        [6, 6, 0],
    ]
    assert scores == pytest.approx(0.2)
