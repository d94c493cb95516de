"""The sequence-to-sequence models that write a category and a pseudo term for each concept of a string."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import polars as pl
import torch
from transformers import AutoModelForSeq2SeqLM

from medgloss.frames import schema
from medgloss.linking.generative.vocabulary import END, GRANULARITIES, PAD, Vocabulary
from medgloss.neural.batches import batch_by_length
from medgloss.neural.checkpoint import Checkpoint

# `confidence` is the probability of the whole sequence that holds the term. `known` is the share of the
# string's characters that the generator has a token for: without any it writes a term all the same.
PSEUDO_TERMS = schema(
    {
        "query": pl.UInt32,
        "granularity": pl.UInt8,
        "category": pl.String,
        "pseudo_term": pl.String,
        "confidence": pl.Float64,
        "known": pl.Float64,
    }
)

_BATCH_TOKENS = 2048
_SOURCE_MULTIPLE = 8
# A short form can stand for a long term. The limit only stops a model that repeats itself.
_SPARE_TOKENS = 64


@dataclass(frozen=True)
class Generator:
    """`models` has one model for all granularities, or one for each."""

    vocabulary: Vocabulary
    models: list[Any]

    @classmethod
    def load(cls, folder: Path, device: str) -> Self:
        found = [Checkpoint.find(each) for each in sorted(folder.iterdir()) if each.is_dir()]
        models = [each.torch_model(AutoModelForSeq2SeqLM).to(device).eval() for each in found]
        return cls(Vocabulary.load(folder), models)

    def save(self, folder: Path) -> None:
        for number, model in enumerate(self.models):
            model.save_pretrained(folder / str(number))
        self.vocabulary.save(folder)

    def generate(self, strings: pl.Series, *, beams: int) -> pl.DataFrame:
        """The `PSEUDO_TERMS` of strings in the catalogue's spelling, at every granularity."""
        return pl.concat(
            self.generate_at(strings, granularity, beams=beams) for granularity in range(len(GRANULARITIES))
        )

    @torch.inference_mode()
    def generate_at(self, strings: pl.Series, granularity: int, *, beams: int) -> pl.DataFrame:
        model = self.models[granularity % len(self.models)]
        sources, found = self.vocabulary.sources(strings, granularity), []
        known = self.vocabulary.known_shares(strings)
        for rows in batch_by_length(
            sources.lengths, max_tokens=_BATCH_TOKENS // beams, multiple=_SOURCE_MULTIPLE
        ):
            padded = sources.padded(rows, multiple=_SOURCE_MULTIPLE, fill=PAD)
            ids, mask = (torch.from_numpy(each).to(model.device) for each in padded)
            for row, written, confidence in zip(
                rows.tolist(), *_decode(model, ids, mask, beams), strict=True
            ):
                terms = dict.fromkeys(self.vocabulary.terms(written))
                found += [(row, granularity, *term, confidence, known[row]) for term in terms]
        return pl.DataFrame(found, PSEUDO_TERMS, orient="row").sort("query", maintain_order=True)


def token_losses(model: Any, targets: torch.Tensor, *, smoothing: float = 0, **source: Any) -> torch.Tensor:
    """The cross-entropy of each target token. Padding has none, and skips the costly output layer."""
    read = torch.nn.functional.pad(targets[:, :-1], (1, 0), value=END)
    states, real = model.model(**source, decoder_input_ids=read, use_cache=False)[0], targets != PAD
    losses = torch.nn.functional.cross_entropy(
        model.lm_head(states[real]).float(), targets[real], reduction="none", label_smoothing=smoothing
    )
    return losses.new_zeros(real.shape).masked_scatter(real, losses)


def _decode(model: Any, ids: torch.Tensor, mask: torch.Tensor, beams: int) -> tuple[list[Any], list[float]]:
    """Each sequence that the model writes, and its probability."""
    source: dict[str, Any] = {"input_ids": ids, "attention_mask": mask.long()}
    written = model.generate(
        **source, num_beams=beams, max_new_tokens=ids.shape[1] + _SPARE_TOKENS, use_cache=True
    )[:, 1:]
    return written.tolist(), (-token_losses(model, written, **source).sum(1)).exp().tolist()
