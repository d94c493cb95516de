"""A tagger from a survey: it learns from the dictionary what names look like, and finds more of them."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

import polars as pl

from medgloss.learning.options import LearnOptions
from medgloss.learning.parts import held_out, n_characters, tagged_part
from medgloss.learning.silver import LEAST_MENTIONS, most_varied, silver_spans, unsure_stretches
from medgloss.learning.small_encoder import on_small_encoder
from medgloss.learning.survey import Survey
from medgloss.tagging.examples import TaggedTexts
from medgloss.tagging.options import ENCODERS, TaggerOptions
from medgloss.tagging.tagger import Tagger
from medgloss.tagging.training import train_tagger
from medgloss.text.spans import SPAN, apart_from

# The text that the tagger reads, for each minute of the budget.
_CHARACTERS_A_MINUTE = 200_000
# A small corpus is read several times over, up to this much text in all.
_LEAST_READ, _MOST_EPOCHS = 4_000_000, 10
# A span that no dictionary backs needs a higher score than usual.
_THRESHOLD = 0.8


def learn_tagger(
    survey: Survey, language: str, options: LearnOptions, out: Path, *, seconds: float
) -> tuple[dict[str, Any], pl.DataFrame] | None:
    """Write a tagger, and give its report and each `label`'s `concept_ids`, unless mentions are too few."""
    spans = silver_spans(survey)
    if len(spans) < LEAST_MENTIONS:
        return None
    held, rest = held_out(survey.sentences, 1)
    characters, unsure = int(options.minutes * _CHARACTERS_A_MINUTE), unsure_stretches(survey, spans)
    train, dev = (
        tagged_part(survey.texts, sentences, spans, language, unsure)
        for sentences in (most_varied(rest, spans, characters), held)
    )
    if not len(train.spans):
        return None
    given = TaggerOptions(
        method="softmax",
        flatten=True,
        encoder=options.encoder or ENCODERS[language],
        epochs=min(max(min(characters, _LEAST_READ) // n_characters(train), 1), _MOST_EPOCHS),
        seed=options.seed,
        device=options.device,
    )
    with nullcontext(given) if options.encoder else on_small_encoder(given, out.parent) as chosen:
        # The terminology's names are no hints, since the tagger would learn only to copy them.
        trained = train_tagger(train, dev, chosen, out, seconds=seconds, fixed={"threshold": _THRESHOLD})
    report = {
        "labels": ", ".join(train.labels),
        **{name: trained[name] for name in ("n_sentences", "n_spans", "curve")},
        **_on_unseen(Tagger.load(out, device=options.device), dev),
    }
    links = spans.select("label", "concept_id").unique().sort(pl.all())
    return report, links.select(
        "label", concept_ids=pl.concat_list("concept_id"), wording=pl.lit(None, pl.String)
    )


def _on_unseen(tagger: Tagger, dev: TaggedTexts) -> dict[str, Any]:
    """What the tagger finds in sentences that it has not learnt from."""
    found, matched = pl.DataFrame(tagger.tag(dev.texts, dev.sentences)), pl.DataFrame(dev.spans)
    return {
        "n_held_out_matches": len(matched),
        "n_of_those_found": len(matched.join(found, on=SPAN, how="semi")),
        "n_spans_found_beside_them": len(apart_from(found, matched)),
    }
