"""A labelled set's two tables, and leaving purged texts out of them."""

import polars as pl

from medgloss import frames
from medgloss.storage import tables
from medgloss.storage.copies import plain_words
from medgloss.storage.manifest import Dataset
from medgloss.storage.purged import Purged
from medgloss.storage.workspace import Workspace

# `sources` are the paths that a text was read from. `seed` dealt its split, and is NULL for a given one.
TEXTS = pl.Schema(frames.LABELLED_TEXTS | {"sources": pl.List(pl.String), "seed": pl.Int64})


def unpurged(texts: pl.DataFrame, labels: pl.DataFrame, purged: Purged) -> tuple[pl.DataFrame, pl.DataFrame]:
    if not purged.bars:
        return texts, labels
    texts = texts.filter(~purged.covers("text", plain_words(texts["text"])))
    return texts, labels.join(texts, on="doc_id", how="semi", maintain_order="left")


def write_dataset(workspace: Workspace, texts: pl.DataFrame, labels: pl.DataFrame) -> Dataset:
    folder = workspace.new_folder("dataset")
    tables.write(texts, folder, "texts")
    tables.write(labels, folder, "labels")
    return Dataset(
        folder=folder.name, n_texts=dict(texts["split"].value_counts().rows()), n_labels=len(labels)
    )


def read_dataset(workspace: Workspace, dataset: Dataset | None) -> tuple[pl.DataFrame, pl.DataFrame]:
    if dataset is None:
        return pl.DataFrame(schema=TEXTS), pl.DataFrame(schema=frames.LABELS)
    texts, labels = (tables.scan(workspace.table(dataset.folder, name)) for name in ("texts", "labels"))
    return texts.collect(), labels.collect()


def without_purged(workspace: Workspace, dataset: Dataset, purged: Purged) -> Dataset:
    texts, labels = unpurged(*read_dataset(workspace, dataset), purged)
    return dataset if len(texts) == sum(dataset.n_texts.values()) else write_dataset(workspace, texts, labels)
