"""Training the generator on labelled strings and on the terminology's own names."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
import torch
from transformers import M2M100Config, M2M100ForConditionalGeneration

from medgloss.linking.generative.catalogue import Catalogue
from medgloss.linking.generative.generator import Generator, token_losses
from medgloss.linking.generative.options import GenerativeOptions
from medgloss.linking.generative.vocabulary import (
    END,
    GRANULARITIES,
    PAD,
    Vocabulary,
    common_words,
    read_lexicon,
)
from medgloss.neural.batches import batch_by_length
from medgloss.neural.ragged import Array, Ragged
from medgloss.neural.training import Epoch, Schedule, fit

# In a shared model, the granularity that gives the categories and their number gets most examples.
_SHARES = (0.5, 0.25, 0.25)
_SMOOTHING = 0.1
_PAD_MULTIPLE = 2

Batch = tuple[Array, Array, Array]


def train_generator(
    train: pl.DataFrame, dev: pl.DataFrame, catalogue: Catalogue, options: GenerativeOptions
) -> tuple[Generator, list[Epoch]]:
    """The generator, and its first model's curve. Examples have a `string` and its `concept_ids`."""
    names = catalogue.names
    words = common_words(names["name"], options.lexicon_words)
    vocabulary = Vocabulary.of(
        names["category"],
        [*names["name"], *train["string"]],
        words + (read_lexicon(options.lexicon) if options.lexicon else []),
    )
    marked = vocabulary.marker(pl.col("category")) + pl.col("term")
    labelled, held = (
        each.with_row_index("query")
        .join(
            catalogue.golds(each).group_by("query").agg(target=marked.str.join()),
            on="query",
            how="left",
            maintain_order="left",
        )
        .select("string", pl.col("target").fill_null(""))
        for each in (train, dev)
    )
    listed = names.select(string="name", target=marked)
    all_shares = [_SHARES] if options.shared_generator else np.eye(len(GRANULARITIES)).tolist()
    models, curves = [], []
    for number, shares in enumerate(all_shares):
        torch.manual_seed(options.seed + number)
        models.append(_new_model(len(vocabulary.tokens), options))
        seeded = replace(options, seed=options.seed + number)
        curves.append(_fit(models[-1], vocabulary, labelled, listed, held, np.array(shares), seeded))
    return Generator(vocabulary, models), curves[0]


def _new_model(n_tokens: int, options: GenerativeOptions) -> Any:
    """M2M-100 is the plain Transformer, with sinusoids for positions and one tied table of embeddings."""
    sizes = {
        "layers": options.generator_layers,
        "attention_heads": options.generator_heads,
        "ffn_dim": options.generator_feedforward,
        "layerdrop": 0.0,
    }
    both: dict[str, Any] = {
        f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()
    }
    config = M2M100Config(
        vocab_size=n_tokens,
        d_model=options.generator_width,
        dropout=options.generator_dropout,
        attention_dropout=0.0,
        init_std=(2 * options.generator_width) ** -0.5,
        pad_token_id=PAD,
        bos_token_id=END,
        eos_token_id=END,
        decoder_start_token_id=END,
        **both,
    )
    return M2M100ForConditionalGeneration(config)


def _fit(
    model: Any,
    vocabulary: Vocabulary,
    labelled: pl.DataFrame,
    listed: pl.DataFrame,
    held: pl.DataFrame,
    shares: Array,
    options: GenerativeOptions,
) -> list[Epoch]:
    def batched(examples: pl.DataFrame, drawn: Array, rng: np.random.Generator | None) -> list[Batch]:
        parts = [(examples.filter(drawn == each), each) for each in np.unique(drawn).tolist()]
        sources = _joined([vocabulary.sources(part["string"], each) for part, each in parts])
        targets = _joined([vocabulary.targets(part["target"], each) for part, each in parts])
        lengths = np.maximum(sources.lengths, targets.lengths)
        return [
            (
                *sources.padded(rows, multiple=_PAD_MULTIPLE, fill=PAD),
                targets.padded(rows, multiple=_PAD_MULTIPLE, fill=PAD)[0],
            )
            for rows in batch_by_length(
                lengths, max_tokens=options.generator_batch_tokens, multiple=_PAD_MULTIPLE, rng=rng
            )
        ]

    def batches(rng: np.random.Generator) -> list[Batch]:
        rows = rng.choice(len(listed), min(options.names_per_epoch, len(listed)), replace=False)
        examples = pl.concat([labelled, listed[rows]])
        return batched(examples, rng.choice(len(shares), len(examples), p=shares), rng)

    def losses(batch: Batch, device: torch.device, smoothing: float) -> torch.Tensor:
        ids, mask, targets = (torch.from_numpy(each).to(device) for each in batch)
        return token_losses(model, targets, smoothing=smoothing, input_ids=ids, attention_mask=mask.long())

    def written_exactly(device: torch.device) -> float:
        """The share of held-out strings whose whole target is written."""
        granularity = int(shares.argmax())
        found = Generator(vocabulary, [model]).generate_at(held["string"], granularity, beams=1)
        marked = vocabulary.marker(pl.col("category")) + pl.col("pseudo_term")
        written = dict(found.group_by("query").agg(marked.str.join()).iter_rows())
        return float(np.mean([written.get(row, "") == gold for row, gold in enumerate(held["target"])]))

    schedule = Schedule(
        epochs=options.generator_epochs,
        learning_rate=options.generator_learning_rate,
        seed=options.seed,
        device=options.device,
    )
    return fit(
        model,
        batches,
        lambda batch, device: losses(batch, device, _SMOOTHING).sum() / options.generator_batch_tokens,
        written_exactly,
        schedule,
    )


def _joined(parts: list[Ragged]) -> Ragged:
    return Ragged(
        *(np.concatenate(each) for each in zip(*((p.values, p.lengths) for p in parts), strict=True))
    )
