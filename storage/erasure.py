"""Taking what has been purged out of a manifest's folders, by writing those that hold it again."""

import polars as pl

from medgloss.storage.corpus import delete_documents
from medgloss.storage.dataset_files import without_purged
from medgloss.storage.manifest import Manifest
from medgloss.storage.packs import read_identities, scan_superseded
from medgloss.storage.purged import Purged
from medgloss.storage.receipts import drop_receipts
from medgloss.storage.repacking import Repacking
from medgloss.storage.workspace import Workspace


def erase(workspace: Workspace, manifest: Manifest, purged: Purged) -> None:
    """This works from the hashes alone, so any later run can finish a purge, or apply it to a backup."""
    if purged.bars:
        _erase_documents(workspace, manifest, purged)
        datasets = {name: without_purged(workspace, old, purged) for name, old in manifest.datasets.items()}
        manifest.datasets = {name: dataset for name, dataset in datasets.items() if dataset.n_texts}
        drop_receipts(manifest, "labels")
    for model in list(manifest.models.values()):
        if model.folder in purged.model_folders:
            remove_model(manifest, model.model_id)


def remove_model(manifest: Manifest, model_id: str) -> None:
    del manifest.models[model_id]
    manifest.removed_models.append(model_id)
    for model in manifest.models.values():
        if model.replaced == model_id:
            model.replaced = None


def _erase_documents(workspace: Workspace, manifest: Manifest, purged: Purged) -> None:
    superseded = scan_superseded(workspace, manifest.superseded).collect()
    gone = superseded.filter("text_gone")["doc_key"].implode()
    found, touched, ownerless, of_patients = [], set(), {}, set()
    for folder, (shard, *_) in manifest.packs().items():
        rows = read_identities(workspace, folder)
        if len(covered := rows.filter(purged.covers_documents(rows))):
            found.append(covered)
            touched.add(folder)
        if rows["patient_id"].is_not_null().any():
            of_patients.add(shard.corpus)
        if len(rows.filter(pl.col("doc_key").is_in(gone), pl.col("patient_id").is_null())):
            ownerless[folder] = shard.corpus
    # The row that said whose a deleted text was may have been dropped before the text itself.
    touched |= {folder for folder, corpus in ownerless.items() if corpus in of_patients}
    if found:
        n_dead = {shard.first_key: shard.n_dead for shard in manifest.shards}
        delete_documents(workspace, manifest, pl.concat(found).join(superseded, on="doc_key", how="anti"))
        # A document's text can lie in another folder than its row.
        touched |= {shard.folder for shard in manifest.shards if shard.n_dead > n_dead[shard.first_key]}
    repacking = Repacking(workspace, manifest)
    for folder, shards in manifest.packs().items():
        if folder in touched:
            repacking.rewrite(shards)
    repacking.finish()
