"""The senses that training saw for each spelling. A terminology may not list them all."""

from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from medgloss.senses.cases import term_keys
from medgloss.senses.concepts import Glossary
from medgloss.senses.instances import Examples
from medgloss.terminology.listed import ListedNames
from medgloss.text.spelling import is_acronym, plain
from medgloss.text.tokens import with_text


@dataclass(frozen=True)
class Spellings:
    """`table` has `spelling` and `concept_id`. Letter case and number count only in an acronym."""

    table: pl.DataFrame

    @classmethod
    def learn(cls, examples: Examples) -> "Spellings":
        rows = _spelt(_forms(examples.texts, examples.instances))
        table = rows.select("spelling", concept_id=examples.gold.cast(pl.String))
        return cls(table.drop_nulls().unique().sort(pl.all()))

    @cached_property
    def acronyms(self) -> ListedNames:
        """To be found in text. One letter alone is too common."""
        spelling = pl.col("spelling")
        listed = self.table.filter(is_acronym(spelling), spelling.str.len_chars() > 1)
        return ListedNames(listed["spelling"].unique(maintain_order=True))

    def senses(self, forms: pl.Series, glossary: Glossary) -> pl.DataFrame:
        """Each distinct form, `text`, with each `concept_id` seen for it that the terminology has."""
        spelt = _spelt(forms.unique())
        # "NSAIDs" means what "NSAID" does, unless it was seen itself.
        unseen = spelt.join(self.table, on="spelling", how="anti").with_columns(plain(pl.col("spelling")))
        found = pl.concat([spelt, unseen]).join(self.table, on="spelling").select("text", "concept_id")
        return found.filter(glossary.describe(found["concept_id"])["name"].is_not_null())

    def candidates(self, texts: pl.Series, instances: pl.DataFrame, glossary: Glossary) -> pl.Series:
        """Each instance's own candidates and those seen for its spelling, sorted, each once."""
        forms = _forms(texts, instances)
        seen = self.senses(forms, glossary).group_by("text").agg(seen="concept_id")
        given = instances["candidates"].cast(pl.List(pl.String))
        rows = pl.DataFrame([forms, given]).join(seen, on="text", how="left", maintain_order="left")
        joined = pl.concat_list(pl.col("candidates", "seen").fill_null([]))
        return rows.select(joined.list.drop_nulls().list.unique().list.sort()).to_series()

    def widen(self, examples: Examples, glossary: Glossary) -> Examples:
        candidates = self.candidates(examples.texts, examples.instances, glossary)
        return replace(examples, instances=examples.instances.with_columns(candidates))


def _forms(texts: pl.Series, instances: pl.DataFrame) -> pl.Series:
    return with_text(instances.select("doc", "start_char", "end_char"), texts.to_list())["text"]


def _spelt(forms: pl.Series) -> pl.DataFrame:
    text = pl.col("text")
    return forms.to_frame("text").with_columns(
        spelling=pl.when(is_acronym(text)).then(text).otherwise(term_keys(forms))
    )
