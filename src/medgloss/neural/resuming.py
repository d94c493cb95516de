"""The state of a training run in one safetensors file, from which a killed run goes on."""

import json
import os
import time
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from medgloss.errors import MedglossError

Tensors = dict[str, torch.Tensor]

_INTERVAL_S = 60.0
# On a slow disk, saving still takes no more than this share of the time.
_MOST_TIME_SHARE = 0.02


class ResumeFile:
    """Groups of tensors, and values that JSON can hold."""

    def __init__(self, path: Path) -> None:
        self._path, self._partial = path, path.with_suffix(".partial")
        self._due = time.monotonic() + _INTERVAL_S

    def read(self) -> tuple[dict[str, Tensors], dict[str, Any]] | None:
        if not self._path.exists():
            return None
        groups: dict[str, Tensors] = {}
        try:
            with safe_open(self._path, "pt") as file:
                for key in file.keys():  # noqa: SIM118
                    group, _, name = key.partition("/")
                    groups.setdefault(group, {})[name] = file.get_tensor(key).clone()
                return groups, json.loads(file.metadata()["values"])
        except SafetensorError as error:
            raise MedglossError(
                f"{self._path}, the state of an interrupted training, is damaged. Delete it to start again."
            ) from error

    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def write(self, groups: dict[str, Tensors], values: dict[str, Any]) -> None:
        started = time.monotonic()
        self._path.parent.mkdir(parents=True, exist_ok=True)
        tensors = {
            f"{group}/{name}": tensor.to("cpu", copy=True).contiguous()
            for group, named in groups.items()
            for name, tensor in named.items()
        }
        save_file(tensors, self._partial, {"values": json.dumps(values)})
        with self._partial.open("rb+") as file:
            os.fsync(file.fileno())
        self._partial.replace(self._path)
        now = time.monotonic()
        self._due = now + max(_INTERVAL_S, (now - started) / _MOST_TIME_SHARE)
