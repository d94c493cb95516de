"""Making written files durable, and closing them to other users."""

import os
import shutil
from pathlib import Path

from medgloss.errors import MedglossError
from medgloss.storage.manifest import digest
from medgloss.storage.receipts import file_digest


def protect(path: Path, group: str) -> None:
    """Leave a file or folder to its owner alone, or let one group read it too."""
    # A client that could write to the views file would lock other readers out.
    mode = 0o750 if path.is_dir() else 0o440 if path.suffix == ".duckdb" else 0o640
    if group:
        try:
            shutil.chown(path, group=group)
        except (LookupError, PermissionError):
            raise MedglossError(f"reader_group is {group!r}, which is not a group of this user.") from None
    path.chmod(mode if group else mode & 0o700)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def seal(folder: Path, group: str) -> None:
    """Protect a finished folder, and see that it survives a power cut before a manifest names it."""
    for path in (*folder.rglob("*"), folder):
        if not path.is_symlink():
            protect(path, group)
            sync(path)


def swap_in(new: Path, target: Path) -> None:
    """Replace a file, so that a reader or a crash finds either the old one or the new."""
    sync(new)
    new.replace(target)
    sync(target.parent)


def write_whole(target: Path, text: str, group: str) -> None:
    new = target.with_suffix(".new")
    new.write_text(text, encoding="utf-8")
    protect(new, group)
    swap_in(new, target)


def link_or_copy(source: str | Path, target: str | Path) -> None:
    """A stored file never changes, so two folders can share it where the file system allows."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)


def folder_digest(folder: Path) -> str:
    files = sorted(filter(Path.is_file, folder.rglob("*")))
    return digest([(str(path.relative_to(folder)), file_digest(path)) for path in files])
