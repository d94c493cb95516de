"""A workspace's folder: where each thing is, and reading it."""

import json
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from medgloss.errors import MedglossError
from medgloss.storage.journal import replay
from medgloss.storage.manifest import FORMAT, Manifest
from medgloss.storage.settings import Settings, read_settings


class Workspace:
    def __init__(self, root: Path | str) -> None:
        self.root = Path(root).expanduser().resolve()
        if "?" in str(self.root) or self.root.is_file():
            why = (
                "it is a file"
                if self.root.is_file()
                else "DuckDB cannot write under a path with a question mark"
            )
            raise MedglossError(f"{self.root} cannot be a workspace: {why}. Name another with --workspace.")
        self.database = self.root / "medgloss.duckdb"
        self.settings_file = self.root / "medgloss.toml"
        self.report = self.root / "report.html"
        self.store = self.root / "medgloss-store"
        self.manifest_file = self.store / "manifest.json"
        self.journal = self.store / "journal.jsonl"
        self.lock_file = self.store / "writer.lock"
        self.data = self.store / "data"
        self.temporary = self.store / "temporary"
        self.checkpoints = self.store / "checkpoints"
        self.omop_ids = self.store / "omop-ids"
        self.snapshots = self.store / "snapshots"
        self.purged_file = self.store / "purged.json"
        # This file exists from when a purge is asked for until the last trace has gone.
        self.purging_file = self.store / "purging"

    @cached_property
    def settings(self) -> Settings:
        return read_settings(self.settings_file)

    def exists(self) -> bool:
        return self.manifest_file.exists()

    def manifest(self) -> Manifest:
        if not self.exists():
            raise MedglossError(
                f"There is no workspace at {self.root}. Make one with `medgloss run` or `medgloss ingest`, "
                "or name another with --workspace."
            )
        try:
            stored = json.loads(self.manifest_file.read_bytes())
            if stored["format"] > FORMAT:
                raise MedglossError(
                    f"{self.root} has format {stored['format']}, and this medgloss reads up to {FORMAT}. "
                    "Upgrade medgloss."
                )
            manifest = Manifest.model_validate(stored)
        except (ValueError, KeyError, TypeError):
            raise MedglossError(f"{self.manifest_file} is damaged. Restore it from a backup.") from None
        replay(self.journal, manifest)
        return manifest

    def inner_snapshots(self, *, whole: bool = True) -> list["Workspace"]:
        """The snapshots whose files are in this workspace: the whole ones, or those that were cut short."""
        folders = (
            path for path in sorted(self.snapshots.glob("*")) if path.is_dir() and not path.is_symlink()
        )
        return [snapshot for snapshot in map(Workspace, folders) if snapshot.exists() == whole]

    def outer_snapshots(self) -> dict[str, Path]:
        """Where the others were made, by name. They may have moved or gone since."""
        return {path.name: path.readlink() for path in sorted(self.snapshots.glob("*")) if path.is_symlink()}

    def table(self, folder: str, name: str) -> Path:
        return self.data / folder / f"{name}.parquet"

    def new_folder(self, kind: str) -> Path:
        """A folder to fill. It counts once a manifest that names it is committed, and is swept otherwise."""
        folder = self.data / f"{kind}-{secrets.token_hex(8)}"
        folder.mkdir()
        return folder

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A temporary folder inside the workspace, so that documents stay behind its permissions."""
        with tempfile.TemporaryDirectory(dir=self.temporary) as folder:
            yield Path(folder)
