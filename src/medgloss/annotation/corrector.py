"""Applying a user's corrections to mentions, whichever step found them."""

from collections.abc import Sequence

import polars as pl

from medgloss.annotation.corrections import Correction, pinned_concepts
from medgloss.errors import MedglossError
from medgloss.terminology.listed import ListedNames
from medgloss.terminology.matching import find_names
from medgloss.terminology.terminology import Terminology
from medgloss.terminology.terms import Terms, hash_names
from medgloss.text.batch import TextBatch
from medgloss.text.spans import SPAN, without_overlaps

_CONCEPT = pl.col("concept_id")


class Corrector:
    """Finds corrected names as the dictionary would: in any inflection and, but for acronyms, any case."""

    def __init__(self, corrections: Sequence[Correction], terminologies: Sequence[Terminology]) -> None:
        rows = pl.DataFrame(corrections, {"name": pl.String, "given": pl.String}, orient="row")
        rows = rows.join(
            pinned_concepts(rows["given"], terminologies), "given", "left", maintain_order="left"
        )
        for given in rows.filter(_CONCEPT.is_null())["given"].drop_nulls():
            raise MedglossError(f"A correction pins a name to {given[:60]!r}, which no terminology has.")
        self._names = ListedNames(rows["name"])
        self._concepts = rows.drop("name", "given")

    def lookup(self, strings: pl.Series) -> pl.DataFrame:
        """A row for each corrected string's row number, `query`, and each concept that it is pinned to.

        The concept is `concept_id`, `concept_name`, `semantic_type` and `terminology`, all NULL for a block.
        """
        return self._decided(self._names.candidates(hash_names(strings)[0].with_columns(meant=False)))

    def correct(self, mentions: pl.DataFrame, batch: TextBatch, terms: Terms) -> pl.DataFrame:
        """The mentions without the blocked names, and with the pinned ones, whose `method` is `pinned`."""
        if self._concepts.is_empty():
            return mentions
        found = self._spans(batch, terms)
        spans = found.select(SPAN).unique(maintain_order=True)
        existing = mentions.select(SPAN).unique()
        # A longer mention keeps its place, as in the dictionary. One with the very span is always corrected.
        ranked = pl.concat([spans.with_columns(listed=True), existing.with_columns(listed=False)]).sort(
            pl.col("start_char") - pl.col("end_char"), ~pl.col("listed"), *SPAN
        )
        placed = without_overlaps(ranked).filter("listed").select(SPAN)
        added = placed.join(existing, on=SPAN, how="anti")
        applied = found.join(pl.concat([placed, existing]), on=SPAN, how="semi")
        kept = mentions.join(applied, on=SPAN, how="anti").join(
            _touched(existing, added), on=SPAN, how="anti"
        )

        tagged = (
            mentions.drop_nulls("span_score").select(*SPAN, "label", "span_score").unique(SPAN, keep="first")
        )
        pinned = (
            applied.drop_nulls("concept_id")
            .join(tagged, on=SPAN, how="left")
            .with_columns(
                label=pl.coalesce("label", "semantic_type"),
                score=pl.lit(1, pl.Float32),
                method=pl.lit("pinned"),
            )
        )
        return pl.concat([kept, pinned], how="diagonal")

    def _spans(self, batch: TextBatch, terms: Terms) -> pl.DataFrame:
        """Where corrected names stand. A short form that its text defines is pinned as its long form is."""
        spans, candidates = find_names(batch, terms, self._names, ignored=(), labelled=())
        named = spans.join(self._decided(candidates), on="query").drop("query")
        blocked, pinned = named.filter(_CONCEPT.is_null()), named.filter(_CONCEPT.is_not_null())
        long_forms = batch.uses.select("long_form").unique().with_row_index("query")
        defined = batch.uses.join(long_forms.join(self.lookup(long_forms["long_form"]), "query"), "long_form")
        defined = defined.join(blocked, on=SPAN, how="anti").select(named.columns)
        return pl.concat([blocked, pinned.join(batch.uses, on=SPAN, how="anti"), defined])

    def _decided(self, candidates: pl.DataFrame) -> pl.DataFrame:
        """Each query's corrections. One for its very case beats one for any."""
        best = candidates.filter(pl.col("acronym") == pl.col("acronym").any().over("query"))
        decided = best.select("query").hstack(self._concepts[best["concept"]])
        return decided.unique(["query", "concept_id"], keep="first", maintain_order=True)


def _touched(spans: pl.DataFrame, others: pl.DataFrame) -> pl.DataFrame:
    """The spans that share a character with one of the others, which do not overlap among themselves."""
    others = others.select("doc", opens="start_char", closes="end_char").sort("opens")
    last = spans.sort("end_char").join_asof(
        others,
        left_on="end_char",
        right_on="opens",
        by="doc",
        allow_exact_matches=False,
        check_sortedness=False,
    )
    return last.filter(pl.col("closes") > pl.col("start_char")).select(SPAN)
