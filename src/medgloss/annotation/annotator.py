"""The steps of annotation in order: spans, candidates, senses, concepts, assertion."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import polars as pl

from medgloss.annotation.ambiguity import (
    choose_by_document,
    choose_by_scores,
    learnt_acronyms,
    list_candidates,
    score_candidates,
    with_trained_senses,
)
from medgloss.annotation.corrector import Corrector
from medgloss.annotation.dictionary import dictionary_mentions
from medgloss.annotation.options import AnnotationOptions
from medgloss.annotation.tagged import link_mentions
from medgloss.assertion.flags import with_assertions
from medgloss.assertion.options import FLAGS, AssertionOptions
from medgloss.frames import ABBREVIATIONS, CANDIDATES, MENTIONS
from medgloss.terminology.terminology import Terminology
from medgloss.terminology.terms import Terms, find_terms
from medgloss.text.batch import TextBatch
from medgloss.text.spans import SPAN
from medgloss.text.tokens import with_text

if TYPE_CHECKING:
    from medgloss.linking.learnt import Learnt
    from medgloss.senses.model import SenseModel

# What the patient had in the past, they did have.
_AFFIRMED = ~pl.any_horizontal(flag for flag in FLAGS if flag != "historical")


@dataclass(frozen=True)
class Annotations:
    mentions: pl.DataFrame
    abbreviations: pl.DataFrame
    candidates: pl.DataFrame


@dataclass(frozen=True)
class Annotator:
    """Links text to each terminology on its own, so that loading one more takes no mention away.

    `learnt` is by terminology and then by each model's language, and `senses` by language. One annotator can
    serve many threads.
    """

    terminologies: Sequence[Terminology]
    options: AnnotationOptions = field(default_factory=AnnotationOptions)
    learnt: Mapping[str, Mapping[str, "Learnt"]] = field(default_factory=dict)
    senses: Mapping[str, "SenseModel"] = field(default_factory=dict)
    assertion: AssertionOptions = field(default_factory=AssertionOptions)
    corrector: Corrector | None = None

    def annotate(
        self, batch: TextBatch, tagged: pl.DataFrame | None = None, sections: pl.Series | None = None
    ) -> Annotations:
        """Annotate a batch, with the spans that its taggers found, if there are taggers.

        `sections` are those that each text's source gives.
        """
        mentions, candidates = self.link(batch, find_terms(batch.tokens), tagged)
        mentions = with_assertions(mentions, batch, sections, self.assertion).with_columns(affirmed=_AFFIRMED)
        return Annotations(
            mentions.select(MENTIONS.names()),
            batch.definitions.select(ABBREVIATIONS.names()).unique(maintain_order=True),
            candidates.sort(*SPAN, -pl.col("score"), "concept_id").select(CANDIDATES.names()),
        )

    def link(
        self, batch: TextBatch, terms: Terms, tagged: pl.DataFrame | None = None
    ) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The mentions, still without their assertions, and the candidates of the ambiguous ones."""
        found = [self._link_to(batch, terms, tagged, terminology) for terminology in self.terminologies]
        mentions, candidates = (pl.concat(frames) for frames in zip(*found, strict=True))
        if len(found) > 1:
            linked = pl.col("concept_id").is_not_null()
            mentions = mentions.filter(linked | ~linked.any().over(SPAN))
            mentions = mentions.unique([*SPAN, "concept_id"], keep="first", maintain_order=True)
            candidates = candidates.unique([*SPAN, "concept_id"], keep="first", maintain_order=True)
        if self.corrector:
            mentions = self.corrector.correct(mentions, batch, terms)
            candidates = candidates.join(mentions.filter(pl.col("method") != "pinned"), on=SPAN, how="semi")
        return with_text(mentions.sort(*SPAN, "concept_id"), batch.strings), candidates

    def _link_to(
        self, batch: TextBatch, terms: Terms, tagged: pl.DataFrame | None, terminology: Terminology
    ) -> tuple[pl.DataFrame, pl.DataFrame]:
        index = terminology.index
        labelled = {each for model in self.senses.values() for each in model.spellings.table["spelling"]}
        mentions = dictionary_mentions(
            batch, terms, index, ignored=self.options.ignored_names, labelled=labelled
        )
        mentions = mentions.with_columns(label=pl.lit(None, pl.String), span_score=pl.lit(None, pl.Float32))
        for language, model in self.senses.items():
            added = learnt_acronyms(
                batch, terms, mentions, model.spellings, terminology, self.options.ignored_names
            )
            mentions = pl.concat([mentions, batch.in_language(added, language)], how="diagonal")
        for language, learnt in self.learnt.get(terminology.name, {}).items():
            mentions = link_mentions(
                batch,
                mentions,
                tagged,
                learnt,
                language,
                threshold=self.options.ngram_threshold,
                ignored=self.options.ignored_names,
            )

        for language, model in self.senses.items():
            own, others = (batch.in_language(mentions, language, invert=invert) for invert in (False, True))
            own = with_trained_senses(own, batch.strings, model, index, terminology.glossary)
            mentions = pl.concat([others, own])
        mentions = choose_by_document(mentions)
        candidates = list_candidates(mentions, index)
        for language, model in self.senses.items():
            scored = score_candidates(
                batch.texts, batch.in_language(candidates, language), model, terminology.glossary
            )
            mentions = choose_by_scores(mentions, scored)
            candidates = pl.concat(
                [batch.in_language(candidates, language, invert=True), scored.drop("chosen")]
            )

        unlinked = pl.col("concept").is_null()
        why_unlinked = (
            pl.when(pl.col("candidates").is_null()).then(pl.lit("unlinked")).otherwise(pl.lit("ambiguous"))
        )
        mentions = index.describe(mentions, "concept_id", "concept_name", "semantic_type").with_columns(
            label=pl.coalesce("label", "semantic_type"),
            score=pl.when(~unlinked).then("score"),
            method=pl.when(unlinked).then(why_unlinked).otherwise("method"),
            terminology=pl.when(pl.col("candidates").is_not_null()).then(pl.lit(terminology.name)),
        )
        return mentions, candidates
