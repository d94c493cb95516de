"""The one training loop. A model brings its batches, its loss and its development score."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch

from medgloss.errors import MedglossError
from medgloss.neural.hardware import choose_device, native_float
from medgloss.neural.resuming import ResumeFile, Tensors
from medgloss.neural.torch_runner import DTYPES
from medgloss.progress import progress

# Pad batches to this multiple. bf16 kernels are cached by shape, so free shapes make memory grow.
PAD_MULTIPLE = 4

# A small set takes hundreds of epochs, and scoring each would cost more than the training.
_MOST_CHECKS = 20


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """AdamW, with a rate that rises over the `warmup` share of the steps and then falls to zero.

    `rates` gives other learning rates to parameters whose names contain the given strings. With a
    `patience`, training stops once that many checks in a row score below the best. Where the steps would
    take more than `seconds`, the rate follows the clock, and training ends with it.
    """

    epochs: int
    learning_rate: float
    seed: int = 0
    warmup: float = 0.1
    weight_decay: float = 0.01
    rates: tuple[tuple[str, float], ...] = ()
    patience: int | None = None
    seconds: float = math.inf
    device: str = "auto"


@dataclass(frozen=True, kw_only=True)
class Epoch:
    """A point of the learning curve. `seconds` counts from the start of training."""

    epoch: int
    loss: float
    dev_score: float
    seconds: float


@dataclass(kw_only=True)
class _Place:
    """How far training has come: `batch` batches into `epoch`, whose batches come from the state `rng`."""

    rng: Mapping[str, Any]
    epoch: int = 1
    batch: int = 0
    seconds: float = 0.0
    curve: list[Epoch] = field(default_factory=list)


def fit[Batch](
    model: torch.nn.Module,
    batches: Callable[[np.random.Generator], Sequence[Batch]],
    loss: Callable[[Batch, torch.device], torch.Tensor],
    dev_score: Callable[[torch.device], float],
    schedule: Schedule,
    *,
    resume: Path | None = None,
) -> list[Epoch]:
    """Train the model, leave it on the CPU with the weights of its best epoch, and give the learning curve.

    `batches` gives one epoch's batches in training order, and may vary the examples each time. `loss` runs
    in mixed precision. `dev_score` runs in evaluation mode, and higher is better; a tie goes to the later
    epoch. Call `torch.manual_seed` before making the model, so that its first weights are seeded too.

    The file `resume` gets the state about once a minute, and a run that finds it goes on from there. Name it
    after everything that decides the result, and delete it once the model is saved.
    """
    device = torch.device(choose_device(schedule.device))
    torch.manual_seed(schedule.seed)
    rng = np.random.default_rng(schedule.seed)
    stepper = _Stepper(model.to(device), schedule, device)
    place, total = _Place(rng=rng.bit_generator.state), torch.zeros((), device=device)
    best: Tensors = {}
    file = ResumeFile(resume) if resume else None
    if file and (saved := file.read()):
        tensors, values = saved
        model.load_state_dict(tensors["model"])
        stepper.restore(tensors, values.pop("scaler"))
        best, total = tensors.get("best", {}), tensors["loss"]["total"].to(device)
        values["curve"] = [Epoch(**point) for point in values["curve"]]
        place = _Place(**values)
        rng.bit_generator.state = place.rng

    def save(to: ResumeFile) -> None:
        tensors, scaler = stepper.state()
        tensors |= {"model": model.state_dict(), "best": best, "loss": {"total": total}}
        to.write(tensors, asdict(place) | {"seconds": time.perf_counter() - started, "scaler": scaler})

    check_every = math.ceil(schedule.epochs / _MOST_CHECKS)
    started, current, curve = time.perf_counter() - place.seconds, batches(rng), place.curve
    n_left = (schedule.epochs - place.epoch + 1) * len(current) - place.batch
    with progress("Resuming" if place.batch else "Training", total=n_left, unit="batches") as advance:
        while True:
            model.train()
            is_late = False
            for batch in current[place.batch :]:
                with stepper.mixed_precision:
                    value = loss(batch, device)
                done = (place.epoch - 1 + (place.batch + 0.5) / len(current)) / schedule.epochs
                spent = (time.perf_counter() - started) / schedule.seconds
                # The first steps are slow, and say nothing of the pace.
                stepper.step(value, done=min(max(done, spent) if spent > schedule.warmup else done, 1))
                total += value.detach()
                place.batch += 1
                advance(1)
                if file and file.is_due():
                    save(file)
                if is_late := spent >= 1:
                    break
            mean = total.item() / place.batch
            if not math.isfinite(mean):
                raise MedglossError(
                    f"Training diverged in epoch {place.epoch}. Give a lower --learning-rate."
                )
            if is_late or not (schedule.epochs - place.epoch) % check_every:
                model.eval()
                with torch.no_grad():
                    score = dev_score(device)
                if all(score >= earlier.dev_score for earlier in curve):
                    best = {name: each.to("cpu", copy=True) for name, each in model.state_dict().items()}
                seconds = time.perf_counter() - started
                curve.append(Epoch(epoch=place.epoch, loss=mean, dev_score=score, seconds=seconds))
            if is_late or place.epoch == schedule.epochs or _has_stalled(curve, schedule):
                break
            place = _Place(rng=rng.bit_generator.state, epoch=place.epoch + 1, curve=curve)
            current, total = batches(rng), torch.zeros_like(total)
    model.zero_grad()
    model.cpu().load_state_dict(best)
    return curve


def _has_stalled(curve: Sequence[Epoch], schedule: Schedule) -> bool:
    # A model that still guesses can score better than one that has begun to learn.
    scores = [point.dev_score for point in curve if point.epoch > schedule.warmup * schedule.epochs]
    patience = schedule.patience
    if patience is None or len(scores) <= patience:
        return False
    return max(scores[-patience:]) < max(scores[:-patience])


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
        self._warmup, self._device = schedule.warmup, device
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

    def state(self) -> tuple[dict[str, Tensors], dict[str, Any]]:
        """The optimiser's moments and the random generators, and the loss scaler's values."""
        moments = self._optimiser.state_dict()["state"]
        flat = {f"{number}.{name}": each for number, own in moments.items() for name, each in own.items()}
        generators = {"cpu": torch.get_rng_state()}
        if self._device.type == "cuda":
            generators["cuda"] = torch.cuda.get_rng_state()
        return {"optimiser": flat, "random": generators}, self._scaler.state_dict()

    def restore(self, tensors: dict[str, Tensors], scaler: dict[str, Any]) -> None:
        moments: dict[int, Tensors] = {}
        for key, each in tensors.get("optimiser", {}).items():
            number, _, name = key.partition(".")
            moments.setdefault(int(number), {})[name] = each
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": moments})
        if scaler:
            self._scaler.load_state_dict(scaler)
        torch.set_rng_state(tensors["random"]["cpu"])
        if self._device.type == "cuda" and "cuda" in tensors["random"]:
            torch.cuda.set_rng_state(tensors["random"]["cuda"])
