"""Which files of a source are new or changed since `nightly` last read it."""

import os
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from medgloss.readers.folders import printable
from medgloss.storage import tables
from medgloss.storage.manifest import Manifest, SourceState, digest
from medgloss.storage.receipts import Ingest, file_digest, files_at
from medgloss.storage.sources import CorpusSource
from medgloss.storage.workspace import Workspace

# `name` is the file's name in `rejects`, and `night` the run that first read it as it is now.
_STAMPS = {"path": pl.Binary, "name": pl.String, "size": pl.Int64, "stamp": pl.String, "content": pl.String}
_FILES = pl.Schema(_STAMPS | {"night": pl.Int64})


@dataclass(frozen=True)
class Arrivals:
    """Every file that is there now, with `is_new` for those to read."""

    files: pl.DataFrame
    is_restamped: bool

    @classmethod
    def find(
        cls,
        workspace: Workspace,
        source: CorpusSource,
        state: SourceState | None,
        run_id: int,
        *,
        whole: bool,
    ) -> "Arrivals":
        """As in git, a file is hashed only if its stamp has changed. A mirror is read whole or not at all."""
        paths = source.paths(workspace.root)
        Ingest("corpus", paths, None, None).check()
        known = pl.DataFrame(schema=_FILES)
        if state and state.files:
            known = tables.scan(workspace.table(state.files, "files")).collect()
        contents = {
            (path, stamp): content for path, stamp, content in known["path", "stamp", "content"].rows()
        }
        rows = []
        for path in paths:
            above = len(os.path.join(path.parent, ""))  # noqa: PTH118
            for file in files_at(path):
                stat, key = os.stat(file), os.fsencode(file)  # noqa: PTH116
                stamp = f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
                content = contents.get((key, stamp)) or file_digest(file)
                rows.append((key, printable(file[above:]), stat.st_size, stamp, content))
        files = pl.DataFrame(rows, _STAMPS, orient="row").unique("path", maintain_order=True)
        # By name, so that a workspace can move together with its sources.
        same = ["name", "content"]
        files = files.join(known.select(*same, "night").unique(same), same, "left", maintain_order="left")
        whole |= source.options.mirror and (files["night"].has_nulls() or len(files) != len(known))
        night = pl.col("night")
        return cls(
            files.with_columns(night.fill_null(run_id), is_new=night.is_null() | whole),
            not files.equals(known),
        )

    @property
    def new(self) -> pl.DataFrame:
        return self.files.filter("is_new")

    @property
    def skipped(self) -> set[str]:
        return set(map(os.fsdecode, self.files.filter(~pl.col("is_new"))["path"]))

    def holders(self, names: pl.Series) -> pl.DataFrame:
        """For each file's name, its `night` and `is_new`, or those of the archive that it is in."""
        distinct = names.unique()
        rows = names.replace_strict(distinct, pl.Series(map(self._row, distinct), dtype=pl.UInt32)).cast(
            pl.UInt32
        )
        return self.files.select(pl.col("night", "is_new").gather(rows))

    def _row(self, name: str) -> int | None:
        while name and name not in self._rows:
            name = name.rpartition("/")[0]
        return self._rows.get(name)

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.files["name"])}

    def store(self, workspace: Workspace) -> str:
        folder = workspace.new_folder("files")
        tables.write(self.files.drop("is_new"), folder, "files")
        return folder.name


def asked_of(source: CorpusSource) -> str:
    return digest(source.model_dump(include={"query", "watermark", "options"}))


def must_read_whole(manifest: Manifest, label: str, name: str, source: CorpusSource) -> bool:
    """Whether the source is new, its settings have changed, or its corpus has gone."""
    state = manifest.sources.get(label)
    return not state or state.asked != asked_of(source) or name not in manifest.corpora
