"""The `generate-rerank` method as a linker like any other."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import polars as pl

from medgloss.linking.links import RANKED, within_types
from medgloss.terminology.index import NameIndex

if TYPE_CHECKING:
    from medgloss.linking.generative.linker import GenerativeLinker


@dataclass(frozen=True)
class Generated:
    model: "GenerativeLinker"
    index: NameIndex

    def rank(self, queries: pl.DataFrame) -> pl.DataFrame:
        ranked = self.model.rank(queries["string"])
        ranked = ranked.with_columns(
            concept=self.index.rows(ranked["concept_id"]),
            method=pl.lit("generate-rerank"),
            shared=False,
            guess=False,
        )
        return (
            within_types(ranked, queries.with_row_index("query"), self.index)
            .select(RANKED.names())
            .cast(RANKED)
        )
