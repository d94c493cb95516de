"""The files below a path, whether plain, compressed, or members of a zip or tar."""

import io
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO, BinaryIO, NamedTuple, cast

import chardet

from medgloss.errors import MedglossError
from medgloss.readers import limits
from medgloss.readers.folders import OnHidden, printable, tar_members, visible_members, walk, zip_members
from medgloss.readers.streams import Allowance, Decompressor, Opener, Unpacking, find_decompressor, reading

_HEAD_BYTES = 8192
_BLOCK_BYTES = 1 << 18
_ENCODINGS = "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1252 gb18030".split()
_COMPRESSION_SUFFIX = re.compile(r"(?<=[^/])\.(gz|bz2|xz)$", re.IGNORECASE)


class File(NamedTuple):
    """A file on disk, not yet opened. `relative` is empty for one that the user gave itself."""

    path: str
    name: str
    relative: str


@dataclass(frozen=True)
class Source:
    """One file. It stays readable until the scratch folder is deleted.

    `name` is what messages and rejects show. `relative` is the path below the one that the user gave,
    without a compression suffix; where the user gave the file itself, it is the file's name.
    """

    name: str
    relative: PurePosixPath
    _stored: str | Opener
    _scratch: Path
    _allowance: Allowance
    _decompress: Decompressor | None = None

    def open(self) -> BinaryIO:
        """The decompressed bytes, to be read from start to end."""
        # Recognising a small file has already read all of it.
        if "_start" in vars(self) and len(self._start) < _BLOCK_BYTES:
            return io.BytesIO(self._start)
        with reading(self.name):
            stored = open(self._stored, "rb") if isinstance(self._stored, str) else self._stored()  # noqa: PTH123, SIM115
            if self._decompress is None and isinstance(self._stored, str):
                return cast(BinaryIO, stored)
            unpacked = self._decompress(stored) if self._decompress else stored
            return io.BufferedReader(Unpacking(unpacked, stored, self.name, self._allowance), _HEAD_BYTES)

    def first_bytes(self, size: int = _HEAD_BYTES) -> bytes:
        """The start of the decompressed bytes."""
        if size <= _BLOCK_BYTES or len(self._start) < _BLOCK_BYTES:
            return self._start[:size]
        return self._read(size)

    def head(self, size: int = _HEAD_BYTES) -> str:
        """`first_bytes` as text, for recognising a format. It is empty for a file that is not text."""
        return self.first_bytes(size).decode(self._start_encoding, "replace") if self._start_encoding else ""

    def text(self) -> str:
        """All of the text, with no newline translation."""
        blocks = list(islice(self.blocks(), limits.MAX_RECORD_CHARS // _BLOCK_BYTES + 1))
        if sum(map(len, blocks)) > limits.MAX_RECORD_CHARS:
            raise MedglossError(
                f"{self.name}: is longer than {limits.MAX_RECORD_CHARS:,} characters, the limit for a "
                "file that is read in one piece. Split it."
            )
        return "".join(blocks)

    def lines(self, *, errors: str = "strict") -> Iterator[str]:
        """The text line by line, each with its own line ending. `errors` is as for `bytes.decode`."""
        with self._open_text(errors) as text, reading(self.name):
            while line := text.readline(limits.MAX_RECORD_CHARS):
                if len(line) == limits.MAX_RECORD_CHARS:
                    raise MedglossError(
                        f"{self.name}: a line is longer than the limit of {len(line):,} characters. "
                        "Save the file with one record a line."
                    )
                yield line

    def blocks(self) -> Iterator[str]:
        """The text in pieces of bounded size, for formats in which lines mean nothing."""
        with self._open_text("strict") as text, reading(self.name):
            while block := text.read(_BLOCK_BYTES):
                yield block

    def local(self) -> Path:
        """A real, decompressed file, which is unpacked into the scratch folder only if need be."""
        if self._decompress is None and isinstance(self._stored, str):
            return Path(self._stored)
        return self._unpacked

    @cached_property
    def _start(self) -> bytes:
        return self._read(_BLOCK_BYTES)

    @cached_property
    def _start_encoding(self) -> str | None:
        return _encoding_of(self._start)

    @cached_property
    def _unpacked(self) -> Path:
        # A member's name is only ever a label: unpacked files get names of our own.
        suffix = self.relative.suffix if re.fullmatch(r"\.[A-Za-z0-9]{1,10}", self.relative.suffix) else ""
        with self.open() as stream, reading(self.name):
            self._scratch.mkdir(parents=True, exist_ok=True)
            handle, name = tempfile.mkstemp(suffix, dir=self._scratch)
            with os.fdopen(handle, "wb") as file:
                shutil.copyfileobj(stream, file, _BLOCK_BYTES)
        return Path(name)

    @cached_property
    def _encoding(self) -> str | None:
        if len(self._start) < _BLOCK_BYTES or not self._start.isascii() or len(self.head()) < _HEAD_BYTES:
            return self._start_encoding
        # ASCII at a byte a character fits every encoding, so the sample is the first text that is not.
        with self.open() as stream, reading(self.name):
            while block := stream.read(_BLOCK_BYTES):
                if not block.isascii():
                    return _encoding_of(block + stream.read(_HEAD_BYTES))
        return self._start_encoding

    def _read(self, size: int) -> bytes:
        with self.open() as stream, reading(self.name):
            return stream.read(size)

    def _open_text(self, errors: str) -> IO[str]:
        if self._encoding is None:
            raise MedglossError(f"{self.name}: is not a text file. Save it as UTF-8 text.")
        return io.TextIOWrapper(self.open(), self._encoding, errors, newline="")


def find_sources(path: Path, scratch: Path, *, on_hidden: OnHidden = lambda name: None) -> Iterator[Source]:
    """Every file at or below `path`, in natural name order, with archives opened.

    Hidden files and folders are left out. `on_hidden` gets the name of each that is not a tool's litter.
    """
    return open_files(list_files(path, scratch, on_hidden), scratch, on_hidden)


def list_files(path: Path, scratch: Path, on_hidden: OnHidden) -> Iterator[File]:
    shown = _own_name(path)
    with reading(str(path)):
        is_folder = path.is_dir()
        if not is_folder and not path.is_file():
            cause = "is not a regular file. Save it to one first" if path.exists() else "does not exist"
            raise MedglossError(f"{path}: {cause}.")
    if not is_folder:
        yield File(str(path), shown, "")
        return
    for file, relative in walk(path, "", {scratch.resolve()}, lambda name: on_hidden(f"{shown}/{name}")):
        yield File(file, f"{shown}/{relative}", relative)


def open_files(files: Iterable[File], scratch: Path, on_hidden: OnHidden) -> Iterator[Source]:
    for path, name, relative in files:
        source = Source(name, PurePosixPath(relative or name), path, scratch, Allowance(path))
        yield from _expand(source, on_hidden, depth=0, folder=relative)


def default_name(path: Path) -> str:
    """The name of a source that does not identify itself: its folder's, or its file's less the suffixes."""
    if path.is_dir():
        return _own_name(path)
    return re.sub(r"(?<=.)\.[A-Za-z][A-Za-z0-9]*$", "", _COMPRESSION_SUFFIX.sub("", _own_name(path)))


def _encoding_of(sample: bytes) -> str | None:
    return chardet.detect(sample, max_bytes=2 * _BLOCK_BYTES, include_encodings=_ENCODINGS)["encoding"]


def _own_name(path: Path) -> str:
    return printable(Path(os.path.normpath(path.absolute())).name)


def _expand(source: Source, on_hidden: OnHidden, *, depth: int, folder: str) -> Iterator[Source]:
    """The source itself, or its members if it is an archive. Their relative paths start with `folder`."""
    if decompress := find_decompressor(source.first_bytes()):
        relative = PurePosixPath(_COMPRESSION_SUFFIX.sub("", str(source.relative)))
        source = replace(source, relative=relative, _decompress=decompress)
    start = source.first_bytes()
    members = None
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        members = zip_members(source.local(), source.name, source._allowance)
    elif start[257:263] in (b"ustar\0", b"ustar ") and b"\0" in start[:257]:
        members = tar_members(source.local(), source.name, source._allowance)
    if members is None:
        yield source
        return
    if depth == limits.MAX_ARCHIVE_DEPTH:
        raise MedglossError(f"{source.name}: archives are nested more than {depth} deep. Unpack them first.")
    for name, opener in visible_members(members, lambda name: on_hidden(f"{source.name}/{name}")):
        relative = PurePosixPath(folder, name)
        member = Source(f"{source.name}/{name}", relative, opener, source._scratch, source._allowance)
        yield from _expand(member, on_hidden, depth=depth + 1, folder=str(relative))
