"""Running BERT and its relatives on the CPU with ONNX Runtime."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from medgloss.neural.batches import batch_by_length
from medgloss.neural.bert import Confidence
from medgloss.neural.bert_graph import write_bert
from medgloss.neural.checkpoint import Checkpoint
from medgloss.neural.graph import Graph, exact_integer_type
from medgloss.neural.ragged import Array, Ragged

# Few enough that a layer's values stay in the core's own cache. A narrower model has room for more.
_BATCH_TOKENS, _USUAL_WIDTH = 384, 384


class OnnxRunner:
    """Each thread runs whole batches through one shared copy of the weights, so none waits for another."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        *,
        classifies: bool,
        confidence: Confidence | None,
        hinted: bool = False,
        int8: bool,
        threads: int,
    ) -> None:
        graph = Graph(exact_integer_type() if int8 else np.float32)
        try:
            output = write_bert(
                graph, checkpoint, classifies=classifies, confidence=confidence, hinted=hinted
            )
        except KeyError as error:
            raise checkpoint.unreadable("weights", f"{error} is missing") from error
        self._session = graph.session({"ids": np.int64}, output)
        self._batch_tokens = _BATCH_TOKENS * max(1, _USUAL_WIDTH // checkpoint.width)
        self._pool = ThreadPoolExecutor(threads, "medgloss-engine")

    def run(self, tokens: Ragged) -> Array:
        def run_batch(rows: Array) -> Array:
            ids = tokens.values[tokens.places(rows)].reshape(len(rows), -1, *tokens.values.shape[1:])
            output: Array = self._session.run(None, {"ids": ids})[0]
            # A copy, since the output holds on to a block of the session's working memory.
            return output.copy()

        batches = batch_by_length(tokens.lengths, max_tokens=self._batch_tokens)
        return tokens.in_order(batches, np.concatenate(list(self._pool.map(run_batch, batches))))
