"""Labelled sets: adding an ingest to one, and reading its splits."""

from collections.abc import Sequence

import polars as pl

from medgloss.errors import MedglossError
from medgloss.evaluation.examples import Labelled
from medgloss.evaluation.splits import assign_splits
from medgloss.storage.dataset_files import TEXTS, read_dataset, unpurged, write_dataset
from medgloss.storage.manifest import Dataset
from medgloss.storage.purged import Purged
from medgloss.storage.workspace import Workspace

_SAME = ["doc_id", "text"]


def store_dataset(
    workspace: Workspace,
    old: Dataset | None,
    texts: pl.DataFrame,
    labels: pl.DataFrame,
    *,
    sources: Sequence[str],
    seed: int,
) -> tuple[Dataset, list[str]]:
    """Add texts to a dataset, in place of those from the same sources, and give notes on any clash of ids.

    A text that was dealt a split keeps it, so that no model is later tested on what it learnt from.
    """
    n_offered = len(texts)
    texts, labels = unpurged(texts, labels, Purged.read(workspace))
    n_purged = n_offered - len(texts)
    if n_purged == n_offered > 0:
        raise MedglossError(
            "Every one of these texts was purged. To allow them again, see `medgloss delete --lift`."
        )
    old_texts, old_labels = read_dataset(workspace, old)
    dealt = old_texts.filter(seed=seed).select(*_SAME, dealt="split")
    texts = texts.join(dealt, on=_SAME, how="left", maintain_order="left").with_columns(
        split=pl.coalesce("split", "dealt"),
        sources=pl.lit(list(sources), TEXTS["sources"]),
        seed=pl.when(pl.col("split").is_null()).then(pl.lit(seed, pl.Int64)),
    )
    others = old_texts.filter(pl.col("sources").list.set_difference(list(sources)).list.len() > 0)
    kept = others.join(texts, on=_SAME, how="anti", maintain_order="left")
    new_ids = _free_ids(texts["doc_id"], kept["doc_id"])
    texts, labels = (frame.with_columns(pl.col("doc_id").replace(new_ids)) for frame in (texts, labels))
    labels = pl.concat([old_labels.join(kept, on="doc_id", how="semi", maintain_order="left"), labels])
    texts = assign_splits(pl.concat([kept, texts.select(TEXTS.names())]), labels, seed=seed)

    clashes = {
        "texts that were in the dataset already, and take their new labels and split": len(others)
        - len(kept),
        "texts whose id belongs to another text of the dataset, kept with a suffix such as #2": len(new_ids),
        "texts that an earlier purge keeps out": n_purged,
    }
    return write_dataset(workspace, texts, labels), [
        f"{what}: {count:,}" for what, count in clashes.items() if count
    ]


def read_split(workspace: Workspace, dataset: Dataset, split: str) -> Labelled:
    texts, labels = read_dataset(workspace, dataset)
    return Labelled.of(texts.filter(split=split), labels)


def read_training(workspace: Workspace, dataset: Dataset) -> tuple[Labelled, Labelled]:
    """The training and development splits. Without the second, a tenth of the first is held out."""
    train = read_split(workspace, dataset, "train")
    if "dev" in dataset.n_texts:
        return train, read_split(workspace, dataset, "dev")
    train, dev = train.hold_out()
    if train.texts.is_empty():
        raise MedglossError(
            "The training split has one document, and one is needed to score the model. Add more."
        )
    return train, dev


def _free_ids(new: pl.Series, old: pl.Series) -> dict[str, str]:
    """Files often number their texts from 1, each on its own."""
    taken = {*new, *old}
    free = {}
    for doc_id in new.filter(new.is_in(old.implode())):
        number = 2
        while f"{doc_id}#{number}" in taken:
            number += 1
        free[doc_id] = f"{doc_id}#{number}"
    return free
