"""`networks.Bert` as an ONNX graph, written straight from the weights, without torch."""

import numpy as np

from medgloss.neural.bert import bert_name, distance_buckets
from medgloss.neural.checkpoint import Checkpoint
from medgloss.neural.graph import Graph
from medgloss.neural.ragged import Array


def write_bert(
    graph: Graph, checkpoint: Checkpoint, *, classifies: bool, confidence: float | None, hinted: bool
) -> str:
    """From `ids`, sequences of one length with no padding, to a row of states or logits for each token."""
    bert = _Bert(graph, checkpoint, hinted)
    if confidence:
        return bert.with_exits(confidence, classifies=classifies)
    states = bert.embedded
    for number in range(bert.n_layers):
        states = bert.layer(number, states, states, places=None)
    return graph.exact_linear(states, *bert.take("classifier")) if classifies else states


class _Bert:
    def __init__(self, graph: Graph, checkpoint: Checkpoint, hinted: bool) -> None:
        self._graph, self._config = graph, checkpoint.config
        self._weights = weights = {bert_name(name): value for name, value in checkpoint.weights()}
        self.n_layers = checkpoint.n_layers
        self._as_rows = np.array([-1, checkpoint.width])
        self._as_sequences = graph.add("Concat", graph.add("Shape", "ids", end=2), np.array([-1]), axis=0)
        self._length = graph.add("Shape", "ids", start=1, end=2)

        positions = weights["embeddings.position_embeddings.weight"][checkpoint.first_position :]
        if (types := weights.get("embeddings.token_type_embeddings.weight")) is not None:
            positions = positions + types[0]
        hints = weights["hints.weight"] if hinted else None
        self._ids = "ids" if hints is None else graph.add("Gather", "ids", np.array(0), axis=2)
        words = graph.add("Gather", weights["embeddings.word_embeddings.weight"], self._ids)
        if hints is not None:
            rows = graph.add("Slice", "ids", np.array([1]), np.array([2**31]), np.array([2]))
            summed = graph.add("ReduceSum", graph.add("Gather", hints, rows), np.array([2]), keepdims=0)
            words = graph.add("Add", words, summed)
        embedded = self._norm("embeddings", words, self._leading(positions, 0))
        self.embedded = graph.add("Reshape", embedded, self._as_rows)
        self._distances = ""
        if (table := weights.get("encoder.relative_attention_bias.weight")) is not None:
            bias = table[distance_buckets(len(positions))].transpose(2, 0, 1)[None]
            self._distances = self._leading(self._leading(bias, 2), 3)

    def take(self, name: str) -> tuple[Array, Array]:
        return self._weights.pop(f"{name}.weight"), self._weights.pop(f"{name}.bias")

    def with_exits(self, confidence: float, *, classifies: bool) -> str:
        graph, add = self._graph, self._graph.add
        states = rows = self.embedded
        everywhere = add("Range", np.array(0), add("Size", self._ids), np.array(1))
        places = add("Unsqueeze", everywhere, np.array([1]))
        logits = ""
        for number in range(self.n_layers):
            latest = graph.exact_linear(rows, *self.take(f"exits.{number}"))
            if classifies:
                logits = add("ScatterND", logits, places, latest) if logits else latest
            likeliest = add("ReduceMax", add("Softmax", latest), np.array([1]))
            unsure = add("LessOrEqual", likeliest, np.array(confidence, np.float32))
            stays = add("Equal", add("Mod", places, self._length), np.array(0))
            going = add("Reshape", add("Or", unsure, stays), np.array([-1]))
            places, rows = (add("Compress", each, going, axis=0) for each in (places, rows))
            rows = self.layer(number, states, rows, places)
            if number + 1 < self.n_layers or not classifies:
                states = add("ScatterND", states, places, rows)
        if not classifies:
            return states
        return add("ScatterND", logits, places, graph.exact_linear(rows, *self.take("classifier")))

    def layer(self, number: int, states: str, rows: str, places: str | None) -> str:
        """The next states of the `rows`, which stand at `places` among the `states`, or are all of them."""
        graph, layer = self._graph, f"encoder.layer.{number}"
        query, key, value = (
            self.take(f"{layer}.attention.self.{part}") for part in ("query", "key", "value")
        )
        merge, merge_bias = self.take(f"{layer}.attention.output.dense")
        # Softmax cancels the keys' bias, and the values' passes through to the next linear layer.
        linear = graph.linear_on(states)
        keys, values = linear(key[0], None), linear(value[0], None)
        # What the other places ask does not matter, since their answers are dropped.
        queries = (
            graph.add("ScatterND", keys, places, graph.linear_on(rows)(*query)) if places else linear(*query)
        )
        attended = graph.add(
            "MultiHeadAttention",
            *(graph.add("Reshape", each, self._as_sequences) for each in (queries, keys, values)),
            *("", "", self._distances),
            num_heads=self._config.get("num_attention_heads") or self._config["n_heads"],
            domain="com.microsoft",
        )
        attended = graph.add("Reshape", attended, self._as_rows)
        if places:
            attended = graph.add("GatherND", attended, places)
        merged = graph.linear_on(attended)(merge, merge_bias + merge @ value[1])
        rows = self._norm(f"{layer}.attention.output", merged, rows)
        wide = graph.add("Gelu", graph.linear_on(rows)(*self.take(f"{layer}.intermediate.dense")))
        narrow = graph.linear_on(wide, after_gelu=True)(*self.take(f"{layer}.output.dense"))
        return self._norm(f"{layer}.output", narrow, rows)

    def _norm(self, name: str, one: str, other: str) -> str:
        epsilon = float(self._config.get("layer_norm_eps", 1e-12))
        total = self._graph.add("Add", one, other)
        return self._graph.add("LayerNormalization", total, *self.take(f"{name}.LayerNorm"), epsilon=epsilon)

    def _leading(self, table: str | Array, axis: int) -> str:
        return self._graph.add("Slice", table, np.array([0]), self._length, np.array([axis]))
