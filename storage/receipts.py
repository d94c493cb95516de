"""Knowing, without parsing them, that files have been ingested as they are now."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import xxhash

from medgloss.annotation.options import RULES_VERSION
from medgloss.errors import MedglossError
from medgloss.readers.folders import OWN_NAMES
from medgloss.storage.manifest import Kind, Manifest, Receipt, digest

_REFUSED = "an ingest that was undone"


@dataclass(frozen=True)
class Ingest:
    """A request to read files. `name` is the corpus or dataset that the user named for them."""

    kind: Kind
    paths: Sequence[Path]
    name: str | None
    options: object

    def check(self) -> None:
        if self.name is not None and not self.name.strip():
            raise MedglossError(f"The name for the {self.kind} is empty. Give one with a letter or a digit.")
        if not self.paths:
            raise MedglossError(f"There is no path to read the {self.kind} from. Give a file or a folder.")
        for path in self.paths:
            if not path.exists():
                raise MedglossError(f"{path}: no such file or folder.")
            if not path.is_dir() and not path.is_file():
                raise MedglossError(f"{path}: is a pipe or a device. Save its content to a file first.")


def draft_receipt(manifest: Manifest, ingest: Ingest) -> Receipt:
    """The receipt for ingesting the files now. As in git, they are hashed only if their stamps changed."""
    ingest.check()
    files = tuple(file for path in ingest.paths for file in files_at(path))
    stats = ((os.fsencode(file).hex(), os.stat(file)) for file in files)  # noqa: PTH116
    stamp = digest([(name, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for name, stat in stats])
    known = (receipt.content for receipt in manifest.receipts if receipt.stamp == stamp)
    return Receipt(
        kind=ingest.kind,
        paths=[str(path.absolute()) for path in ingest.paths],
        name=ingest.name,
        options=digest(RULES_VERSION, ingest.options),
        stamp=stamp,
        content=next(known, None) or _content(files, stamp),
    )


def standing_receipt(manifest: Manifest, draft: Receipt) -> Receipt | None:
    """The receipt of the same ingest, newly stamped, if neither its files nor its results have changed."""
    asked = {"kind", "paths", "name", "options", "content"}
    for receipt in manifest.receipts:
        same = receipt.model_dump(include=asked) == draft.model_dump(include=asked)
        if same and receipt.results.items() <= _states(manifest, draft.kind).items():
            receipt.stamp = draft.stamp
            return receipt
    return None


def file_receipt(manifest: Manifest, receipt: Receipt, names: Sequence[str]) -> None:
    """Keep the receipt for what the ingest stored under `names`, in place of earlier ones for its files."""
    states = _states(manifest, receipt.kind)
    receipt.results = {name: states[name] for name in names}
    receipt.run_id = manifest.runs[-1].run_id

    def outdated(old: Receipt) -> bool:
        if old.kind != receipt.kind:
            return False
        if old.kind == "terminology":
            return old.results.keys() <= receipt.results.keys()
        return old.name == receipt.name and set(old.paths) <= set(receipt.paths)

    manifest.receipts = [*(old for old in manifest.receipts if not outdated(old)), receipt]


def drop_receipts(manifest: Manifest, kind: Kind) -> None:
    """Forget the ingests, and with them the rejects, whose results have all been removed."""
    names = _states(manifest, kind).keys()
    manifest.receipts = [old for old in manifest.receipts if old.kind != kind or old.results.keys() & names]


def refused_receipts(manifest: Manifest) -> list[Receipt]:
    """Receipts that show this run's rejects after the run is undone, and stand for no ingest."""
    return [
        receipt.model_copy(update={"paths": [_REFUSED], "stamp": "", "results": {}})
        for receipt in manifest.receipts
        if receipt.run_id == manifest.runs[-1].run_id and receipt.folder
    ]


def forget_refused(manifest: Manifest) -> None:
    manifest.receipts = [receipt for receipt in manifest.receipts if receipt.paths != [_REFUSED]]


def file_digest(path: Path | str) -> str:
    with open(path, "rb") as file:  # noqa: PTH123
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()


def _states(manifest: Manifest, kind: Kind) -> dict[str, str]:
    return {
        "terminology": {name: release.digest for name, release in manifest.terminologies.items()},
        "corpus": manifest.corpora,
        "labels": {name: dataset.folder for name, dataset in manifest.datasets.items()},
    }[kind]


# A command asks before it starts Prefect, and its flow asks again.
@lru_cache(maxsize=2)
def _content(files: tuple[str, ...], stamp: str) -> str:
    return digest([(os.fsencode(file).hex(), file_digest(file)) for file in files])


def files_at(path: Path) -> Iterator[str]:
    """Paths as strings, which cost a tenth of Path objects in a folder of many small files."""
    if path.is_file():
        yield str(path.absolute())
    seen: set[Path] = set()
    for folder, subfolders, names in os.walk(path.absolute(), followlinks=True):
        real = Path(folder).resolve()
        # Like the readers, pass over a workspace that lies among the files.
        passed_over = real in seen or (bool(seen) and "medgloss.toml" in names)
        subfolders[:] = [] if passed_over else sorted(set(subfolders) - OWN_NAMES)
        if not passed_over:
            yield from filter(os.path.isfile, (f"{folder}/{name}" for name in sorted(set(names) - OWN_NAMES)))
        seen.add(real)
