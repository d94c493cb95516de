"""The one training loop. A model brings its batches, its loss and its development score."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import torch

from medgloss.errors import MedglossError
from medgloss.neural.hardware import choose_device, native_float
from medgloss.neural.torch_runner import DTYPES
from medgloss.progress import progress

Batch = TypeVar("Batch")

# Pad batches to this multiple. bf16 kernels are cached by shape, so free shapes make memory grow.
PAD_MULTIPLE = 4

# A small set takes hundreds of epochs, and scoring each would cost more than the training.
_MOST_CHECKS = 20


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """AdamW, with a rate that rises over the `warmup` share of the steps and then falls to zero.

    `rates` gives other learning rates to parameters whose names contain the given strings.
    """

    epochs: int
    learning_rate: float
    seed: int = 0
    warmup: float = 0.1
    weight_decay: float = 0.01
    rates: tuple[tuple[str, float], ...] = ()
    device: str = "auto"


@dataclass(frozen=True, kw_only=True)
class Epoch:
    """A point of the learning curve. `seconds` counts from the start of training."""

    epoch: int
    loss: float
    dev_score: float
    seconds: float


def fit(
    model: torch.nn.Module,
    batches: Callable[[np.random.Generator], Sequence[Batch]],
    loss: Callable[[Batch, torch.device], torch.Tensor],
    dev_score: Callable[[torch.device], float],
    schedule: Schedule,
) -> list[Epoch]:
    """Train the model, leave it on the CPU with the weights of its best epoch, and give the learning curve.

    `batches` gives one epoch's batches in training order, and may vary the examples each time. `loss` runs
    in mixed precision. `dev_score` runs in evaluation mode, and higher is better; a tie goes to the later
    epoch. Call `torch.manual_seed` before making the model, so that its first weights are seeded too.
    """
    device = torch.device(choose_device(schedule.device))
    torch.manual_seed(schedule.seed)
    rng = np.random.default_rng(schedule.seed)
    stepper = _Stepper(model.to(device), schedule, device)
    check_every = math.ceil(schedule.epochs / _MOST_CHECKS)
    curve: list[Epoch] = []
    best: dict[str, torch.Tensor] = {}
    started, ahead = time.perf_counter(), batches(rng)
    with progress("Training", total=schedule.epochs * len(ahead), unit="batches") as advance:
        for epoch in range(1, schedule.epochs + 1):
            model.train()
            current, total = ahead if epoch == 1 else batches(rng), torch.zeros((), device=device)
            for number, batch in enumerate(current):
                with stepper.mixed_precision:
                    value = loss(batch, device)
                stepper.step(value, done=(epoch - 1 + (number + 0.5) / len(current)) / schedule.epochs)
                total += value.detach()
                advance(1)
            mean = total.item() / len(current)
            if not math.isfinite(mean):
                raise MedglossError(f"Training diverged in epoch {epoch}. Give a lower --learning-rate.")
            if (schedule.epochs - epoch) % check_every:
                continue
            model.eval()
            with torch.no_grad():
                score = dev_score(device)
            if all(score >= earlier.dev_score for earlier in curve):
                best = {name: each.to("cpu", copy=True) for name, each in model.state_dict().items()}
            curve.append(
                Epoch(epoch=epoch, loss=mean, dev_score=score, seconds=time.perf_counter() - started)
            )
    model.zero_grad()
    model.cpu().load_state_dict(best)
    return curve


class _Stepper:
    def __init__(self, model: torch.nn.Module, schedule: Schedule, device: torch.device) -> None:
        groups: dict[tuple[float, float], list[torch.nn.Parameter]] = {}
        for name, parameter in model.named_parameters():
            if parameter.requires_grad:
                rate = next((rate for part, rate in schedule.rates if part in name), schedule.learning_rate)
                decay = schedule.weight_decay if parameter.ndim > 1 else 0.0
                groups.setdefault((rate, decay), []).append(parameter)
        self._parameters = [parameter for group in groups.values() for parameter in group]
        self._optimiser = torch.optim.AdamW(
            [{"params": each, "peak": rate, "weight_decay": decay} for (rate, decay), each in groups.items()],
            fused=True,
        )
        # A sparse embedding's rows then add into one lasting gradient, where a new table for every step
        # would take a seventh of the time.
        for module in model.modules():
            if isinstance(module, torch.nn.Embedding) and module.sparse and module.weight.requires_grad:
                module.weight.grad = torch.zeros_like(module.weight)
        self._warmup = schedule.warmup
        dtype = DTYPES[native_float(device.type)]
        self._scaler = torch.amp.GradScaler(device.type, enabled=dtype == torch.float16)
        self.mixed_precision = torch.autocast(device.type, dtype, enabled=dtype != torch.float32)

    def step(self, loss: torch.Tensor, *, done: float) -> None:
        """`done` is the share of the training that lies behind."""
        share = done / self._warmup if done < self._warmup else (1 - done) / (1 - self._warmup)
        for group in self._optimiser.param_groups:
            group["lr"] = share * group["peak"]
        self._scaler.scale(loss).backward()
        self._scaler.unscale_(self._optimiser)
        torch.nn.utils.clip_grad_norm_(self._parameters, 1.0, foreach=True)
        self._scaler.step(self._optimiser)
        self._scaler.update()
        self._optimiser.zero_grad(set_to_none=False)
