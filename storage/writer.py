"""The one writer of a workspace: its commits, what it publishes, and its entry in `runs`."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from filelock import Timeout

from medgloss.errors import MedglossError, describe
from medgloss.storage import journal
from medgloss.storage.database import definitions_digest, write_catalog, write_database
from medgloss.storage.erasure import erase
from medgloss.storage.files import folder_digest, protect, seal, swap_in, sync, write_whole
from medgloss.storage.lock import locked
from medgloss.storage.manifest import FORMAT, Manifest, Output, Run, Shard
from medgloss.storage.migration import migrate
from medgloss.storage.purged import Purged
from medgloss.storage.trial import read_last_good, save_last_good, with_contents
from medgloss.storage.workspace import Workspace

_LONGEST_QUERY = timedelta(days=1)


class Writer:
    """Change `manifest`, then `commit`. Analysts see the changes when the run ends.

    While work is on trial, `last_good` is the state from before it.
    """

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.root = workspace.root
        self.manifest = workspace.manifest()
        self.last_good = read_last_good(workspace, self.manifest)
        self._committed = self._folders()
        # Only these can be in a reader's views. Others need not wait out the retention period.
        self._visible = set(self._committed)
        self._group = workspace.settings.reader_group

    @property
    def run(self) -> Run:
        return self.manifest.runs[-1]

    def commit(self) -> None:
        manifest, folders = self.manifest, self._folders()
        self._seal(folders)
        manifest.retired |= dict.fromkeys((self._committed & self._visible) - folders)
        manifest.retired = {name: since for name, since in manifest.retired.items() if name not in folders}
        manifest.edition += 1
        write_whole(self.workspace.manifest_file, manifest.model_dump_json(), manifest.reader_group)
        self.workspace.journal.unlink(missing_ok=True)
        self._committed = folders

    def commit_shard(self, shard: Shard, outputs: Mapping[str, Output]) -> None:
        """Commit a shard's new results and the run's counts, in a time that no workspace's size changes."""
        shard.outputs |= outputs
        # Results hold only for the documents that they were made from.
        if {shard.folder, self.manifest.superseded or shard.folder} - self._committed:
            return self.commit()
        folders = {output.folder for output in shard.outputs.values()}
        self._seal(folders)
        journal.append(self.workspace.journal, self.manifest, shard)
        self._committed |= folders
        return None

    def roll_back(self) -> None:
        """Discard the work on trial, and end the trial."""
        self.go_back_to(self.last_good or self.manifest)
        self.commit()

    def go_back_to(self, earlier: Manifest) -> None:
        for name, value in with_contents(self.manifest, earlier.model_copy(deep=True)):
            setattr(self.manifest, name, value)
        self.end_trial()

    def start_trial(self) -> None:
        if self.last_good is None:
            self.manifest.last_good = save_last_good(self.workspace, self.manifest)
            self.last_good = read_last_good(self.workspace, self.manifest)

    def end_trial(self) -> None:
        self.manifest.last_good = self.last_good = None

    def publish(self, *, retain: bool = True) -> None:
        """Commit and swap in views of the result. Replaced files go at once, or when retention ends."""
        workspace, manifest = self.workspace, self.manifest
        if manifest.reader_group != self._group:
            seal(workspace.store, self._group)
            if workspace.settings_file.exists():
                protect(workspace.settings_file, self._group)
            if manifest.owns_root:
                protect(workspace.root, self._group)
            manifest.reader_group = self._group
        manifest.catalog = write_catalog(workspace, with_contents(manifest, self.last_good))
        # If this run dies before the swap, the next reader finishes its work.
        manifest.published_with = None
        self.commit()
        with workspace.scratch() as scratch:
            database = scratch / workspace.database.name
            write_database(workspace, with_contents(manifest, self.last_good), database)
            protect(database, self._group)
            workspace.database.with_suffix(".duckdb.wal").unlink(missing_ok=True)
            self._visible |= self._committed
            swap_in(database, workspace.database)
        now = datetime.now(UTC)
        manifest.retired = {folder: since or now for folder, since in manifest.retired.items()}
        manifest.retired = self._retained() if retain else {}
        manifest.published_in, manifest.published_with = str(workspace.root), definitions_digest()
        self.commit()
        self.sweep()

    def sweep(self) -> None:
        """A late worker may be writing in a folder as it goes, and the next sweep then takes what is left."""
        for folder in self.leftovers(datetime.now(UTC) - _LONGEST_QUERY):
            shutil.rmtree(folder, ignore_errors=True)

    def leftovers(self, queries_before: datetime) -> list[Path]:
        """The folders that nothing committed names, temporary ones, and snapshots that were cut short."""
        workspace, kept = self.workspace, self._committed | self._retained().keys()
        found = [folder for folder in workspace.data.iterdir() if folder.name not in kept]
        for folder in workspace.temporary.iterdir():
            with suppress(FileNotFoundError):
                if (
                    not folder.name.startswith("query-")
                    or folder.stat().st_mtime < queries_before.timestamp()
                ):
                    found.append(folder)
        return found + [snapshot.root for snapshot in workspace.inner_snapshots(whole=False)]

    def _folders(self) -> set[str]:
        return self.manifest.folders() | (self.last_good.folders() if self.last_good else set())

    def _retained(self) -> dict[str, datetime | None]:
        oldest = datetime.now(UTC) - timedelta(hours=self.workspace.settings.retention_hours)
        return {
            folder: since for folder, since in self.manifest.retired.items() if not since or since > oldest
        }

    def _seal(self, folders: set[str]) -> None:
        for folder in folders - self._committed:
            seal(self.workspace.data / folder, self._group)
        sync(self.workspace.data)


