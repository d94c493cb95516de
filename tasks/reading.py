"""Reading a folder's files in worker processes, since parsers hold the interpreter."""

from collections import deque
from collections.abc import Collection, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import polars as pl

from medgloss.readers.documents.options import DocumentOptions
from medgloss.readers.documents.read import DocumentBatch, ReadGroup, read_documents
from medgloss.readers.sources import File
from medgloss.storage.workspace import Workspace

# With fewer groups of files, starting processes takes longer than they save.
_WORTH_PROCESSES = 6

# Batches without their documents, each beside the file that holds those.
Spilt = list[tuple[DocumentBatch, Path]]


def read_paths(
    workspace: Workspace, paths: Iterable[Path], options: DocumentOptions, skip: Collection[str] = ()
) -> Generator[DocumentBatch, None, None]:
    with workspace.scratch() as scratch:
        spread = partial(_spread, workspace.settings.cores, scratch)
        for path in paths:
            yield from read_documents(path, options, scratch, skip=skip, spread=spread)


def _spread(
    cores: int, scratch: Path, read: ReadGroup, groups: Sequence[Sequence[File]]
) -> Iterator[Iterator[DocumentBatch]]:
    """Only a few groups are read ahead, and they wait on disk."""
    if cores == 1 or len(groups) < _WORTH_PROCESSES:
        yield from map(read, groups)
        return
    from medgloss.tasks.processes import in_processes

    count = min(cores, len(groups))
    spill = in_processes(_spill, count)
    with ThreadPoolExecutor(count) as callers:
        started = (callers.submit(spill, read, group, scratch / str(n)) for n, group in enumerate(groups))
        ahead: deque[Future[Spilt]] = deque(islice(started, 2 * count))
        try:
            while ahead:
                spilt = ahead.popleft().result()
                ahead += islice(started, 1)
                yield _take_up(spilt)
        finally:
            callers.shutdown(cancel_futures=True)


def _spill(read: ReadGroup, files: Sequence[File], stem: Path) -> Spilt:
    spilt = []
    for number, batch in enumerate(read(files)):
        path = stem.with_suffix(f".{number}.arrow")
        batch.documents.write_ipc(path, compression="lz4")
        spilt.append((replace(batch, documents=pl.DataFrame()), path))
    return spilt


def _take_up(spilt: Spilt) -> Iterator[DocumentBatch]:
    for batch, path in spilt:
        documents = pl.read_ipc(path.read_bytes())
        path.unlink()
        yield replace(batch, documents=documents)
