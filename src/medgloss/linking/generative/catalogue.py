"""A terminology as this method reads it: concepts in categories, and names in one spelling."""

from dataclasses import dataclass
from typing import Self

import polars as pl

from medgloss.errors import MedglossError
from medgloss.linking.generative.categories import categories_of
from medgloss.terminology.terminology import Terminology
from medgloss.text.spelling import plain

_LONGEST = 128
# The filter holds the names in memory, and compares each string with all of them.
_MOST_NAMES = 2_000_000


def spelling(text: pl.Expr) -> pl.Expr:
    """The start of the text, in small letters. It has no character of private use, as the markers are."""
    spaced = plain(text).str.to_lowercase().str.replace_all(r"[\s\p{C}]+", " ")
    return spaced.str.strip_chars().str.head(_LONGEST)


@dataclass(frozen=True)
class Catalogue:
    """`concepts` has `concept_id`, `category` and the preferred name as `term`. `names` adds each `name`."""

    concepts: pl.DataFrame
    names: pl.DataFrame

    @classmethod
    def of(cls, terminology: Terminology) -> Self:
        if (n_names := terminology.scan("names").select(pl.len()).collect().item()) > _MOST_NAMES:
            raise MedglossError(
                f"The terminology {terminology.name} has {n_names:,} names, and generate-rerank takes up to "
                f"{_MOST_NAMES:,}. Ingest a part of it, or use the default method."
            )
        name = spelling(pl.col("name"))
        concepts = terminology.scan("concepts").select("concept_id", term=name).sort("concept_id").collect()
        concepts = concepts.with_columns(categories_of(concepts["concept_id"], terminology.scan("relations")))
        names = terminology.scan("names").select("concept_id", name).unique().collect()
        return cls(concepts, names.join(concepts, on="concept_id").sort("concept_id", "name"))

    def golds(self, examples: pl.DataFrame) -> pl.DataFrame:
        """A row for each gold concept of each example, in order: `query`, `string` and the concept."""
        return (
            examples.with_row_index("query")
            .select("query", "string", concept_id="concept_ids")
            .explode("concept_id")
            .join(self.concepts, on="concept_id", maintain_order="left")
        )