@contextmanager
def writing(
    root: Path | str, flow: str, *, create: bool = False, on_trial: bool = False, purging: bool = False
) -> Iterator[Writer]:
    """Hold the workspace for one run. If the run fails, what it has not committed is dropped.

    What a run `on_trial` commits is shown only once it, or a later run, completes or ends the trial.
    Only a run that is `purging` may change a snapshot.
    """
    workspace = Workspace(root)
    with locked(workspace, create=create):
        writer = recovered(workspace)
        if writer.manifest.snapshot and not purging:
            raise MedglossError(
                f"{workspace.root} is a snapshot, which never changes. To work on from it, run "
                f"`medgloss snapshot restore {workspace.root} --workspace NEW_FOLDER`."
            )
        if on_trial:
            writer.start_trial()
        else:
            writer.end_trial()
        runs = writer.manifest.runs
        runs.append(Run(run_id=runs[-1].run_id + 1 if runs else 1, flow=flow, started_at=datetime.now(UTC)))
        writer.commit()
        try:
            yield writer
            writer.run.status = "completed"
            writer.end_trial()
        except BaseException as error:
            run = writer.run
            run.status = "failed" if isinstance(error, Exception) else "interrupted"
            run.error = describe(error) if isinstance(error, Exception) else None
            writer = Writer(workspace)
            writer.sweep()
            writer.manifest.runs[-1] = run
            raise
        finally:
            writer.run.finished_at = datetime.now(UTC)
            writer.publish()


def recovered(workspace: Workspace) -> Writer:
    """A writer for a locked workspace, with what an earlier version or a killed run left put right."""
    writer = Writer(workspace)
    writer.sweep()
    for run in writer.manifest.runs[-1:]:
        if run.status == "running":
            run.status = "interrupted"
    if writer.manifest.published_in != str(workspace.root):
        for snapshot in workspace.inner_snapshots():
            ensure_published(snapshot)
    if writer.manifest.format < FORMAT:
        migrate(workspace, writer.manifest)
        writer.publish()
    if workspace.purging_file.exists():
        finish_purge(writer)
    return writer


def finish_purge(writer: Writer) -> None:
    """Erase all that has been purged from a workspace and the snapshots in it, whatever the retention."""
    workspace, manifest = writer.workspace, writer.manifest
    purged = Purged.read(workspace)
    erase(workspace, manifest, purged)
    if manifest.snapshot:
        known = manifest.snapshot.digests
        manifest.snapshot.digests = {
            folder: known.get(folder) or folder_digest(workspace.data / folder)
            for folder in manifest.folders()
        }
    writer.publish(retain=False)
    workspace.report.unlink(missing_ok=True)
    for path in (*writer.leftovers(datetime.now(UTC)), *workspace.checkpoints.glob("*")):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
    for snapshot in workspace.inner_snapshots():
        with locked(snapshot):
            purged.write(snapshot)
            finish_purge(Writer(snapshot))
    sync(workspace.data)
    workspace.purging_file.unlink(missing_ok=True)


def ensure_published(workspace: Workspace) -> None:
    """Publish the views again if they are missing, name files that have moved, or are out of date.

    Views that still work are left if this user may not write, or a run is under way.
    """
    manifest = workspace.manifest()
    usable = workspace.database.exists() and manifest.published_in in (None, str(workspace.root))
    # A snapshot keeps the views that it was taken with.
    current = manifest.published_with == definitions_digest() or (
        manifest.snapshot and manifest.published_with
    )
    if usable and current and not workspace.purging_file.exists():
        return
    if os.access(workspace.store, os.W_OK):
        with suppress(Timeout), locked(workspace, wait=not usable):
            recovered(workspace).publish()
    elif not usable:
        raise MedglossError(
            f"{workspace.database} is missing or was made in another place, and you may not write there. "
            "Have the workspace's owner run `medgloss status`."
        )
