"""Snapshots: named, unchanging copies. Each is a workspace that no run may write to."""

import re
import shutil
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import duckdb

from medgloss.errors import MedglossError
from medgloss.storage.erasure import erase
from medgloss.storage.files import folder_digest, link_or_copy, protect, seal, write_whole
from medgloss.storage.lock import locked
from medgloss.storage.manifest import Manifest, Snapshot
from medgloss.storage.purged import Purged
from medgloss.storage.trial import with_contents
from medgloss.storage.workspace import Workspace
from medgloss.storage.writer import Writer, recovered, writing


def take_snapshot(workspace: Workspace, name: str, to: Path | None = None) -> Workspace:
    """One inside the workspace shares its files with it. One made elsewhere is a full copy."""
    if not re.fullmatch(r"\w[\w.-]{0,99}", name):
        raise MedglossError(
            f"{name!r} cannot name a snapshot. Use up to 100 letters, digits, dots, hyphens and underscores."
        )
    with locked(workspace):
        writer = recovered(workspace)
        if writer.manifest.snapshot:
            raise MedglossError(f"{workspace.root} is a snapshot already. To have another, copy its folder.")
        snapshot = _copy(workspace, with_contents(writer.manifest, writer.last_good), name, to)
        Writer(snapshot).publish()
    return snapshot


def list_snapshots(workspace: Workspace) -> dict[str, Workspace]:
    workspace.manifest()
    outer = {name: Workspace(path) for name, path in workspace.outer_snapshots().items()}
    return {snapshot.root.name: snapshot for snapshot in workspace.inner_snapshots()} | outer


def find_snapshot(workspace: Workspace, name: str) -> Workspace:
    """The workspace's snapshot of that name, else the one in that folder."""
    known = list_snapshots(workspace) if workspace.exists() else {}
    snapshot = known.get(name) or Workspace(name)
    if snapshot.exists() and snapshot.manifest().snapshot:
        return snapshot
    if name in known or not known or snapshot.root.exists():
        raise MedglossError(f"There is no snapshot at {snapshot.root}. Give a snapshot's name or its folder.")
    raise MedglossError.unknown("snapshot", name, known)


def delete_snapshot(workspace: Workspace, name: str) -> Path | None:
    """One that was made elsewhere is only forgotten, and its folder is given."""
    with locked(workspace):
        known = list_snapshots(workspace)
        if name not in known:
            raise MedglossError.unknown("snapshot", name, known)
        if (link := workspace.snapshots / name).is_symlink():
            link.unlink()
            return known[name].root
        known[name].manifest_file.unlink()
        shutil.rmtree(known[name].root)
    return None


def restore(snapshot: Workspace, root: Path) -> str | None:
    """Make a workspace hold what the snapshot does, and give the name under which its own state is kept."""
    earlier, workspace = snapshot.manifest(), Workspace(root)
    digests = _verified(snapshot, earlier)
    if not workspace.exists():
        workspace.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        _copy_settings(snapshot, workspace)
    is_new = not workspace.exists() or _is_unused(workspace.manifest())
    if not is_new and not _descends(workspace.manifest(), earlier):
        raise MedglossError(
            f"The snapshot was not taken from {workspace.root}. Restore it to a new folder, with --workspace."
        )
    with writing(root, "restore", create=True) as writer:
        manifest, kept_as = writer.manifest, None
        if is_new:
            _copy_records(snapshot, workspace, workspace.settings.reader_group)
            writer.run.run_id = earlier.runs[-1].run_id + 1
            manifest.runs = [*earlier.runs, writer.run]
            manifest.next_key = earlier.next_key
        else:
            kept_as = f"before-run-{writer.run.run_id}"
            before = _copy(workspace, manifest.model_copy(update={"runs": manifest.runs[:-1]}), kept_as, None)
            # A workspace that is being restored may have lost files.
            with suppress(duckdb.Error):
                Writer(before).publish()
        for folder, digest in digests.items():
            if folder_digest(workspace.data / folder) != digest:
                with workspace.scratch() as scratch:
                    _copy_folder(
                        snapshot, folder, scratch, share=snapshot.root.is_relative_to(workspace.store)
                    )
                    seal(scratch / folder, workspace.settings.reader_group)
                    shutil.rmtree(workspace.data / folder, ignore_errors=True)
                    (scratch / folder).rename(workspace.data / folder)
        used_ids = {*manifest.models, *manifest.removed_models, *earlier.removed_models}
        writer.go_back_to(earlier.model_copy(update={"snapshot": None}))
        manifest.removed_models = sorted(used_ids - manifest.models.keys())
        erase(workspace, manifest, Purged.read(workspace))
    return kept_as


