"""From readers' drafts to the tables of one release."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq

from medgloss import frames
from medgloss.errors import MedglossError
from medgloss.readers.terminologies.draft import Draft, gather, gather_relations
from medgloss.readers.terminologies.filters import Filters, resolve_filters
from medgloss.readers.terminologies.options import TerminologyOptions

# Sorting and hashing a slice at a time keeps their memory small.
_SLICE_ROWS = 250_000

_ID = pl.col("concept_id")
_FIRST_OF_CONCEPT = _ID.ne_missing(_ID.shift())


@dataclass(frozen=True)
class _Facts:
    """What is known of some concepts. Each frame is sorted by `concept_id`."""

    names: pl.DataFrame
    types: pl.DataFrame
    definitions: pl.DataFrame
    codes: pl.DataFrame

    def slices(self) -> Iterator["_Facts"]:
        ids = self.names["concept_id"]
        start = 0
        while start < len(ids):
            span = ids[start], ids[min(start + _SLICE_ROWS, len(ids)) - 1]
            some = _Facts(*(_between(rows, *span) for rows in vars(self).values()))
            yield some
            start += some.names.height


def write_release(drafts: Sequence[Draft], name: str, options: TerminologyOptions, folder: Path) -> None:
    """Merge and filter the drafts, and write each table of `frames.TERMINOLOGY` as `<table>.parquet`."""
    names, types = gather("names", drafts), gather("types", drafts)
    names = names.with_columns(pl.col("source").fill_null(name))
    network = _network(gather("network", drafts), types)
    filters = resolve_filters(names, network, options, name, drafts[0].usual_language)
    definitions = gather("definitions", drafts).filter(pl.col("source").is_null() | filters.keeps_source)
    facts = _Facts(*map(_by_concept, (names, types, definitions, gather("codes", drafts))))

    with ExitStack() as stack:
        writers = {
            table: stack.enter_context(_writer(folder / f"{table}.parquet", schema))
            for table, schema in frames.TERMINOLOGY.items()
        }

        def write(table: str, rows: pl.DataFrame) -> None:
            schema = frames.TERMINOLOGY[table]
            writers[table].write_table(rows.select(schema.names()).cast(schema).to_arrow())

        found = []
        for some in facts.slices():
            tables = _concept_tables(some, filters)
            for table, rows in tables.items():
                write(table, rows)
            found.append(tables["concepts"].select(_ID))
        kept = pl.concat(found, rechunk=True)
        if kept.is_empty():
            raise MedglossError(f"{name}: no concept passes all the filters together. Leave one out.")
        known = facts.names.select(_ID.filter(_FIRST_OF_CONCEPT))
        dropped = known.join(kept, on="concept_id", how="anti")
        for block in gather_relations(drafts):
            block = block.with_columns(pl.col("source").fill_null(name)).filter(filters.keeps_source)
            write("relations", _relations(block, kept, dropped))
        write("retired", _retired(gather("retired", drafts), known))
        write("semantic_types", network)


def _writer(path: Path, schema: pl.Schema) -> pq.ParquetWriter:
    few_values = ["semantic_type", "language", "source", "relation", "detail"]
    return pq.ParquetWriter(path, schema.to_frame().to_arrow().schema, use_dictionary=few_values)


def _concept_tables(facts: _Facts, filters: Filters) -> dict[str, pl.DataFrame]:
    names = facts.names.filter(filters.keeps_name)
    if filters.types:
        names = _having(names, facts.types.filter(pl.col("semantic_type").is_in(filters.types)))
    names = (
        names.with_columns(concept=_ID.rle_id())
        .sort("concept", filters.language_order, "rank", maintain_order=True)
        .with_columns(preferred=_FIRST_OF_CONCEPT)
    )
    types = facts.types.unique(maintain_order=True).group_by(_ID).agg(semantic_types="semantic_type")
    concepts = (
        names.filter("preferred")
        .select(_ID, "name")
        .join(types, on="concept_id", how="left", maintain_order="left")
        .join(facts.definitions.filter(_FIRST_OF_CONCEPT), on="concept_id", how="left", maintain_order="left")
        .with_columns(
            pl.col("semantic_types").fill_null([]), semantic_type=pl.col("semantic_types").list.first()
        )
    )
    codes = names.drop_nulls("code").select(_ID, pl.col("source").cast(pl.String), "code")
    return {
        "concepts": concepts,
        "names": names.unique(["concept", "name", "language", "source"], keep="first", maintain_order=True),
        "codes": pl.concat([codes, _having(facts.codes, concepts)]).unique(maintain_order=True),
    }


def _relations(block: pl.DataFrame, kept: pl.DataFrame, dropped: pl.DataFrame) -> pl.DataFrame:
    """A relation may point outside the release, at another terminology, but not at a filtered concept."""
    block = block.filter(pl.col("related_id") != _ID)
    if block.is_empty():
        return block
    block = _having(block, _between(kept, *block.select(low=_ID.min(), high=_ID.max()).row(0)))
    return block.join(dropped, left_on="related_id", right_on="concept_id", how="anti", maintain_order="left")


def _retired(retired: pl.DataFrame, current: pl.DataFrame) -> pl.DataFrame:
    replaced = pl.col("replaced_by").is_not_null()
    retired = retired.join(current, on="concept_id", how="anti").filter(replaced | ~replaced.any().over(_ID))
    return retired.unique().sort(pl.all())


def _network(network: pl.DataFrame, types: pl.DataFrame) -> pl.DataFrame:
    """The types that a source describes, and those that it only uses."""
    used = types.select(name=pl.col("semantic_type").unique())
    return pl.concat([network, used], how="diagonal").unique("name", keep="first").sort("type_id", "name")


def _by_concept(rows: pl.DataFrame) -> pl.DataFrame:
    return rows if rows["concept_id"].is_sorted() else rows.sort(_ID, maintain_order=True)


def _between(rows: pl.DataFrame, low: str, high: str) -> pl.DataFrame:
    ids = rows["concept_id"]
    return rows[ids.search_sorted(low, side="left") : ids.search_sorted(high, side="right")]


def _having(rows: pl.DataFrame, concepts: pl.DataFrame) -> pl.DataFrame:
    return rows.join(concepts, on="concept_id", how="semi", maintain_order="left")
