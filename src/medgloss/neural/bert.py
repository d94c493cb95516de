"""What BERT and its close relatives have in common, so that one implementation can run them all."""

import math
import re
from typing import Any

import numpy as np

from medgloss.neural.ragged import Array

# The probability above which a token takes an exit: one for all exits, or one for each.
Confidence = float | list[float]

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


def bert_name(name: str) -> str:
    for pattern, replacement in _RENAMES.items():
        name = re.sub(pattern, replacement, name)
    return name


def distance_buckets(length: int) -> Array:
    """MPNet's bucket for each pair of tokens: on each side, 8 for the nearest and 8 that widen up to 128."""
    ahead = np.arange(length) - np.arange(length)[:, None]
    far = np.log(np.maximum(abs(ahead), 8).astype(np.float32) / 8) / math.log(128 / 8) * 8
    buckets = np.where(abs(ahead) < 8, abs(ahead), np.minimum(8 + far.astype(int), 15))
    return np.where(ahead > 0, buckets + 16, buckets)
