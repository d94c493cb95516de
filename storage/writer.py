"""The one writer of a workspace: its lock, its commits, and its entry in `runs`."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

from filelock import FileLock, Timeout

from medgloss.errors import MedglossError, describe
from medgloss.storage.database import write_catalog, write_database
from medgloss.storage.files import protect, seal, swap_in, sync
from medgloss.storage.manifest import Manifest, Run
from medgloss.storage.settings import TEMPLATE
from medgloss.storage.workspace import Workspace


class Writer:
    """Change `manifest`, then `commit`. Analysts see the changes when the run ends."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.root = workspace.root
        self.manifest = workspace.manifest()
        self._committed = self.manifest.folders()
        self._group = workspace.settings.reader_group

    @property
    def run(self) -> Run:
        return self.manifest.runs[-1]

    def commit(self) -> None:
        folders = self.manifest.folders()
        for folder in folders - self._committed:
            seal(self.workspace.data / folder, self._group)
        sync(self.workspace.data)
        self.manifest.retired |= dict.fromkeys(self._committed - folders)
        _write_manifest(self.workspace, self.manifest)
        self._committed = folders

    def publish(self) -> None:
        """Commit, swap in views of the result, and delete what no connection can still need."""
        workspace, manifest = self.workspace, self.manifest
        if manifest.reader_group != self._group:
            seal(workspace.store, self._group)
            if workspace.settings_file.exists():
                protect(workspace.settings_file, self._group)
            if manifest.owns_root:
                protect(workspace.root, self._group)
            manifest.reader_group = self._group
        manifest.catalog = write_catalog(workspace, manifest)
        manifest.published_in = None
        self.commit()
        with workspace.scratch() as scratch:
            database = scratch / workspace.database.name
            write_database(workspace, manifest, database)
            protect(database, self._group, writable=False)
            workspace.database.with_suffix(".duckdb.wal").unlink(missing_ok=True)
            swap_in(database, workspace.database)
        now = datetime.now(UTC)
        oldest = now - timedelta(hours=workspace.settings.retention_hours)
        retired = {folder: since or now for folder, since in manifest.retired.items()}
        manifest.retired = {folder: since for folder, since in retired.items() if since > oldest}
        manifest.published_in = str(workspace.root)
        self.commit()
        self.sweep()

    def sweep(self) -> None:
        kept = self._committed | self.manifest.retired.keys()
        unnamed = [folder for folder in self.workspace.data.iterdir() if folder.name not in kept]
        for folder in (*unnamed, *self.workspace.temporary.iterdir()):
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def writing(root: Path | str, flow: str, *, create: bool = False) -> Iterator[Writer]:
    """Hold the workspace for one run. If the run fails, what it has not committed is dropped."""
    workspace = Workspace(root)
    with _locked(workspace, create=create):
        writer = Writer(workspace)
        writer.sweep()
        runs = writer.manifest.runs
        if runs and runs[-1].status == "running":
            runs[-1].status = "interrupted"
        runs.append(Run(run_id=runs[-1].run_id + 1 if runs else 1, flow=flow, started_at=datetime.now(UTC)))
        writer.commit()
        try:
            yield writer
            writer.run.status = "completed"
        except BaseException as error:
            writer = Writer(workspace)
            writer.sweep()
            writer.run.status = "failed" if isinstance(error, Exception) else "interrupted"
            writer.run.error = describe(error) if isinstance(error, Exception) else None
            raise
        finally:
            writer.run.finished_at = datetime.now(UTC)
            writer.publish()


def ensure_published(workspace: Workspace) -> None:
    """Publish the views again if they are missing, or name the files of a workspace that has moved."""
    if (
        workspace.manifest().published_in not in (None, str(workspace.root))
        or not workspace.database.exists()
    ):
        with _locked(workspace, create=False):
            Writer(workspace).publish()


@contextmanager
def _locked(workspace: Workspace, *, create: bool) -> Iterator[None]:
    group = workspace.settings.reader_group
    if create and not workspace.exists():
        workspace.store.mkdir(mode=0o700, parents=True, exist_ok=True)
    else:
        workspace.manifest()
    lock = FileLock(workspace.lock_file, mode=0o600)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        runs = workspace.manifest().runs[-1:] if workspace.exists() else []
        holder = "".join(f" ({run.flow}, started {run.started_at:%Y-%m-%d %H:%M} UTC)" for run in runs)
        print(f"Waiting for another run{holder} to finish with {workspace.root}.", file=sys.stderr)
        lock.acquire()
    try:
        for folder in (workspace.data, workspace.temporary):
            folder.mkdir(mode=0o700, exist_ok=True)
        if not workspace.exists():
            _create(workspace, group)
        yield
    finally:
        lock.release()


def _create(workspace: Workspace, group: str) -> None:
    if any(workspace.data.iterdir()):
        raise MedglossError(f"{workspace.manifest_file} is missing. Restore it from a backup.")
    # A folder that holds other things keeps its permissions; the store and the views file have their own.
    owns_root = set(workspace.root.iterdir()) <= {workspace.store, workspace.settings_file}
    if owns_root:
        protect(workspace.root, group)
    if not workspace.settings_file.exists():
        workspace.settings_file.write_text(TEMPLATE)
        protect(workspace.settings_file, "")
    _write_manifest(workspace, Manifest(owns_root=owns_root))


def _write_manifest(workspace: Workspace, manifest: Manifest) -> None:
    new = workspace.manifest_file.with_suffix(".new")
    new.write_text(manifest.model_dump_json(), encoding="utf-8")
    protect(new, manifest.reader_group)
    swap_in(new, workspace.manifest_file)
