"""Training a tagger, and checking that its fast forms lose no accuracy."""

import math
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForTokenClassification, AutoTokenizer

from medgloss.errors import MedglossError
from medgloss.evaluation.scores import score, score_by_label
from medgloss.neural.batches import batch_by_length
from medgloss.neural.bert import is_bert
from medgloss.neural.checkpoint import Checkpoint
from medgloss.neural.engine import Engine
from medgloss.neural.networks import Network, make_network
from medgloss.neural.ragged import Array, Ragged
from medgloss.neural.torch_runner import TorchRunner
from medgloss.neural.training import PAD_MULTIPLE, Schedule, fit
from medgloss.tagging.examples import TaggedTexts
from medgloss.tagging.options import TaggerOptions
from medgloss.tagging.tagger import Settings, Tagger
from medgloss.tagging.tags import IGNORED, SpanKey, encode_spans, span_keys, tag_names
from medgloss.tagging.variation import swap_mentions
from medgloss.tagging.words import in_reading_order, split_words

_MAX_TOKENS = 128
_BATCH_TOKENS = 768
_SWAPPED_SHARE = 0.25
_THRESHOLD = 0.5
# On held-out text, exits at the training's confidence lose about 0.5 F1, and at the higher one none.
_TRAINING_CONFIDENCE, _CONFIDENCE = 0.995, 0.999
_HEAD_RATE = 1e-3
# A small set gets more epochs, until it has this many steps.
_LEAST_EPOCHS, _MOST_EPOCHS, _LEAST_STEPS = 4, 60, 1000
_INT8_TOLERANCE = 0.003

Batch = tuple[Array, Array, Array]


def train_tagger(train: TaggedTexts, dev: TaggedTexts, options: TaggerOptions, out: Path) -> dict[str, Any]:
    """Write a tagger's folder, and give its scores on `dev` and its learning curve."""
    labels = sorted(set(train.spans["label"].to_pylist()))
    checkpoint = Checkpoint.find(options.encoder)
    tokeniser = checkpoint.tokeniser(max_tokens=_MAX_TOKENS)
    words = split_words(train.texts, in_reading_order(train.sentences), tokeniser)
    tags, altered = encode_spans(words, train.spans, labels)
    if not (tags > 0).any():
        raise MedglossError(
            "The training split has no labelled span that covers a word, so a tagger has nothing to learn. "
            "Ingest labels with spans for that split."
        )
    tokens, gold = words.windows.tokens, span_keys(dev.spans)
    settings = Settings(
        labels=labels,
        max_tokens=tokeniser.max_tokens,
        threshold=_THRESHOLD,
        confidence=_CONFIDENCE if is_bert(checkpoint.config) else None,
        int8_is_accurate=False,
    )
    torch.manual_seed(options.seed)
    network = _new_network(checkpoint, labels)

    def batches(rng: np.random.Generator) -> list[Batch]:
        ids, wanted = swap_mentions(
            tokens, tags, share=_SWAPPED_SHARE, max_tokens=tokeniser.max_tokens, rng=rng
        )
        pad, targets = network.model.config.pad_token_id or 0, Ragged(wanted, ids.lengths)
        return [
            (
                *ids.padded(rows, multiple=PAD_MULTIPLE, fill=pad),
                targets.padded(rows, multiple=PAD_MULTIPLE, fill=IGNORED)[0],
            )
            for rows in batch_by_length(ids.lengths, max_tokens=_BATCH_TOKENS, multiple=PAD_MULTIPLE, rng=rng)
        ]

    def dev_f1(device: torch.device) -> float:
        engine = Engine(device=device.type, precision="fp32", threads=1, run=TorchRunner(network).run)
        return score(_found(Tagger(labels, settings.threshold, tokeniser, engine), dev), gold).f1

    n_batches = math.ceil(len(tags) / _BATCH_TOKENS)
    rate = options.learning_rate or 2e-4 * min(1, (384 / checkpoint.width) ** 2)
    schedule = Schedule(
        epochs=options.epochs or min(max(_LEAST_EPOCHS, math.ceil(_LEAST_STEPS / n_batches)), _MOST_EPOCHS),
        learning_rate=rate,
        rates=(("word_embedding", 3 * rate), ("exits.", _HEAD_RATE), ("classifier.", _HEAD_RATE)),
        seed=options.seed,
        device=options.device,
    )
    curve = fit(network, batches, lambda batch, device: _loss(network, batch, device), dev_f1, schedule)
    network.save(out)
    AutoTokenizer.from_pretrained(checkpoint.folder).save_pretrained(out)
    return _checked(out, settings, dev) | {
        "labels": labels,
        "altered_spans": dict(altered),
        "curve": [asdict(point) for point in curve],
    }


def _checked(folder: Path, settings: Settings, dev: TaggedTexts) -> dict[str, Any]:
    """Write the settings, allowing int8 only if it is accurate on `dev`, and give the scores that result."""
    settings.write(folder)
    gold = span_keys(dev.spans)
    found = _found(Tagger.load(folder, device="cpu", precision="fp32"), dev)
    fp32_f1, int8_f1 = score(found, gold).f1, None
    if is_bert(Checkpoint.find(folder).config):
        in_int8 = _found(Tagger.load(folder, device="cpu", precision="int8"), dev)
        int8_f1 = score(in_int8, gold).f1
        if gold and int8_f1 >= fp32_f1 - _INT8_TOLERANCE:
            replace(settings, int8_is_accurate=True).write(folder)
            found = in_int8
    by_label = score_by_label(found, gold, lambda key: key[3])
    return score(found, gold).as_dict() | {
        "by_label": {label: scores.as_dict() for label, scores in by_label.items()},
        "fp32_f1": fp32_f1,
        "int8_f1": int8_f1,
    }


def _new_network(checkpoint: Checkpoint, labels: list[str]) -> Network:
    names = tag_names(labels)
    model = checkpoint.torch_model(
        AutoModelForTokenClassification,
        id2label=dict(enumerate(names)),
        label2id={name: number for number, name in enumerate(names)},
        ignore_mismatched_sizes=True,
    )
    model.get_input_embeddings().sparse = True
    return make_network(model, checkpoint, _TRAINING_CONFIDENCE)


def _loss(network: Network, batch: Batch, device: torch.device) -> torch.Tensor:
    """The head's cross-entropy, and less of each exit's the earlier it is."""
    ids, mask, wanted = (torch.from_numpy(each).to(device) for each in batch)
    # Special tokens count as outside, so that they learn to leave early.
    wanted = wanted.flatten().clamp(min=0)
    stages = network.stages(ids, mask)
    weights = [(number + 1) / (2 * len(stages)) for number in range(len(stages) - 1)] + [1.0]
    losses = [
        weight * torch.nn.functional.cross_entropy(logits, wanted[places], reduction="sum")
        for weight, (places, logits) in zip(weights, stages, strict=True)
    ]
    return torch.stack(losses).sum() / _BATCH_TOKENS


def _found(tagger: Tagger, texts: TaggedTexts) -> set[SpanKey]:
    return span_keys(tagger.tag(texts.texts, texts.sentences))
