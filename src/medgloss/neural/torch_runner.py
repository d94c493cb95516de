"""Running any Hugging Face encoder with torch, on a GPU or the CPU."""

from contextlib import nullcontext
from queue import SimpleQueue

import torch

from medgloss.errors import MedglossError
from medgloss.neural.batches import batch_by_length
from medgloss.neural.bert import Confidence
from medgloss.neural.checkpoint import Checkpoint
from medgloss.neural.networks import Network, load_network
from medgloss.neural.ragged import Array, Ragged

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}

_BATCH_TOKENS = {"cpu": 2048, "cuda": 131072}
# A GPU loses more by small batches than by padding.
_PAD_MULTIPLE = {"cpu": 8, "cuda": 32}
_N_STREAMS = 2


class TorchRunner:
    """Runs a network where it stands and in the precision it has."""

    def __init__(self, network: Network) -> None:
        self._network = network
        device = network.model.device
        self._batch_tokens, self._multiple = _BATCH_TOKENS[device.type], _PAD_MULTIPLE[device.type]
        # One call fills a CPU. On a GPU, another fills the gaps in which the first waits for Python.
        self._streams: SimpleQueue[torch.cuda.Stream | None] = SimpleQueue()
        for stream in (
            [torch.cuda.Stream(device) for _ in range(_N_STREAMS)] if device.type == "cuda" else [None]
        ):
            self._streams.put(stream)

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
        while True:
            limit = self._batch_tokens
            batches = batch_by_length(tokens.lengths, max_tokens=limit, multiple=self._multiple)
            inputs = [
                tokens.padded(rows, multiple=self._multiple, fill=self._network.padding) for rows in batches
            ]
            try:
                return tokens.in_order(batches, self._outputs(inputs).float().numpy())
            except torch.OutOfMemoryError as error:
                if limit <= tokens.lengths.max():
                    raise MedglossError(
                        "The GPU has too little free memory for this model. Free some, or choose the "
                        "device cpu."
                    ) from error
                self._batch_tokens = limit // 2

    @torch.inference_mode()
    def _outputs(self, inputs: list[tuple[Array, Array]]) -> torch.Tensor:
        device, stream = self._network.model.device, self._streams.get()
        try:
            if stream:
                # The weights may still be on their way, or in the middle of a training step.
                stream.wait_stream(torch.cuda.current_stream(device))
            with stream or nullcontext():
                outputs = [
                    self._network(*(torch.from_numpy(each).to(device) for each in pair)) for pair in inputs
                ]
                return torch.cat(outputs).cpu()
        finally:
            self._streams.put(stream)
