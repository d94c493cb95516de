"""The cross-encoder, which reads a string together with a term and says whether they agree."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from medgloss.neural.batches import batch_by_length
from medgloss.neural.checkpoint import Checkpoint
from medgloss.neural.ragged import Array, Ragged

_MAX_TOKENS = 100
_BATCH_TOKENS = 2048


@dataclass(frozen=True)
class Pairs:
    ids: Ragged
    types: Ragged


class Reranker:
    def __init__(self, model: Any, tokenizer: Any) -> None:
        self.model, self._tokenizer = model, tokenizer
        if model.config.model_type == "bert":
            # The head reads [CLS] alone, so the last layer need not finish the other tokens.
            last = model.bert.encoder.layer[-1].attention.output
            last.register_forward_pre_hook(lambda _, inputs: tuple(each[:, :1] for each in inputs))

    @classmethod
    def new(cls, checkpoint: Checkpoint, *, n_layers: int, mark_shared: bool) -> Self:
        """The encoder's first layers under a new head."""
        keys = [key for key in ("num_hidden_layers", "n_layers", "n_layer") if key in checkpoint.config]
        model = checkpoint.torch_model(
            AutoModelForSequenceClassification,
            num_labels=1,
            ignore_mismatched_sizes=True,
            **{key: min(n_layers, checkpoint.config[key]) for key in keys},
        )
        model.config.marks_shared = mark_shared and _add_marks(model)
        # Few of a large vocabulary's rows would learn, and all would cost time at each step.
        model.get_input_embeddings().requires_grad_(False)
        return cls(model, _tokenizer(checkpoint))

    @classmethod
    def load(cls, folder: Path, device: str) -> Self:
        checkpoint = Checkpoint.find(folder)
        model = checkpoint.torch_model(AutoModelForSequenceClassification)
        return cls(model.to(device).eval(), _tokenizer(checkpoint))

    def save(self, folder: Path) -> None:
        self.model.save_pretrained(folder)
        self._tokenizer.save_pretrained(folder)

    def encode(self, strings: pl.Series, terms: pl.Series) -> Pairs:
        texts = strings.to_list(), terms.to_list()
        encodings = self._tokenizer(*texts, truncation=True).encodings
        marks = self.model.config.marks_shared
        ids: list[int] = []
        types: list[int] = []
        for encoding, *pair in zip(encodings, *texts, strict=True):
            ids += encoding.ids
            types += _marked_types(encoding, pair) if marks else encoding.type_ids
        lengths = np.array([len(each) for each in encodings])
        return Pairs(Ragged(np.array(ids), lengths), Ragged(np.array(types), lengths))

    def logits(self, pairs: Pairs, rows: Array) -> torch.Tensor:
        """These rows have one length, so there is no padding, on whichever side the encoder wants it."""
        inputs = {"input_ids": pairs.ids}
        if getattr(self.model.config, "type_vocab_size", 0) > 1:
            inputs["token_type_ids"] = pairs.types
        tensors = {
            name: torch.from_numpy(each.padded(rows, multiple=1, fill=0)[0]).to(self.model.device)
            for name, each in inputs.items()
        }
        logits: torch.Tensor = self.model(**tensors).logits[:, 0].float()
        return logits

    @torch.inference_mode()
    def score(self, strings: pl.Series, terms: pl.Series) -> Array:
        """The logit of each pair."""
        scores = np.empty(len(strings), np.float32)
        if len(strings):
            pairs = self.encode(strings, terms)
            for rows in batch_by_length(pairs.ids.lengths, max_tokens=_BATCH_TOKENS):
                scores[rows] = self.logits(pairs, rows).cpu().numpy()
        return scores


def _tokenizer(checkpoint: Checkpoint) -> Any:
    try:
        tokenizer = AutoTokenizer.from_pretrained(checkpoint.folder, split_special_tokens=True)
    except Exception as error:  # tokenizers raises plain Exception
        raise checkpoint.unreadable("tokenizer", error) from error
    tokenizer.model_max_length = checkpoint.tokeniser(max_tokens=_MAX_TOKENS).max_tokens
    return tokenizer


def _add_marks(model: Any) -> bool:
    """Give each side a second token type, for pieces that the other side has too, if the encoder has types.

    A shallow encoder needs far more steps than two cores allow to find those pieces by itself.
    """
    embeddings: Any = getattr(model.base_model, "embeddings", None)
    if (table := getattr(embeddings, "token_type_embeddings", None)) is None:
        return False
    sides = table.weight.detach()[[0, -1]]
    marks = torch.randn_like(sides) * model.get_input_embeddings().weight.detach().std()
    weights = torch.cat([sides, sides + marks])
    embeddings.token_type_embeddings = torch.nn.Embedding.from_pretrained(weights, freeze=False)
    model.config.type_vocab_size = len(weights)
    return True


def _marked_types(encoding: Any, pair: list[str]) -> list[int]:
    return [
        0 if side is None else side + 2 * (pair[side][start:end].strip() in pair[1 - side])
        for side, (start, end) in zip(encoding.sequence_ids, encoding.offsets, strict=True)
    ]