def _copy(workspace: Workspace, manifest: Manifest, name: str, to: Path | None) -> Workspace:
    """The manifest is written last, so that a copy that is cut short is no snapshot."""
    inner, group = workspace.snapshots / name, workspace.settings.reader_group
    if inner.is_symlink() or inner.exists():
        raise MedglossError(f"There is a snapshot named {name!r} already. Choose another name, or delete it.")
    snapshot = Workspace(to or inner)
    if to and snapshot.root.is_relative_to(workspace.root):
        raise MedglossError(f"{to} is inside the workspace. Leave out --to, or name a folder elsewhere.")
    if snapshot.root.exists() and any(snapshot.root.iterdir()):
        raise MedglossError(f"{to} is not empty. Name a new folder for the snapshot.")
    for path in (workspace.snapshots, snapshot.root, snapshot.store, snapshot.data, snapshot.temporary):
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        protect(path, group)
    if to:
        inner.symlink_to(snapshot.root)
    own: dict[str, object] = {
        "catalog": None,
        "published_in": None,
        "retired": {},
        "owns_root": True,
        "reader_group": group,
    }
    manifest = manifest.model_copy(update=own)
    try:
        folders = [folder for folder in manifest.folders() if (workspace.data / folder).exists()]
        for folder in folders:
            _copy_folder(workspace, folder, snapshot.data, share=not to)
        _copy_settings(workspace, snapshot)
        _copy_records(workspace, snapshot, group)
        seal(snapshot.root, group)
        digests = {folder: folder_digest(snapshot.data / folder) for folder in folders}
        manifest.snapshot = Snapshot(name=name, taken_at=datetime.now(UTC), digests=digests)
        write_whole(snapshot.manifest_file, manifest.model_dump_json(), group)
    except BaseException:
        shutil.rmtree(snapshot.root, ignore_errors=True)
        inner.unlink(missing_ok=True)
        raise
    return snapshot


def _copy_settings(source: Workspace, target: Workspace) -> None:
    for path in filter(None, (source.settings_file, source.settings.corrections_file)):
        if path.exists() and not (copy := target.root / path.name).exists():
            shutil.copyfile(path, copy)
            protect(copy, "")


def _copy_records(source: Workspace, target: Workspace, group: str) -> None:
    """What has been purged and which OMOP ids have been given out, neither of which ever goes back."""
    if source.purged_file.exists() and not target.purged_file.exists():
        write_whole(target.purged_file, source.purged_file.read_text("utf-8"), group)
    if source.omop_ids.exists():
        shutil.copytree(source.omop_ids, target.omop_ids, dirs_exist_ok=True)
        seal(target.omop_ids, group)


def _copy_folder(source: Workspace, folder: str, parent: Path, *, share: bool) -> None:
    shutil.copytree(
        source.data / folder, parent / folder, copy_function=link_or_copy if share else shutil.copyfile
    )


def _verified(snapshot: Workspace, manifest: Manifest) -> dict[str, str]:
    stated = manifest.snapshot.digests if manifest.snapshot else {}
    folders = [folder for folder in manifest.folders() if folder != manifest.catalog]
    digests = {folder: folder_digest(snapshot.data / folder) for folder in folders}
    for folder, digest in digests.items():
        if digest != stated.get(folder):
            raise MedglossError(
                f"{snapshot.data / folder} has changed or gone since the snapshot was taken, so nothing was "
                "restored. Use another copy of the snapshot."
            )
    return digests


def _is_unused(manifest: Manifest) -> bool:
    return manifest.folders() <= {manifest.catalog} and not manifest.snapshot


def _descends(manifest: Manifest, earlier: Manifest) -> bool:
    """Mentions name their runs by number, so the two must have the same history up to the snapshot."""
    return [run.started_at for run in manifest.runs[: len(earlier.runs)]] == [
        run.started_at for run in earlier.runs
    ]
