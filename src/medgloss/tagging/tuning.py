"""The settings that the development split decides once a tagger is trained: its threshold, int8 and exits."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from medgloss.evaluation.scores import score, score_by_label
from medgloss.neural.bert import is_bert
from medgloss.neural.checkpoint import Checkpoint
from medgloss.tagging.examples import TaggedTexts
from medgloss.tagging.settings import Settings
from medgloss.tagging.tagger import Tagger
from medgloss.tagging.tags import SpanKey, span_confusions, span_keys

_THRESHOLDS = (0.3, 0.4, 0.5, 0.6, 0.7)
# With fewer spans or a smaller gain, the best threshold is mostly chance.
_LEAST_SPANS, _LEAST_GAIN = 200, 0.005
# The F1 that int8 and eased exits may cost together.
_TOLERANCE = 0.003
# An exit that has seen more context may be less sure. In a shallower encoder, none has seen enough.
_LAST_DOUBT, _LEAST_LAYERS = 0.5, 4


def tune(folder: Path, settings: Settings, dev: TaggedTexts) -> dict[str, Any]:
    """Write the settings that suit `dev`, and give the scores that result."""
    gold = span_keys(dev.spans)

    def tag(trial: Settings, precision: str) -> pa.Table:
        trial.write(folder)
        return Tagger.load(folder, device="cpu", precision=precision).tag(dev.texts, dev.sentences)

    has_threshold = settings.method != "crf" and not settings.published
    if has_threshold and len(gold) >= _LEAST_SPANS and dev.unsure is None:
        generous = tag(replace(settings, threshold=min(_THRESHOLDS)), "fp32")
        settings = replace(settings, threshold=best_threshold(generous, gold, settings.threshold))
    found = span_keys(tag(settings, "fp32"))
    fp32_f1, int8_f1 = score(found, gold).f1, None
    for trial in _faster(settings, Checkpoint.find(folder), len(gold)):
        sped_up = span_keys(tag(trial, "int8"))
        int8_f1 = score(sped_up, gold).f1
        if gold and int8_f1 >= fp32_f1 - _TOLERANCE:
            settings, found = trial, sped_up
            break
    settings.write(folder)
    return span_scores(found, gold) | {
        "fp32_f1": fp32_f1,
        "int8_f1": int8_f1,
        "threshold": settings.threshold,
    }


def _faster(settings: Settings, checkpoint: Checkpoint, n_spans: int) -> Iterator[Settings]:
    """Settings in int8, the fastest first."""
    if not is_bert(checkpoint.config):
        return
    in_int8, first = replace(settings, int8_is_accurate=True), settings.confidence
    if isinstance(first, float) and checkpoint.n_layers >= _LEAST_LAYERS and n_spans >= _LEAST_SPANS:
        doubts = np.geomspace(1 - first, _LAST_DOUBT, checkpoint.n_layers)
        yield replace(in_int8, confidence=(1 - doubts).round(4).tolist())
    yield in_int8


def best_threshold(spans: pa.Table, gold: set[SpanKey], usual: float) -> float:
    def merit(threshold: float) -> float:
        found = span_keys(spans.filter(spans["score"].to_numpy() > threshold))
        return score(found, gold).f1 - _LEAST_GAIN * (threshold != usual)

    return max(_THRESHOLDS, key=merit)


def span_scores(found: set[SpanKey], gold: set[SpanKey]) -> dict[str, Any]:
    by_label = score_by_label(found, gold, lambda key: key[3])
    return score(found, gold).as_dict() | {
        "by_label": {label: scores.as_dict() for label, scores in by_label.items()},
        "confusions": span_confusions(found, gold),
    }
