"""A loaded terminology: its tables and its indexes, each opened when first needed."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from medgloss.senses.concepts import Glossary
from medgloss.terminology.index import NameIndex

if TYPE_CHECKING:
    from medgloss.linking.ngrams import NgramIndex


@dataclass(frozen=True)
class Terminology:
    name: str
    tables: Path
    index_folder: Path
    ngram_folder: Path | None = None

    @cached_property
    def index(self) -> NameIndex:
        return NameIndex(self.index_folder)

    @cached_property
    def ngrams(self) -> "NgramIndex":
        from medgloss.linking.ngrams import NgramIndex

        if self.ngram_folder is None:
            raise ValueError(f"{self.name} has no n-gram index")
        return NgramIndex(self.ngram_folder)

    @cached_property
    def glossary(self) -> Glossary:
        return Glossary(self.scan("concepts"), self.scan("names"), self.scan("relations"))

    def scan(self, table: str) -> pl.LazyFrame:
        return pl.scan_parquet(self.tables / f"{table}.parquet", glob=False)

    def resolve(self, ids: pl.Series) -> pl.DataFrame:
        """The `concept_id` that each `given` id stands for here: its own, else by a code, else its successor.

        Labelled sets write `D003920` and `MESH:D003920` for the same thing, and so do terminologies.
        """
        given = ids.unique().drop_nulls().to_frame("given").lazy().with_columns(key=_bare(pl.col("given")))
        concept_id, source, code = pl.col("concept_id"), pl.col("source"), pl.col("code")
        codes = self.scan("codes")
        ways = [
            self.scan("concepts").select(concept_id, key=_bare(concept_id)),
            codes.select(
                concept_id, key=_bare(pl.concat_str(source, code, separator=":", ignore_nulls=True))
            ),
            self.scan("retired").select(concept_id="replaced_by", key=_bare(concept_id)).drop_nulls(),
        ]
        found = pl.concat(way.join(given, on="key").with_columns(way=at) for at, way in enumerate(ways))
        return (
            found.collect(engine="streaming")
            .sort("way", "concept_id")
            .unique("given", keep="first")
            .select("given", "concept_id")
        )


def _bare(ids: pl.Expr) -> pl.Expr:
    return ids.str.replace(r"(?i)^(?:MESH|MSH|UMLS|UMLS_CUI):", "")
