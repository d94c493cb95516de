"""The UMLS's pipe-separated files, parsed a block at a time on several threads."""

import codecs
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import polars as pl
import pyarrow as pa
from pyarrow import csv

from medgloss.errors import MedglossError
from medgloss.progress import progress
from medgloss.readers.batches import Reject, rejects_frame
from medgloss.readers.sources import Source

_BLOCK_BYTES = 1 << 24
_MAX_HELD_BYTES = 1 << 26
_MAX_THREADS = 8
_PLAIN_PIPES = csv.ParseOptions(delimiter="|", quote_char=False, ignore_empty_lines=False)


@dataclass(frozen=True)
class Layout:
    """A file's columns, those that are read and must be filled, and those that are read and may be empty.

    `END` is the empty field after a row's last pipe.
    """

    columns: str
    required: str
    optional: str = ""


@dataclass(frozen=True)
class _Parsed:
    rows: pl.DataFrame
    n_lines: int
    # By line within the block, from 1.
    faults: list[tuple[int, str]]


def read_rrf(
    parts: Sequence[Source],
    layout: Layout,
    rejects: list[pl.DataFrame],
    shape: Callable[[pl.DataFrame], pl.DataFrame] = lambda rows: rows,
) -> Iterator[pl.DataFrame]:
    """The rows of a file, or of its parts joined as bytes, each block passed through `shape`.

    Neighbouring rows with the same first field come in one block. Malformed rows are added to `rejects`.
    """
    if not parts:
        yield shape(_parse(b"", layout))
        return
    file, first_line = parts[0].name, 0
    with progress(f"Reading {parts[0].relative.name}", unit="rows") as advance:
        for parsed in _in_order(lambda block: _read_block(block, layout, shape), _blocks(parts, layout)):
            faults = [Reject(f"line {first_line + line}", reason) for line, reason in parsed.faults]
            if len(faults) > max(parsed.n_lines // 2, 100):
                raise MedglossError(
                    f"{file}, {faults[0].place}: {faults[0].reason}, and most rows after it are malformed. "
                    "Give the file as it was issued: UTF-8, with a pipe after each field."
                )
            rejects.extend([rejects_frame(file, faults)] if faults else [])
            first_line += parsed.n_lines
            advance(parsed.n_lines)
            yield parsed.rows


def _in_order(work: Callable[[bytes], _Parsed], blocks: Iterator[bytes]) -> Iterator[_Parsed]:
    """Like `Executor.map`, but reading only a few blocks ahead."""
    n_threads = min(pl.thread_pool_size(), _MAX_THREADS)
    with ThreadPoolExecutor(n_threads) as pool:
        pending: deque[Future[_Parsed]] = deque()
        for block in blocks:
            pending.append(pool.submit(work, block))
            if len(pending) > n_threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _blocks(parts: Sequence[Source], layout: Layout) -> Iterator[bytes]:
    rest = b""
    for part in parts:
        with part.open() as stream:
            while fresh := stream.read(_BLOCK_BYTES):
                rest += fresh
                if len(rest) < _BLOCK_BYTES:
                    continue
                cut = rest.rfind(b"\n") + 1 if len(rest) > _MAX_HELD_BYTES else _last_group(rest)
                if len(rest) - cut > _MAX_HELD_BYTES:
                    raise MedglossError(
                        f"{part.name}: a line is longer than the limit of {_MAX_HELD_BYTES:,} bytes, so this "
                        "is no RRF file. Give the file as it was issued."
                    )
                yield rest[:cut]
                rest = rest[cut:]
    last_line = rest.rpartition(b"\n")[2]
    if last_line.strip(b"\x1a \r") and last_line.count(b"|") < layout.columns.count(" "):
        raise MedglossError(
            f"{parts[-1].name}: is cut off in the middle of a row, or a later part of it is missing. "
            "Download it again."
        )
    yield rest


def _last_group(block: bytes) -> int:
    """Where the run of lines starts that share the last whole line's first field."""
    end = block.rfind(b"\n") + 1
    start = block.rfind(b"\n", 0, max(end - 1, 0)) + 1
    key = block[start : block.find(b"|", start, end) + 1]
    while start and key and block.startswith(key, before := block.rfind(b"\n", 0, start - 1) + 1):
        start = before
    return start


def _read_block(block: bytes, layout: Layout, shape: Callable[[pl.DataFrame], pl.DataFrame]) -> _Parsed:
    try:
        rows = _parse(block, layout)
        if not any(rows.select(pl.col(layout.required.split()).has_nulls()).row(0)):
            return _Parsed(shape(rows), rows.height, [])
    except pa.ArrowInvalid:
        pass
    lines = block.removeprefix(codecs.BOM_UTF8).removesuffix(b"\n").split(b"\n")
    columns = layout.columns.split()
    required = {columns.index(column): column for column in layout.required.split()}
    sound, faults = [], []
    for number, raw in enumerate(lines, 1):
        if not (line := raw.replace(b"\r", b" ").strip()):
            continue
        if fault := _fault(line, len(columns), required):
            faults.append((number, fault))
        else:
            sound.append(line + b"\n")
    return _Parsed(shape(_parse(b"".join(sound), layout)), len(lines), faults)


def _fault(line: bytes, n_columns: int, required: dict[int, str]) -> str | None:
    try:
        fields = line.decode().split("|")
    except UnicodeDecodeError:
        return "the row is not UTF-8"
    if len(fields) != n_columns:
        return f"the row has {len(fields) - 1} pipes where it should have {n_columns - 1}"
    return next((f"the row has no {column}" for index, column in required.items() if not fields[index]), None)


def _parse(block: bytes, layout: Layout) -> pl.DataFrame:
    used = f"{layout.required} {layout.optional}".split()
    if not block.removeprefix(codecs.BOM_UTF8):
        return pl.DataFrame(schema=dict.fromkeys(used, pl.String))
    table = csv.read_csv(
        pa.BufferReader(block),
        csv.ReadOptions(column_names=layout.columns.split(), use_threads=False),
        _PLAIN_PIPES,
        csv.ConvertOptions(
            column_types=dict.fromkeys(used, pa.string()),
            include_columns=used,
            null_values=[""],
            strings_can_be_null=True,
        ),
    )
    return pl.DataFrame(table)
