"""The 70/10/20 split: stratified, seeded, and with no text on both sides."""

import numpy as np
import polars as pl
from xxhash import xxh3_64_intdigest

from medgloss.readers.labels.options import SPLITS

# Groups are lined up class by class and dealt these in turn. No two held-out cards are neighbours, so a
# class of two groups or more is always trained on.
_DEAL = ("train", "train", "test", "train", "train", "dev", "train", "test", "train", "train")


def assign_splits(texts: pl.DataFrame, labels: pl.DataFrame, *, seed: int) -> pl.DataFrame:
    """The texts, in their order, with `split` filled in where it is NULL.

    Texts that share a `source_id` or a wording form a group, which stays together. A group that already has
    a split keeps it; if it has several, its new texts take the most held-out one. The other groups are
    stratified by their rarest label and, within it, by their rarest concept.
    """
    if not texts["split"].null_count():
        return texts
    wording = pl.col("text").str.to_lowercase().str.replace_all(r"\s+", " ").str.strip_chars()
    rows = texts.select("doc_id", "source_id", "split", lot=_lots(texts.select(wording).to_series(), seed))
    rows = rows.with_columns(group=_groups(rows))
    groups = rows.group_by("group").agg(pl.col("lot").min(), pl.col("split").cast(pl.Enum(SPLITS)).max())

    free = groups.filter(pl.col("split").is_null())
    classes = _rarest_classes(labels, rows.join(free, on="group", how="semi"), seed)
    free = free.join(classes, on="group", how="left").sort("label", "concept", "lot")
    # The deal goes on from where it stopped, or texts added one by one would all be trained on.
    turns = np.arange(groups.height - free.height, groups.height) % len(_DEAL)
    dealt = free.select("group", split=pl.Series(_DEAL).gather(turns))
    given = groups.drop_nulls("split").select("group", pl.col("split").cast(pl.String))

    of_group = rows.select("group").join(pl.concat([given, dealt]), on="group", maintain_order="left")
    return texts.with_columns(pl.col("split").fill_null(of_group["split"]))


def _lots(values: pl.Series, seed: int) -> pl.Series:
    """A random number for each value that depends on nothing but the value and the seed."""
    return pl.Series([xxh3_64_intdigest(f"{seed} {value}".encode()) for value in values], dtype=pl.UInt64)


def _groups(rows: pl.DataFrame) -> pl.Series:
    """Number the connected groups, tying each row to the first with its wording and with its source."""
    # Every flow imports this module, and few need SciPy.
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    row = pl.col("row")
    ties = rows.with_row_index("row").select(
        wording=row.first().over("lot"),
        source=pl.when(pl.col("source_id").is_null()).then(row).otherwise(row.first().over("source_id")),
    )
    starts = np.tile(np.arange(rows.height), 2)
    ends = np.concatenate([ties["wording"].to_numpy(), ties["source"].to_numpy()])
    graph = coo_array((np.ones(len(starts), np.bool_), (starts, ends)), shape=(rows.height, rows.height))
    return pl.Series(connected_components(graph, directed=False)[1])


def _rarest_classes(labels: pl.DataFrame, rows: pl.DataFrame, seed: int) -> pl.DataFrame:
    """For each labelled group, the lots of its rarest label and of that label's rarest concept in it."""
    concept = pl.coalesce(pl.col("concept_ids", "concept_names").list.sort().list.join("|"))
    held = labels.join(rows, on="doc_id").select("group", "label", concept=concept).unique()
    return (
        held.with_columns(_lots(held[column], seed).alias(column) for column in ("label", "concept"))
        .with_columns(
            n_label=pl.col("group").n_unique().over("label"), n_concept=pl.len().over("label", "concept")
        )
        .sort("n_label", "label", "n_concept", "concept")
        .unique("group", keep="first")
        .select("group", "label", "concept")
    )
