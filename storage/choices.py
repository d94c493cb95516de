"""The corpora, datasets and terminologies that a user names, or a refusal that says what there is."""

from medgloss.errors import MedglossError
from medgloss.learning.options import DistilOptions, LearnOptions, check_size
from medgloss.storage.manifest import Dataset, Manifest, Release


def chosen_corpora(manifest: Manifest, corpus: str | None) -> list[str]:
    """The corpus that the user named, else all."""
    if not manifest.corpora:
        raise MedglossError("The workspace has no documents. Add some with `medgloss ingest corpus PATH`.")
    if corpus is not None and corpus not in manifest.corpora:
        raise MedglossError.unknown("corpus", corpus, manifest.corpora)
    return sorted(manifest.corpora) if corpus is None else [corpus]


def chosen_dataset(manifest: Manifest, name: str, split: str) -> Dataset:
    """The dataset that the user named, if it has the split."""
    if name not in manifest.datasets:
        raise MedglossError.unknown("dataset", name, manifest.datasets)
    dataset = manifest.datasets[name]
    if split not in dataset.n_texts:
        raise MedglossError(
            f"The dataset {name!r} has no {split} split, only {' and '.join(sorted(dataset.n_texts))}. "
            f"Add one with `medgloss ingest labels PATH --dataset {name} --split {split}`."
        )
    return dataset


def chosen_release(manifest: Manifest, name: str | None) -> Release:
    """The terminology that the user named, else the largest."""
    if name is not None and name not in manifest.terminologies:
        raise MedglossError.unknown("terminology", name, manifest.terminologies)
    largest = max(manifest.terminologies.values(), key=lambda release: release.n_names)
    return largest if name is None else manifest.terminologies[name]


def check_learning(manifest: Manifest, options: LearnOptions | DistilOptions) -> None:
    """What can be refused before any document is read."""
    corpora = chosen_corpora(manifest, options.corpus) if manifest.corpora else []
    shards = [shard for shard in manifest.shards if shard.corpus in corpora]
    if isinstance(options, LearnOptions) and options.dataset is not None:
        chosen_dataset(manifest, options.dataset, "train")
    if isinstance(options, LearnOptions) and options.terminology is not None:
        chosen_release(manifest, options.terminology)
    check_size(sum(shard.n_texts for shard in shards), sum(shard.n_characters for shard in shards))
