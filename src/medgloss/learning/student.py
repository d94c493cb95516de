"""A small tagger that learns from a larger one's spans."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from medgloss.evaluation.examples import Labelled
from medgloss.evaluation.scores import score
from medgloss.learning.options import DistilOptions, too_small
from medgloss.learning.parts import held_out, n_characters, tagged_part
from medgloss.learning.small_encoder import on_small_encoder
from medgloss.tagging.examples import TaggedTexts
from medgloss.tagging.options import TaggerOptions
from medgloss.tagging.tagger import Tagger
from medgloss.tagging.tags import SpanKey, span_keys
from medgloss.tagging.training import train_tagger
from medgloss.terminology.terminology import Terminology
from medgloss.text.sentences import split_sentences

_LEAST_SPANS = 50
# A student's exits lose little at this confidence, and about 1 F1 at 0.95.
_CONFIDENCE = 0.99
# A small corpus is read more often, up to this much text in all.
_LEAST_EPOCHS, _MOST_EPOCHS, _LEAST_READ = 3, 30, 6_000_000


@dataclass(frozen=True)
class Teacher:
    """`labelled` has the training and development splits that it learnt from, where they are at hand."""

    folder: Path
    tagger: Tagger
    language: str
    labelled: tuple[Labelled, Labelled] | None


def distil(
    teacher: Teacher,
    texts: pl.Series,
    spans: pl.DataFrame,
    terminologies: Sequence[Terminology],
    options: DistilOptions,
    out: Path,
) -> dict[str, Any]:
    """Write a student of the teacher's `spans` in the texts, and give the scores and speeds of both."""
    # One part measures the agreement, and another chooses the epoch and the threshold.
    parts = held_out(split_sentences(texts), 2)
    test, dev, train = (tagged_part(texts, each, spans, teacher.language) for each in parts)
    if min(len(train.spans) // _LEAST_SPANS, len(dev.spans), len(test.spans)) == 0:
        raise too_small(f"the teacher finds only {len(spans):,} spans in it")
    if teacher.labelled:
        train = _joined(train, teacher.labelled[0].for_tagger())
    settings = teacher.tagger.settings
    given = TaggerOptions(
        method="softmax" if settings.is_flat else "span",
        flatten=settings.is_flat,
        encoder=str(teacher.folder),
        epochs=options.epochs or min(max(_LEAST_READ // n_characters(train), _LEAST_EPOCHS), _MOST_EPOCHS),
        seed=options.seed,
        device=options.device,
    )
    fixed = {"confidence": _CONFIDENCE, "own_vocabulary": settings.own_vocabulary}
    with on_small_encoder(given, out.parent, width=options.width, layers=options.layers) as small:
        trained = train_tagger(train, dev, small, out, terminologies=terminologies, fixed=fixed)
    student = Tagger.load(out, device=options.device, threads=teacher.tagger.engine.threads)
    (taught, teacher_seconds), (found, seconds) = (_timed(each, test) for each in (teacher.tagger, student))
    n_documents = len(texts) * n_characters(test) / int(texts.str.len_chars().sum())
    report = {
        "n_documents": len(texts),
        "agreement": score(found, taught).f1,
        "teacher_documents_a_second": round(n_documents / teacher_seconds),
        "student_documents_a_second": round(n_documents / seconds),
        "times_as_fast": teacher_seconds / seconds,
        **{name: trained[name] for name in ("method", "curve")},
    }
    if teacher.labelled:
        gold = teacher.labelled[1].for_tagger()
        for name, tagger in (("teacher_f1", teacher.tagger), ("f1", student)):
            report[name] = score(span_keys(tagger.tag(gold.texts, gold.sentences)), span_keys(gold.spans)).f1
    return report


def _joined(first: TaggedTexts, second: TaggedTexts) -> TaggedTexts:
    def rows(name: str) -> Any:
        own, added = (pl.DataFrame(getattr(each, name)) for each in (first, second))
        return pl.concat(
            [own, added.select(own.columns).with_columns(pl.col("doc") + len(first.texts))]
        ).to_arrow()

    return replace(first, texts=first.texts + second.texts, sentences=rows("sentences"), spans=rows("spans"))


def _timed(tagger: Tagger, part: TaggedTexts) -> tuple[set[SpanKey], float]:
    # The first call makes an engine's working memory.
    tagger.tag(part.texts, part.sentences[:1])
    started = time.perf_counter()
    return span_keys(tagger.tag(part.texts, part.sentences)), time.perf_counter() - started
