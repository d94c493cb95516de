"""The files of a folder or an archive in a steady order, less those that the system and tools leave there."""

import os
import re
import tarfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import cast

from medgloss.errors import MedglossError
from medgloss.readers.streams import Allowance, Opener, reading

OnHidden = Callable[[str], object]

# What a workspace holds. medgloss's own output is never its input.
OWN_NAMES = frozenset({"medgloss-store", "medgloss-prefect", "medgloss.duckdb", "medgloss.toml"})

_LITTER = re.compile(
    r"\._|~\$|\.~lock|\.git|\.Trash|\..*\.(sw.|crc)$"
    r"|(\.(DS_Store|svn|hg|ipynb_checkpoints|keep|venv)|__MACOSX|Thumbs\.db|desktop\.ini|_SUCCESS)$"
)
_NUMBER = re.compile(r"0*([0-9]+)")


def walk(folder: Path, prefix: str, visited: set[Path], on_hidden: OnHidden) -> Iterator[tuple[str, str]]:
    """Each file's path, and its path from `folder` after `prefix`. Folders in `visited` are left out."""
    with reading(str(folder)):
        # Links are followed, so a folder can be met twice.
        if folder.resolve() in visited:
            return
        visited.add(folder.resolve())
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: _natural(entry.name))
        for entry in entries:
            relative = prefix + printable(entry.name)
            if not _is_visible([entry.name], relative, on_hidden):
                continue
            if entry.is_file():
                yield entry.path, relative
            elif entry.is_dir():
                if not any(Path(entry.path, name).exists() for name in ("medgloss.toml", "medgloss.duckdb")):
                    yield from walk(Path(entry.path), f"{relative}/", visited, on_hidden)
            elif not Path(entry.path).exists():
                raise MedglossError(f"{entry.path}: is a link to nothing. Mend or remove it.")


def zip_members(path: Path, name: str, allowance: Allowance) -> list[tuple[str, Opener]] | None:
    """The files of a zip, or None for an office document, which is a zip only on the inside."""
    with reading(name):
        archive = zipfile.ZipFile(path)
        allowance.spend(sum(member.file_size for member in archive.infolist()), name)
        if {"[Content_Types].xml", "mimetype"}.intersection(archive.namelist()):
            archive.close()
            return None
        files = [member for member in archive.infolist() if not member.filename.endswith(("/", "\\"))]
        return [(member.filename, partial(archive.open, member)) for member in files]


def tar_members(path: Path, name: str, allowance: Allowance) -> list[tuple[str, Opener]]:
    """The files of an uncompressed tar. Symbolic links and devices are not files."""
    files: dict[str, tarfile.TarInfo] = {}
    with reading(name):
        archive = tarfile.TarFile(path)
        for member in archive:
            if member.isfile():
                files[member.name] = member
            elif member.islnk() and member.linkname in files:
                files[member.name] = files[member.linkname]
        allowance.spend(sum(member.size for member in files.values()), name)
        # tarfile takes a cut or damaged header for the end, where a whole tar has blocks of zeros.
        with path.open("rb") as stream:
            stream.seek(archive.offset)
            if stream.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise tarfile.ReadError("the tar has no proper end")
    return [(label, cast(Opener, partial(archive.extractfile, member))) for label, member in files.items()]


def visible_members(members: Iterable[tuple[str, Opener]], on_hidden: OnHidden) -> list[tuple[str, Opener]]:
    """An archive's files in natural order, under names that hold no step out of the archive."""
    named = []
    for name, opener in members:
        parts = [part for part in re.split(r"[/\\]", printable(name)) if part not in ("", ".", "..")]
        if parts and _is_visible(parts, "/".join(parts), on_hidden):
            named.append((parts, opener))
    named.sort(key=lambda member: [_natural(part) for part in member[0]])
    return [("/".join(parts), opener) for parts, opener in named]


def printable(name: str) -> str:
    """A file name that can be stored even if its bytes are not UTF-8."""
    return name.encode("utf-8", "backslashreplace").decode()


def _is_visible(parts: list[str], relative: str, on_hidden: OnHidden) -> bool:
    if any(map(_LITTER.match, parts)) or OWN_NAMES.intersection(parts):
        return False
    if any(part.startswith(".") for part in parts):
        on_hidden(relative)
        return False
    return True


def _natural(name: str) -> tuple[list[str | tuple[int, str]], str]:
    """A sort key that puts `part2` before `part10`."""
    pieces = _NUMBER.split(name.casefold())
    return [(len(piece), piece) if index % 2 else piece for index, piece in enumerate(pieces)], name
