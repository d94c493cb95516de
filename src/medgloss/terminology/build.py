"""Building the name index, a slice of the names at a time, so that all of UMLS fits in memory."""

import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl

from medgloss.neural.hardware import usable_cores
from medgloss.progress import progress
from medgloss.terminology.arrays import write_table
from medgloss.terminology.index import BEGINS_NAME, ENTRIES, IS_NAME, Case, Origin, slots
from medgloss.terminology.terms import hash_names
from medgloss.terminology.variants import variants
from medgloss.text.function_words import FUNCTION_WORDS
from medgloss.text.spelling import is_acronym
from medgloss.text.words import is_ordinary

_SLICE = 125_000
# Each holds a slice's working arrays.
_MOST_THREADS = 8
# Nobody writes a longer name out, and each word of a name costs a round of matching.
LONGEST_NAME = 300
_SLOTS_PER_NAME = 8

_NAME = pl.col("name")


def build_index(terminology: Path, out: Path) -> None:
    """Index the terminology whose tables are in one folder, into another."""
    concepts = (
        pl.scan_parquet(terminology / "concepts.parquet", glob=False)
        .select("concept_id", "semantic_type", "semantic_types", concept_name="name")
        .sort("concept_id")
        .collect()
    )
    write_table(concepts, out / "concepts.arrow")
    names = indexed_names(terminology, concepts["concept_id"])
    del concepts
    # Where most names are in capitals, capitals do not mark an acronym.
    shouted = names.select(_NAME.gather_every(len(names) // 10_000 + 1).alias("name")).select(
        (~_NAME.str.contains(r"\p{Ll}")).filter(_NAME.str.contains(r"[A-Za-z]{7}")).mean()
    )
    case = _case(capitals_count=(shouted.item() or 0) < 0.5)

    filter_ = np.zeros(1 << max(len(names) * _SLOTS_PER_NAME, 1 << 16).bit_length(), dtype=np.uint8)
    lock = threading.Lock()

    def index_slice(part: pl.DataFrame) -> pl.DataFrame:
        made = variants(part).with_columns(origin=pl.lit(Origin.VARIANT, dtype=pl.UInt8))
        spelt = pl.concat([part, made.select(part.columns)])
        hashes, beginnings = hash_names(spelt["name"])
        with lock:
            filter_[slots(hashes["key"].to_numpy(), len(filter_))] |= IS_NAME
            filter_[slots(beginnings, len(filter_))] |= BEGINS_NAME
            advance(len(part))
        entries = spelt.with_columns(case=case).hstack(hashes).select(ENTRIES.names())
        return entries.unique(["key", "concept", "cased", "origin"])

    with (
        progress("Indexing", total=len(names), unit="names") as advance,
        ThreadPoolExecutor(min(usable_cores(), _MOST_THREADS)) as pool,
    ):
        parts = [pl.DataFrame(schema=ENTRIES), *pool.map(index_slice, names.iter_slices(_SLICE))]
    del names
    entries = pl.concat(parts)
    order = entries["key"].arg_sort()
    for column in entries:
        np.save(out / f"{column.name}.npy", column.gather(order).to_numpy())
    np.save(out / "filter.npy", filter_)


def indexed_names(terminology: Path, concept_ids: pl.Series) -> pl.DataFrame:
    """Each `name` with its `origin`, and its `concept`, a row number in `concept_ids`."""
    origin = pl.when("preferred").then(Origin.PREFERRED).otherwise(Origin.SYNONYM).cast(pl.UInt8)
    return (
        pl.scan_parquet(terminology / "names.parquet", glob=False)
        .filter(_NAME.str.len_chars().is_between(1, LONGEST_NAME))
        .join(concept_ids.to_frame().lazy().with_row_index("concept"), on="concept_id", maintain_order="left")
        .select("concept", "name", origin=origin)
        .collect(engine="streaming")
    )


def _case(*, capitals_count: bool) -> pl.Expr:
    small = _NAME.str.to_lowercase()
    # "A", "12" and "At" are names in large terminologies, and would be found in every sentence.
    says_nothing = (
        ~_NAME.str.contains(r"\p{L}")
        | _NAME.str.contains(r"^\W*[\p{Latin}\p{Greek}]\W*$")
        | small.is_in(FUNCTION_WORDS) & _NAME.str.contains(r"\p{Ll}")
    )
    short = _NAME.str.count_matches(r"\p{L}") <= 2
    return (
        pl.when(says_nothing)
        .then(Case.NONE)
        .when(~is_acronym(_NAME) | (not capitals_count) & ~short & ~small.is_in(FUNCTION_WORDS))
        .then(Case.ANY)
        .when(short | is_ordinary(small))
        .then(Case.OWN)
        .otherwise(Case.OWN_OR_SMALL)
        .cast(pl.UInt8)
    )
