"""Running any Hugging Face encoder with torch, on a GPU or the CPU."""

import threading

import torch

from medgloss.errors import MedglossError
from medgloss.neural.batches import batch_by_length
from medgloss.neural.bert import Confidence
from medgloss.neural.checkpoint import Checkpoint
from medgloss.neural.networks import Network, load_network
from medgloss.neural.ragged import Array, Ragged

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}

_BATCH_TOKENS = {"cpu": 2048, "cuda": 65536}
_PAD_MULTIPLE = 8


class TorchRunner:
    """Runs a network where it stands and in the precision it has."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._batch_tokens = _BATCH_TOKENS[network.model.device.type]
        # One call already fills the device, so concurrent ones would only multiply the memory.
        self._lock = threading.Lock()

    @classmethod
    def load(
        cls,
        checkpoint: Checkpoint,
        *,
        classifies: bool,
        confidence: Confidence | None,
        hinted: bool = False,
        device: str,
        precision: str,
        threads: int,
    ) -> "TorchRunner":
        if device == "cpu":
            # torch's count holds for the whole process and may be the user's choice, so it is never raised.
            torch.set_num_threads(min(threads, torch.get_num_threads()))
        network = load_network(checkpoint, classifies=classifies, confidence=confidence, hinted=hinted)
        return cls(network.to(device, DTYPES[precision]).eval())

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
        model = self._network.model
        batches = batch_by_length(tokens.lengths, max_tokens=self._batch_tokens, multiple=_PAD_MULTIPLE)
        outputs = []
        for rows in batches:
            inputs = tokens.padded(rows, multiple=_PAD_MULTIPLE, fill=self._network.padding)
            outputs.append(self._network(*(torch.from_numpy(each).to(model.device) for each in inputs)))
        return tokens.in_order(batches, torch.cat(outputs).cpu().float().numpy())
