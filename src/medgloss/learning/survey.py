"""What a terminology and the documents' own definitions find in a corpus, with nothing trained."""

from dataclasses import dataclass

import polars as pl

from medgloss.annotation.ambiguity import learnt_acronyms
from medgloss.annotation.annotator import Annotator
from medgloss.learning.definitions import adopt_short_forms, link_uses, often_defined
from medgloss.linking.model import CascadeModel
from medgloss.senses.spellings import Spellings
from medgloss.terminology.terminology import Terminology
from medgloss.terminology.terms import find_terms
from medgloss.text.batch import TextBatch, over_batches
from medgloss.text.spans import SPAN
from medgloss.text.tokens import with_text

_COLUMNS = [*SPAN, "text", "concept_id", "semantic_type"]


@dataclass(frozen=True)
class Survey:
    """`mentions` have a `text`, a `concept_id` and a `semantic_type`, and include the `adopted` short forms.

    `uses` are those of defined short forms, from `link_uses`. `long_forms` are their definitions' spans.
    """

    texts: pl.Series
    terminology: Terminology
    sentences: pl.DataFrame
    mentions: pl.DataFrame
    uses: pl.DataFrame
    long_forms: pl.DataFrame
    adopted: Spellings

    @classmethod
    def of(cls, texts: pl.Series, terminology: Terminology, annotator: Annotator) -> "Survey":
        """The annotator has no models. It brings the user's settings and corrections."""
        start, long_form = pl.col("long_start"), pl.col("long_form")
        end = start + long_form.str.len_chars().cast(pl.Int32)

        def read(batch: TextBatch) -> pl.DataFrame:
            parts = {
                "sentence": batch.sentences.select(SPAN),
                "use": batch.uses,
                "long_form": batch.definitions.select("doc", long_form, start_char=start, end_char=end),
            }
            return pl.concat(
                (each.with_columns(part=pl.lit(name)) for name, each in parts.items()), how="diagonal"
            )

        parts = over_batches(texts, read, "Reading definitions")
        uses = link_uses(parts.filter(part="use").drop("part"), CascadeModel().cascade(terminology))
        offered = adopt_short_forms(uses)

        def find(batch: TextBatch) -> pl.DataFrame:
            terms, ignored = find_terms(batch.tokens), annotator.options.ignored_names
            own = annotator.link(batch, terms)[0].filter(terminology=terminology.name)
            added = with_text(
                learnt_acronyms(batch, terms, own, offered, terminology, ignored), batch.strings
            )
            added = terminology.index.describe(added, "concept_id", "semantic_type")
            return pl.concat(each.select(*_COLUMNS, is_added=each is added) for each in (own, added))

        mentions = over_batches(texts, find, "Finding names")
        adopted = often_defined(offered, uses, mentions.join(uses, on=SPAN, how="anti"))
        stays = adopted.senses(mentions["text"], terminology.glossary)["text"].implode()
        return cls(
            texts,
            terminology,
            parts.filter(part="sentence").select(SPAN),
            mentions.filter(~pl.col("is_added") | pl.col("text").is_in(stays)).select(_COLUMNS),
            uses,
            parts.filter(part="long_form").select(*SPAN, "long_form"),
            adopted,
        )
