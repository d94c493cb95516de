"""`networks.Bert` as an ONNX graph, written straight from the weights, without torch."""

import numpy as np

from medgloss.neural.bert import Confidence, bert_name, distance_buckets
from medgloss.neural.checkpoint import Checkpoint
from medgloss.neural.graph import Graph
from medgloss.neural.ragged import Array

# ONNX's numbers for these types.
_INT64, _BOOL = 7, 9


def write_bert(
    graph: Graph, checkpoint: Checkpoint, *, classifies: bool, confidence: Confidence | None, hinted: bool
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
        self._length = graph.add("Shape", "ids", start=1, end=2)
        self._as_sequences = graph.add("Concat", np.array([-1]), self._length, self._as_rows[1:], axis=0)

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

    def with_exits(self, confidence: Confidence, *, classifies: bool) -> str:
        """`origins` are the rows' places in the output, and `places` those among the sequences still read."""
        graph, add = self._graph, self._graph.add
        states = rows = output = self.embedded
        places = add("Range", np.array(0), add("Size", self._ids), np.array(1))
        origins = add("Unsqueeze", places, np.array([1]))
        for number, least in enumerate(np.broadcast_to(confidence, self.n_layers)):
            latest = graph.exact_linear(rows, *self.take(f"exits.{number}"))
            if classifies:
                output = add("ScatterND", output, origins, latest) if number else latest
            likeliest = add("ReduceMax", add("Softmax", latest), np.array([1]), keepdims=0)
            unsure = add("LessOrEqual", likeliest, np.array(least, np.float32))
            states, places, going = self._narrowed(states, places, unsure)
            origins, rows = (add("Compress", each, going, axis=0) for each in (origins, rows))
            column = add("Unsqueeze", places, np.array([1]))
            rows = self.layer(number, states, rows, column)
            states = add("ScatterND", states, column, rows)
            if not classifies:
                output = add("ScatterND", output, origins, rows)
        if not classifies:
            return output
        return add("ScatterND", output, origins, graph.exact_linear(rows, *self.take("classifier")))

    def _narrowed(self, states: str, places: str, unsure: str) -> tuple[str, str, str]:
        """The states of the sequences that have an unsure row, the new places, and which rows go on."""
        add = self._graph.add
        sequences = add("Reshape", states, self._as_sequences)
        owners, steps = add("Div", places, self._length), add("Mod", places, self._length)
        none = add("Expand", np.array(0), add("Shape", sequences, end=1))
        is_open = add("ScatterElements", none, owners, add("Cast", unsure, to=_INT64), reduction="max")
        kept = add("Cast", is_open, to=_BOOL)
        going = add("Or", unsure, add("And", add("Equal", steps, np.array(0)), add("Gather", kept, owners)))
        numbers = add("Gather", add("CumSum", is_open, np.array(0), exclusive=1), owners)
        places = add("Compress", add("Add", add("Mul", numbers, self._length), steps), going, axis=0)
        return add("Reshape", add("Compress", sequences, kept, axis=0), self._as_rows), places, going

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
