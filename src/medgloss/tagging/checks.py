"""What can be refused or decided before a tagger's training starts, with no torch."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from medgloss.errors import MedglossError
from medgloss.neural.checkpoint import Checkpoint
from medgloss.neural.hardware import choose_device
from medgloss.tagging.descriptions import describe_labels
from medgloss.tagging.examples import TaggedTexts
from medgloss.tagging.options import ENCODERS, FLAT_METHODS, WORD2VEC, TaggerOptions
from medgloss.tagging.tags import span_keys
from medgloss.terminology.terminology import Terminology

# Up to this share, overlaps are slips or rarities, and a flat head loses less by them than it gains.
_STRAY_OVERLAPS = 0.02


def check_training(
    train: TaggedTexts,
    dev: TaggedTexts,
    options: TaggerOptions,
    *,
    terminologies: Sequence[Terminology] = (),
    word2vec: Path | None = None,
) -> TaggerOptions:
    """The options, with the method and the encoder decided."""
    if not any(train.texts[doc][start:end].strip() for doc, start, end, _ in span_keys(train.spans)):
        raise nothing_to_learn()
    if not len(dev.sentences):
        raise MedglossError(
            "The development split has no text, so a tagger cannot be scored. Ingest labels with --split dev."
        )
    n_nested = 0 if options.flatten else _count_overlaps(train)
    is_nested = n_nested > _STRAY_OVERLAPS * len(train.spans)
    if is_nested and options.method in FLAT_METHODS:
        raise MedglossError(
            f"{n_nested:,} of the {len(train.spans):,} training spans are nested in or overlap another, and "
            f"--method {options.method} is a flat head, which cannot hold them. Choose --method span or "
            "mrc, or add --flatten to learn only the longest."
        )
    options = replace(
        options,
        method=("span" if is_nested else "softmax") if options.method == "auto" else options.method,
        encoder=options.encoder or ENCODERS[train.language],
    )
    choose_device(options.device)
    if options.uses_knowledge or options.method == "mrc":
        describe_labels(train.labels, options, terminologies)
    if options.encoder != WORD2VEC:
        _check_encoder(str(options.encoder), options.layers)
    elif word2vec is None:
        raise MedglossError(
            "--encoder word2vec needs the workspace's word vectors, and it has none. Ingest a corpus and run "
            "`medgloss train word2vec`."
        )
    return options


def nothing_to_learn() -> MedglossError:
    return MedglossError(
        "The training split has no labelled span that covers a word, so a tagger has nothing to learn. "
        "Ingest labels with spans for that split."
    )


def _check_encoder(encoder: str, layers: int | None) -> None:
    checkpoint = Checkpoint.find(encoder)
    if layers and layers > checkpoint.n_layers:
        raise MedglossError(
            f"--layers is {layers}, but {encoder} has {checkpoint.n_layers}. Give that or fewer."
        )


def _count_overlaps(texts: TaggedTexts) -> int:
    """The spans that begin before an earlier one has ended."""
    count, reached = 0, (0, 0)
    for doc, start, end, _ in sorted(span_keys(texts.spans)):
        count += (doc, start) < reached
        reached = max(reached, (doc, end))
    return count
