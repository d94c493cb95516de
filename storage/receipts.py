"""Knowing, without parsing them, that files have been ingested as they are now."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

import xxhash

from medgloss.annotation.options import RULES_VERSION
from medgloss.errors import MedglossError
from medgloss.storage.manifest import Manifest, Receipt, digest
from medgloss.storage.workspace import Workspace

Kind = Literal["terminology", "corpus", "labels"]


def draft_receipt(
    workspace: Workspace, manifest: Manifest, kind: Kind, paths: Sequence[Path], name: str | None, options: object
) -> Receipt:
    """The receipt for ingesting the files now. As in git, they are hashed only if their stamps changed."""
    for path in paths:
        if not path.exists():
            raise MedglossError(f"{path}: no such file or folder.")
        if not path.is_dir() and not path.is_file():
            raise MedglossError(f"{path}: is a pipe or a device. Save its content to a file first.")
    files = [file for path in paths for file in _files(workspace, path)]
    stats = ((os.fsencode(file).hex(), os.stat(file)) for file in files)  # noqa: PTH116
    stamp = digest([(name, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for name, stat in stats])
    known = (receipt.content for receipt in manifest.receipts if receipt.stamp == stamp)
    return Receipt(
        kind=kind,
        paths=[str(path.absolute()) for path in paths],
        name=name,
        options=digest(RULES_VERSION, options),
        stamp=stamp,
        content=next(known, None) or digest([(os.fsencode(file).hex(), file_digest(file)) for file in files]),
    )


def standing_receipt(manifest: Manifest, draft: Receipt) -> Receipt | None:
    """The receipt of the same ingest, if neither the files nor what it stored have changed since."""
    states = {
        "terminology": {name: release.digest for name, release in manifest.terminologies.items()},
        "corpus": manifest.corpora,
        "labels": {name: dataset.folder for name, dataset in manifest.datasets.items()},
    }[draft.kind]
    asked = {"kind", "paths", "name", "options", "content"}
    for receipt in manifest.receipts:
        same = receipt.model_dump(include=asked) == draft.model_dump(include=asked)
        if same and receipt.results.items() <= states.items():
            return receipt
    return None


def file_receipt(manifest: Manifest, receipt: Receipt) -> None:
    """Keep the receipt in place of earlier ones for the same files, whose rejects are then out of date."""

    def outdated(old: Receipt) -> bool:
        if old.kind != receipt.kind:
            return False
        replaced = old.kind == "terminology" and old.results.keys() <= receipt.results.keys()
        return replaced or (old.name == receipt.name and set(old.paths) <= set(receipt.paths))

    manifest.receipts = [*(old for old in manifest.receipts if not outdated(old)), receipt]


def file_digest(path: Path | str) -> str:
    with open(path, "rb") as file:  # noqa: PTH123
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()


def _files(workspace: Workspace, path: Path) -> Iterator[str]:
    """Paths as strings, which cost a tenth of Path objects in a folder of many small files."""
    if path.is_file():
        yield str(path.absolute())
    seen = {workspace.store}
    for folder, subfolders, names in os.walk(path.absolute(), followlinks=True):
        real = Path(folder).resolve()
        subfolders[:] = [] if real in seen else sorted(subfolders)
        if real not in seen:
            own = {workspace.database.name, workspace.settings_file.name} if real == workspace.root else set()
            yield from filter(os.path.isfile, (f"{folder}/{name}" for name in sorted(set(names) - own)))
        seen.add(real)
