"""The terminologies of a workspace: storing a release, replacing its predecessor, and opening it."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from medgloss import frames
from medgloss.errors import MedglossError
from medgloss.storage import tables
from medgloss.storage.manifest import Manifest, Release, digest
from medgloss.storage.receipts import drop_receipts, file_digest
from medgloss.storage.workspace import Workspace
from medgloss.terminology.terminology import Terminology


def store_release(workspace: Workspace, source: Path, name: str, version: str | None) -> Release:
    """Move a folder of tables from the workspace's scratch space into its store."""
    folder = source.replace(workspace.new_folder("terminology")).name
    n_concepts, n_names = (
        tables.scan(workspace.table(folder, table)).select(pl.len()).collect().item()
        for table in ("concepts", "names")
    )
    return Release(
        name=name,
        version=version,
        folder=folder,
        digest=digest([file_digest(workspace.table(folder, table)) for table in frames.TERMINOLOGY]),
        n_concepts=n_concepts,
        n_names=n_names,
    )


def add_releases(manifest: Manifest, releases: Sequence[Release], *, is_default: bool) -> list[str]:
    """Put each release in its predecessor's place, and give notes on what has gone."""
    notes = []
    for release in releases:
        old = manifest.terminologies.get(release.name)
        if old and old.digest == release.digest:
            release.folder, release.outputs = old.folder, old.outputs
        elif old:
            notes.append(f"{release.name} replaces its earlier release, of {old.n_concepts:,} concepts.")
        release.is_default = is_default
        manifest.terminologies[release.name] = release
    for name, release in list(manifest.terminologies.items()):
        if release.is_default and not is_default:
            remove_release(manifest, name)
            notes.append(f"The default terminology, {name}, is no longer used.")
    return notes


def remove_release(manifest: Manifest, name: str) -> None:
    if manifest.terminologies.pop(name, None) is None:
        raise MedglossError.unknown("terminology", name, manifest.terminologies)
    drop_receipts(manifest, "terminology")


def open_terminology(workspace: Workspace, release: Release) -> Terminology:
    folders = {name: workspace.data / output.folder for name, output in release.outputs.items()}
    return Terminology(release.name, workspace.data / release.folder, folders["index"], folders.get("ngrams"))
