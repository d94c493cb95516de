"""The lock that admits one writer at a time, and making a workspace under it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from medgloss.errors import MedglossError
from medgloss.storage.files import protect, write_whole
from medgloss.storage.manifest import Manifest
from medgloss.storage.settings import TEMPLATE
from medgloss.storage.workspace import Workspace


@contextmanager
def locked(workspace: Workspace, *, create: bool = False, wait: bool = True) -> Iterator[None]:
    """Without `wait`, a lock that is held raises `filelock.Timeout`."""
    group = workspace.settings.reader_group
    if create and not workspace.exists():
        workspace.store.mkdir(mode=0o700, parents=True, exist_ok=True)
    else:
        workspace.manifest()
    lock = FileLock(workspace.lock_file, mode=0o600)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        if not wait:
            raise
        runs = workspace.manifest().runs[-1:] if workspace.exists() else []
        holder = "".join(
            f" ({run.flow}, started {run.started_at:%Y-%m-%d %H:%M} UTC)"
            for run in runs
            if run.status == "running"
        )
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
    write_whole(workspace.manifest_file, Manifest(owns_root=owns_root).model_dump_json(), "")
