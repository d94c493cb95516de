"""Byte streams that stop at the unpacking limit, and report damage as a MedglossError."""

import bz2
import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any, cast

from isal import igzip, isal_zlib

from medgloss.errors import MedglossError
from medgloss.readers import limits

Opener = Callable[[], IO[bytes]]
Decompressor = Callable[[IO[bytes]], Any]

_DECOMPRESSORS: dict[bytes, Decompressor] = {
    b"\x1f\x8b\x08": igzip.open,
    b"\xfd7zXZ\x00": lzma.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
}
_MAGIC = tuple(_DECOMPRESSORS)
# zipfile raises RuntimeError for an encrypted member or an unknown method, and ValueError for a bad offset.
_READ_ERRORS: tuple[type[Exception], ...] = (
    OSError,
    EOFError,
    RuntimeError,
    ValueError,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    cast(type[Exception], isal_zlib.error),  # Its stub declares an instance.
)


def find_decompressor(start: bytes) -> Decompressor | None:
    """What opens a stream that starts with these bytes, or None if it is not compressed."""
    if not start.startswith(_MAGIC):
        return None
    return next(opener for magic, opener in _DECOMPRESSORS.items() if start.startswith(magic))


@dataclass
class Allowance:
    """How many bytes one file on disk may unpack to, with all that is nested in it."""

    path: str
    spent: int = 0

    @cached_property
    def limit(self) -> int:
        size = Path(self.path).stat().st_size
        return max(limits.UNPACKED_BYTES_ALWAYS_ALLOWED, limits.MAX_UNPACKED_RATIO * size)

    def check(self, n_bytes: int, name: str) -> None:
        if n_bytes > self.limit:
            raise MedglossError(
                f"{name}: unpacks to more than {self.limit:,} bytes, the limit for a file of this size. "
                "If it is genuine, unpack it yourself and give the result."
            )

    def spend(self, n_bytes: int, name: str) -> None:
        self.spent += n_bytes
        self.check(self.spent, name)


class Unpacking(io.RawIOBase):
    """The bytes of `unpacked`, which draws on `stored`. Closing it closes both."""

    def __init__(self, unpacked: IO[bytes], stored: IO[bytes], name: str, allowance: Allowance) -> None:
        self._unpacked, self._stored, self._name, self._allowance = unpacked, stored, name, allowance
        self._position = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with reading(self._name):
            block = self._unpacked.read(len(buffer))
            self._position += len(block)
            self._allowance.check(self._position, self._name)
        buffer[: len(block)] = block
        return len(block)

    def close(self) -> None:
        self._unpacked.close()
        self._stored.close()
        super().close()


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn the faults of reading, unpacking and decoding a file into a message that names it."""
    try:
        yield
    except UnicodeError:
        raise MedglossError(
            f"{name}: has bytes that do not fit its text encoding. Save it as UTF-8."
        ) from None
    except _READ_ERRORS as error:
        if isinstance(error, OSError) and error.strerror:
            raise MedglossError(f"{name}: cannot be read: {error.strerror}.") from error
        if "password required" in str(error):
            raise MedglossError(f"{name}: is encrypted. Unpack it first.") from error
        raise MedglossError(f"{name}: is damaged or cut off ({error}). Download or pack it again.") from error
