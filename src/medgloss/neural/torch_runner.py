"""Running any Hugging Face encoder with torch, on a GPU or the CPU."""

import threading
from typing import Any

import numpy as np
import torch

from medgloss.errors import MedglossError
from medgloss.neural.batches import batch_by_length
from medgloss.neural.checkpoint import Checkpoint
from medgloss.neural.ragged import Array, Ragged

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}

_BATCH_TOKENS = {"cpu": 2048, "cuda": 65536}
_PAD_MULTIPLE = 8


class TorchRunner:
    """Runs a model where it stands and in the precision it has, and gives its first output for each token."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._batch_tokens = _BATCH_TOKENS[model.device.type]
        # One call already fills the device, so concurrent ones would only multiply the memory.
        self._lock = threading.Lock()

    @classmethod
    def load(
        cls, checkpoint: Checkpoint, classifies: bool, device: str, precision: str, threads: int
    ) -> "TorchRunner":
        from transformers import AutoModel, AutoModelForTokenClassification

        if device == "cpu":
            torch.set_num_threads(threads)
        model = checkpoint.torch_model(AutoModelForTokenClassification if classifies else AutoModel)
        return cls(model.to(device, DTYPES[precision]).eval())

    def run(self, tokens: Ragged) -> Array:
        with self._lock, torch.inference_mode():
            while True:
                try:
                    return self._run(tokens)
                except torch.OutOfMemoryError as error:
                    if self._batch_tokens <= tokens.lengths.max():
                        raise MedglossError(
                            "The GPU has too little free memory for this model. Free some, or choose the "
                            "device cpu."
                        ) from error
                    self._batch_tokens //= 2

    def _run(self, tokens: Ragged) -> Array:
        device, fill = self._model.device, self._model.config.pad_token_id or 0
        batches = batch_by_length(tokens.lengths, max_tokens=self._batch_tokens, multiple=_PAD_MULTIPLE)
        outputs = []
        for rows in batches:
            ids, mask = tokens.padded(rows, multiple=_PAD_MULTIPLE, fill=fill)
            inputs = (ids, mask.astype(np.int64), np.flatnonzero(mask))
            on_ids, on_mask, real = (torch.from_numpy(each).to(device, non_blocking=True) for each in inputs)
            outputs.append(self._model(input_ids=on_ids, attention_mask=on_mask)[0].flatten(0, 1)[real])
        # Results stay on the device until the end, so that it never waits for a copy.
        return tokens.in_order(batches, torch.cat(outputs).cpu().float().numpy())
