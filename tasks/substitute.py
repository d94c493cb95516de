"""Making a labelled set from the corpus."""

from pathlib import Path

import polars as pl

from medgloss.senses.options import SubstituteOptions
from medgloss.storage import tables
from medgloss.storage.datasets import store_dataset
from medgloss.storage.manifest import Dataset
from medgloss.storage.shards import read_texts
from medgloss.storage.workspace import Workspace
from medgloss.tasks.declare import task

SOURCE = "substitute"


@task
def substitute_long_forms(
    root: Path, corpora: list[str], inventories: list[str], old: Dataset | None, options: SubstituteOptions
) -> tuple[Dataset, list[str]]:
    """`inventories` are the folders of terminologies."""
    from medgloss.senses.substitution import substitute

    workspace = Workspace(root)
    manifest = workspace.manifest()
    names = tables.scan(*(workspace.table(folder, "names") for folder in inventories)).collect()
    doc_id = pl.concat_str("corpus", "doc_id", separator="/").alias("doc_id")
    batches = (
        read_texts(workspace, shard, manifest.superseded).select(doc_id, "text")
        for shard in manifest.shards
        if shard.corpus in corpora
    )
    made = substitute(batches, names, options)
    dataset, notes = store_dataset(
        workspace, old, made.texts, made.labels, sources=[SOURCE], seed=options.seed
    )
    return dataset, [*made.notes, *notes]
