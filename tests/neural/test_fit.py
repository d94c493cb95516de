import itertools
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from medgloss.errors import MedglossError
from medgloss.neural.training import Schedule, fit

WANTED = torch.linspace(-1, 1, 20)


def train(dev_score=lambda model: 0.0, *, sparse=False, scale=1.0, **settings):
    torch.manual_seed(0)
    model = torch.nn.Embedding(20, 1, sparse=sparse)

    def loss(rows, device):
        return (
            scale * (model(torch.from_numpy(rows).to(device))[:, 0] - WANTED[rows].to(device)).square().mean()
        )

    schedule = Schedule(**{"epochs": 3, "learning_rate": 0.2, "weight_decay": 0.0} | settings)
    curve = fit(
        model, lambda rng: np.split(rng.permutation(20), 4), loss, lambda _: dev_score(model), schedule
    )
    return model.weight.detach()[:, 0], curve


def test_a_long_run_converges_with_few_checks():
    weights, curve = train(epochs=90)
    torch.testing.assert_close(weights, WANTED, atol=0.02, rtol=0)
    assert len(curve) <= 20
    assert curve[-1].epoch == 90


def test_the_best_epoch_is_kept():
    seen = []

    def dev_score(model):
        seen.append(model.weight.detach().cpu()[:, 0].clone())
        return [0.1, 0.9, 0.5][len(seen) - 1]

    weights, curve = train(dev_score)
    assert [point.dev_score for point in curve] == [0.1, 0.9, 0.5]
    assert torch.equal(weights, seen[1])
    assert not torch.equal(weights, seen[2])


def test_the_seed_decides_the_result():
    assert torch.equal(train(seed=1)[0], train(seed=1)[0])
    assert not torch.equal(train(seed=1)[0], train(seed=2)[0])


def test_sparse_embeddings_train_as_dense_ones_do():
    torch.testing.assert_close(train(sparse=True)[0], train()[0])


def test_named_parameters_take_their_own_rate():
    torch.testing.assert_close(train(learning_rate=5.0, rates=(("weight", 0.2),))[0], train()[0])


def test_divergence_is_reported():
    with pytest.raises(MedglossError, match="diverged"):
        train(scale=float("nan"))


def test_training_stops_when_the_score_stays_below_its_best():
    scores = iter([0.0, 0.0, 0.0, 0.5, 0.4, 0.6, 0.5, 0.5, 0.9])
    _, curve = train(lambda model: next(scores), epochs=9, patience=2)
    assert curve[-1].epoch == 8


def test_a_time_limit_lowers_the_rate_to_zero_and_ends_the_run(monkeypatch):
    ticks = itertools.count()
    monkeypatch.setattr("medgloss.neural.training.time", SimpleNamespace(perf_counter=lambda: next(ticks)))
    weights, curve = train(epochs=10_000, seconds=400)
    assert curve[-1].epoch == 100
    torch.testing.assert_close(weights, WANTED, atol=0.02, rtol=0)
