"""BERT and its close relatives as an ONNX graph, written straight from their weights, without torch."""

import math
import re
from typing import Any

import numpy as np

from medgloss.neural.checkpoint import Checkpoint
from medgloss.neural.graph import Graph
from medgloss.neural.ragged import Array

_FAMILY = {"bert", "camembert", "distilbert", "mpnet", "roberta", "xlm-roberta"}

# From each relative's names for its weights to BERT's, in order.
_RENAMES = {
    r"^(bert|distilbert|mpnet|roberta)\.": "",
    r"\.gamma$": ".weight",
    r"\.beta$": ".bias",
    r"^transformer\.": "encoder.",
    r"attn\.q|q_lin": "self.query",
    r"attn\.k|k_lin": "self.key",
    r"attn\.v|v_lin": "self.value",
    r"attn\.o|out_lin": "output.dense",
    r"attention\.LayerNorm|sa_layer_norm": "attention.output.LayerNorm",
    r"ffn\.lin1": "intermediate.dense",
    r"ffn\.lin2": "output.dense",
    r"output_layer_norm": "output.LayerNorm",
}


def is_bert(config: dict[str, Any]) -> bool:
    return (
        config.get("model_type") in _FAMILY
        and config.get("hidden_act", config.get("activation")) == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
        and not config.get("is_decoder")
    )


def write_bert(graph: Graph, checkpoint: Checkpoint, *, classifies: bool) -> str:
    """From `ids`, sequences of one length with no padding, to a row of states or logits for each token."""
    weights = {_bert_name(name): value for name, value in checkpoint.weights()}
    config = checkpoint.config
    n_heads = config.get("num_attention_heads") or config["n_heads"]
    words = weights["embeddings.word_embeddings.weight"]
    as_rows, as_sequences = np.array([-1, words.shape[1]]), graph.add("Shape", "ids")
    length = graph.add("Shape", "ids", start=1)
    as_sequences = graph.add("Concat", as_sequences, np.array([-1]), axis=0)

    def take(name: str) -> tuple[Array, Array]:
        return weights.pop(f"{name}.weight"), weights.pop(f"{name}.bias")

    def norm(name: str, one: str, other: str) -> str:
        epsilon = float(config.get("layer_norm_eps", 1e-12))
        return graph.add("LayerNormalization", graph.add("Add", one, other), *take(name), epsilon=epsilon)

    def leading(table: str | Array, axis: int) -> str:
        return graph.add("Slice", table, np.array([0]), length, np.array([axis]))

    positions = weights["embeddings.position_embeddings.weight"][checkpoint.first_position :]
    if (types := weights.get("embeddings.token_type_embeddings.weight")) is not None:
        positions = positions + types[0]
    embedded = norm("embeddings.LayerNorm", graph.add("Gather", words, "ids"), leading(positions, 0))
    states = graph.add("Reshape", embedded, as_rows)
    distances = ""
    if (buckets := weights.get("encoder.relative_attention_bias.weight")) is not None:
        distances = leading(leading(_distance_bias(buckets, len(positions)), 2), 3)

    for number in range(config.get("num_hidden_layers") or config["n_layers"]):
        layer = f"encoder.layer.{number}"
        query, key, value = (take(f"{layer}.attention.self.{part}") for part in ("query", "key", "value"))
        merge, merge_bias = take(f"{layer}.attention.output.dense")
        # Softmax cancels the keys' bias, and the values' passes through to the next linear layer.
        linear = graph.linear_on(states)
        projections = linear(*query), linear(key[0], None), linear(value[0], None)
        attended = graph.add(
            "MultiHeadAttention",
            *(graph.add("Reshape", each, as_sequences) for each in projections),
            *("", "", distances),
            num_heads=n_heads,
            domain="com.microsoft",
        )
        merged = graph.linear_on(graph.add("Reshape", attended, as_rows))(
            merge, merge_bias + merge @ value[1]
        )
        states = norm(f"{layer}.attention.output.LayerNorm", merged, states)
        wide = graph.add("Gelu", graph.linear_on(states)(*take(f"{layer}.intermediate.dense")))
        narrow = graph.linear_on(wide, after_gelu=True)(*take(f"{layer}.output.dense"))
        states = norm(f"{layer}.output.LayerNorm", narrow, states)
    return graph.exact_linear(states, *take("classifier")) if classifies else states


def _bert_name(name: str) -> str:
    for pattern, replacement in _RENAMES.items():
        name = re.sub(pattern, replacement, name)
    return name


def _distance_bias(buckets: Array, length: int) -> Array:
    """MPNet's bias on attention: 8 buckets for the nearest tokens on each side, and 8 that widen up to 128."""
    ahead = np.arange(length) - np.arange(length)[:, None]
    far = np.log(np.maximum(abs(ahead), 8).astype(np.float32) / 8) / math.log(128 / 8) * 8
    numbers = np.where(abs(ahead) < 8, abs(ahead), np.minimum(8 + far.astype(int), 15)) + 16 * (ahead > 0)
    bias: Array = buckets[numbers].transpose(2, 0, 1)[None]
    return bias
