"""What a reader finds in a terminology's files, before filters, merging and the choice of preferred names."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import polars as pl

from medgloss import frames

PARTS = {
    # A concept's preferred name is its first of the lowest `rank`. `code` is the name's code in `source`.
    "names": pl.Schema(
        {
            "concept_id": pl.String(),
            "name": pl.String(),
            "rank": pl.UInt32(),
            "language": pl.Categorical(),
            "source": pl.Categorical(),
            "code": pl.String(),
        }
    ),
    "types": pl.Schema({"concept_id": pl.String, "semantic_type": pl.String}),
    # A concept takes the first of its definitions that the filters leave.
    "definitions": pl.Schema({"concept_id": pl.String, "definition": pl.String, "source": pl.String}),
    "relations": frames.TERMINOLOGY["relations"],
    "codes": frames.TERMINOLOGY["codes"],
    "retired": frames.TERMINOLOGY["retired"],
    "network": pl.Schema({**frames.TERMINOLOGY["semantic_types"], "group_id": pl.String()}),
}


def part(kind: str, rows: pl.DataFrame | None = None) -> pl.DataFrame:
    """Rows in the schema of one of `PARTS`, with NULL in the columns that they lack."""
    if rows is None:
        return PARTS[kind].to_frame()
    missing = [pl.lit(None).alias(column) for column in PARTS[kind] if column not in rows.columns]
    return rows.with_columns(missing).select(PARTS[kind].names()).cast(PARTS[kind])


def records(rows: Sequence[Sequence[Any]], *columns: str) -> pl.DataFrame:
    """Tuples of text as a frame."""
    return pl.DataFrame(rows, dict.fromkeys(columns, pl.String), orient="row")


def split_xrefs(xrefs: pl.DataFrame) -> pl.DataFrame:
    """Turn `xref` into `source` and `code`. A value with no prefix, or an address, is all code."""
    found = pl.col("xref").str.extract_groups(r"(?s)^([^:]+?)\s*:\s*((?:[^/]|/[^/]).*)$").struct
    return xrefs.select("concept_id", source=found[0], code=found[1].fill_null(pl.col("xref")))


@dataclass(frozen=True)
class Draft:
    """One reader's findings. Each frame has some of the columns of its entry in `PARTS`.

    `name` is set where the source identifies itself. `relations` come in blocks that are read once, as the
    UMLS has too many to hold, and reading them can add to `rejects`. With no language asked for, only
    names in `usual_language` are kept, if there are any.
    """

    names: pl.DataFrame
    types: pl.DataFrame | None = None
    definitions: pl.DataFrame | None = None
    relations: Iterable[pl.DataFrame] = ()
    codes: pl.DataFrame | None = None
    retired: pl.DataFrame | None = None
    network: pl.DataFrame | None = None
    rejects: list[pl.DataFrame] = field(default_factory=list)
    name: str | None = None
    version: str | None = None
    usual_language: str | None = None


def gather(kind: str, drafts: Sequence[Draft]) -> pl.DataFrame:
    """One part of several drafts, in their order."""
    return pl.concat(part(kind, getattr(draft, kind)) for draft in drafts)


def gather_relations(drafts: Sequence[Draft]) -> Iterable[pl.DataFrame]:
    """The drafts' relations in blocks. Those in memory make one block, so that repeats among them show."""
    held = [draft.relations for draft in drafts if isinstance(draft.relations, Sequence)]
    streamed = [draft.relations for draft in drafts if not isinstance(draft.relations, Sequence)]
    first = pl.concat([part("relations"), *(part("relations", block) for block in chain(*held))])
    return chain([first.unique(maintain_order=True)], *streamed)
