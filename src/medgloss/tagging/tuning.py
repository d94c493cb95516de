"""The settings that the development split decides once a tagger is trained: its threshold, and int8."""

from dataclasses import replace
from pathlib import Path
from typing import Any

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
_INT8_TOLERANCE = 0.003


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
    if is_bert(Checkpoint.find(folder).config):
        in_int8 = span_keys(tag(settings, "int8"))
        int8_f1 = score(in_int8, gold).f1
        if gold and int8_f1 >= fp32_f1 - _INT8_TOLERANCE:
            replace(settings, int8_is_accurate=True).write(folder)
            found = in_int8
    return span_scores(found, gold) | {
        "fp32_f1": fp32_f1,
        "int8_f1": int8_f1,
        "threshold": settings.threshold,
    }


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
