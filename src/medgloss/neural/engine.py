"""The one inference engine: token ids in, a row of states or logits for each token out."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from medgloss.errors import MedglossError
from medgloss.neural.bert import Confidence, is_bert
from medgloss.neural.checkpoint import Checkpoint
from medgloss.neural.hardware import choose_device, native_float, usable_cores
from medgloss.neural.onnx_runner import OnnxRunner
from medgloss.neural.ragged import Array, Ragged

# It takes several cores to tokenise and decode as fast as a GPU computes.
_CHUNKS_AT_ONCE = {"cpu": 2, "cuda": 6}


@dataclass(frozen=True, kw_only=True)
class Engine:
    """A model on a device. `run` takes at least one sequence, and may be called from many threads."""

    device: str
    precision: str
    threads: int
    run: Callable[[Ragged], Array]

    @classmethod
    def load(
        cls,
        checkpoint: Checkpoint,
        *,
        classifies: bool,
        confidence: Confidence | None = None,
        hinted: bool = False,
        device: str = "auto",
        precision: str = "auto",
        threads: int | None = None,
        int8_is_accurate: bool = True,
    ) -> "Engine":
        """Load the encoder, with its token classifier if it `classifies`, in the fastest fitting precision.

        With a `confidence`, tokens take the model's exits, as `networks.Bert` describes. If `hinted`,
        each token is a row of its id and its hints, as `networks.Network` describes.
        """
        device = choose_device(device)
        threads = usable_cores() if threads is None else threads
        if threads < 1:
            raise MedglossError(f"The number of threads must be 1 or more, and is {threads}.")
        has_graph = device == "cpu" and is_bert(checkpoint.config)
        offered = ["int8"] * has_graph + ["bf16"] + ["fp16"] * (device == "cuda") + ["fp32"]
        if precision == "auto" and has_graph:
            precision = "int8" if int8_is_accurate else "fp32"
        elif precision == "auto":
            precision = native_float(device)
        elif precision not in offered:
            raise MedglossError(
                f"A {checkpoint.config.get('model_type')} model cannot run in the precision {precision!r} on "
                f"the {device}. Choose one of auto, {', '.join(offered)}."
            )
        if has_graph and precision != "bf16":
            run = OnnxRunner(
                checkpoint,
                classifies=classifies,
                confidence=confidence,
                hinted=hinted,
                int8=precision == "int8",
                threads=threads,
            ).run
        else:
            from medgloss.neural.torch_runner import TorchRunner

            run = TorchRunner.load(
                checkpoint,
                classifies=classifies,
                confidence=confidence,
                hinted=hinted,
                device=device,
                precision=precision,
                threads=threads,
            ).run
        return cls(device=device, precision=precision, threads=threads, run=run)

    def overlap[Chunk, Result](
        self, work: Callable[[Chunk], Result], chunks: Sequence[Chunk]
    ) -> list[Result]:
        """Do the work on each chunk, so that one is tokenised or decoded while another has the model."""
        with ThreadPoolExecutor(min(self.threads, _CHUNKS_AT_ONCE[self.device])) as pool:
            return list(pool.map(work, chunks))
