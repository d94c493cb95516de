"""Training a tagger of any design."""

import hashlib
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from transformers import AutoTokenizer

from medgloss.evaluation.scores import score
from medgloss.neural.checkpoint import Checkpoint
from medgloss.neural.engine import Engine
from medgloss.neural.torch_runner import TorchRunner
from medgloss.neural.training import Schedule, fit
from medgloss.tagging.checks import check_training
from medgloss.tagging.examples import TaggedTexts
from medgloss.tagging.head_learner import HeadLearner
from medgloss.tagging.lessons import Lessons
from medgloss.tagging.options import WORD2VEC, TaggerOptions
from medgloss.tagging.preparation import new_network, prepare_lessons
from medgloss.tagging.shots import sample_shots
from medgloss.tagging.tagger import Tagger
from medgloss.tagging.tags import span_keys
from medgloss.tagging.token_learner import TokenLearner
from medgloss.tagging.tuning import tune
from medgloss.tagging.weak_learner import WeakLearner
from medgloss.tagging.word_encoder import write_word_encoder
from medgloss.terminology.terminology import Terminology

_HEAD_RATE, _PUBLISHED_RATE = 1e-3, 3e-5
# A small set gets more epochs, until it has this many steps.
_LEAST_EPOCHS, _MOST_EPOCHS, _LEAST_STEPS = 4, 60, 1000


def train_tagger(
    train: TaggedTexts,
    dev: TaggedTexts,
    options: TaggerOptions,
    out: Path,
    *,
    terminologies: Sequence[Terminology] = (),
    word2vec: Path | None = None,
    resume: Path | None = None,
    seconds: float = math.inf,
    fixed: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Write a tagger's folder, and give its scores on `dev` and its learning curve.

    The folder `resume` keeps the state of each unfinished training, so that the same call goes on from it.
    The training steps take `seconds` at most. `fixed` are fields of `Settings` for the finished tagger.
    """
    options = check_training(train, dev, options, terminologies=terminologies, word2vec=word2vec)
    if options.shots:
        train = sample_shots(train, options.shots, options.seed)
    out.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=out) as scratch:
        encoder: str | Path = str(options.encoder)
        if word2vec and options.encoder == WORD2VEC:
            encoder = write_word_encoder(Path(scratch), word2vec, train.texts)
        checkpoint = Checkpoint.find(encoder)
        lessons = prepare_lessons(train, options, checkpoint, terminologies)
        torch.manual_seed(options.seed)
        network = new_network(checkpoint, lessons, options.layers)
        AutoTokenizer.from_pretrained(checkpoint.folder).save_pretrained(out)
    settings, gold = lessons.settings, span_keys(dev.spans)
    learner: TokenLearner | HeadLearner
    if train.unsure is not None:
        learner = WeakLearner(network, lessons, train.unsure)
    elif settings.classifies_tokens:
        learner = TokenLearner(network, lessons)
    else:
        learner = HeadLearner(network, lessons, checkpoint.width)

    def dev_score(device: torch.device) -> float:
        engine = Engine(device=device.type, precision="fp32", threads=1, run=TorchRunner(network).run)
        tagger = Tagger(settings, lessons.tokeniser, engine, lessons.hints, learner.trained_head())
        scores = score(span_keys(tagger.tag(dev.texts, dev.sentences)), gold)
        # A span that a dictionary lacks may well be right.
        return scores.f1 if dev.unsure is None else scores.recall

    state = resume / f"tagger-{_digest(learner, lessons, dev, options)}.safetensors" if resume else None
    resumed = state is not None and state.exists()
    schedule = replace(_schedule(options, checkpoint.width, learner.n_batches), seconds=seconds)
    loss: Callable[[Any, torch.device], torch.Tensor] = learner.loss
    curve = fit(learner, learner.batches, loss, dev_score, schedule, resume=state)
    learner.save(out)
    if lessons.hints and lessons.hints.gazetteer:
        lessons.hints.gazetteer.write(out)
    report = tune(out, replace(settings, **fixed or {}), dev) | {
        "method": options.method,
        "encoder": options.encoder,
        "gazetteer_types": ", ".join(settings.hint_types or ()) or "none",
        "n_sentences": len(train.sentences),
        "n_spans": len(train.spans),
        "n_altered_spans": lessons.altered.total(),
        "resumed": resumed,
        "labels": settings.labels,
        "altered_spans": dict(lessons.altered),
        "curve": [asdict(point) for point in curve],
    }
    if state:
        state.unlink(missing_ok=True)
    return report


def _schedule(options: TaggerOptions, width: int, n_batches: int) -> Schedule:
    rate = _PUBLISHED_RATE if options.published else 2e-4 * min(1, (384 / width) ** 2)
    rate = options.learning_rate or (_HEAD_RATE if options.encoder == WORD2VEC else rate)
    own_rates = dict.fromkeys(("head.", "exits.", "classifier.", "hints."), _HEAD_RATE)
    return Schedule(
        epochs=options.epochs or min(max(_LEAST_EPOCHS, math.ceil(_LEAST_STEPS / n_batches)), _MOST_EPOCHS),
        learning_rate=rate,
        rates=(
            ("head.transitions", options.crf_learning_rate),
            # These square layers feed a product, which a head's rate would shake.
            *((f"knowledge.{name}", _HEAD_RATE / 10) for name in ("define", "join")),
            *own_rates.items(),
            ("word_embedding", rate if options.published else 3 * rate),
        ),
        weight_decay=0.0 if options.published else 0.01,
        patience=options.patience,
        seed=options.seed,
        device=options.device,
    )


def _digest(learner: torch.nn.Module, lessons: Lessons, dev: TaggedTexts, options: TaggerOptions) -> str:
    """A name for all that decides a training's result. It may go on on another device."""
    described = (
        replace(options, device=""),
        lessons.settings,
        lessons.meanings,
        dev.texts,
        sorted(span_keys(dev.spans)),
    )
    digest = hashlib.sha256(repr(described).encode())
    weights = (each.numpy() for name, each in learner.state_dict().items() if "word_embedding" in name)
    for values in (lessons.tokens.values, lessons.tokens.lengths, lessons.placed, *weights):
        digest.update(np.ascontiguousarray(values).data)
    return digest.hexdigest()[:16]
