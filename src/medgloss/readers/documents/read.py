"""Every document at a path, in batches of bounded size."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, groupby
from pathlib import Path

import numpy as np
import polars as pl

from medgloss import frames
from medgloss.errors import MedglossError
from medgloss.neural.batches import chunk_by_size
from medgloss.readers.batches import Reject
from medgloss.readers.documents.formats import RECORD_FORMATS, TABLE, find_format, is_companion
from medgloss.readers.documents.options import DocumentOptions
from medgloss.readers.documents.records import Checked, Record, batch_records, rejects_of
from medgloss.readers.documents.table import read_table_file
from medgloss.readers.documents.texts import WHOLE_FILE
from medgloss.readers.sources import File, Source, default_name, list_files, open_files
from medgloss.readers.streams import reading

_HIDDEN = (WHOLE_FILE, "the name is hidden; give its own path to read it")
# A group takes about half a second to read. Opening and recognising a file costs as much as so many bytes.
_GROUP_BYTES, _BYTES_A_FILE = 8_000_000, 8_000


@dataclass(frozen=True)
class DocumentBatch:
    """`documents` has the columns of DOCUMENTS, the source's others, and ORIGIN. It can be empty.

    `refused` is as in `Checked`.
    """

    corpus: str
    documents: pl.DataFrame
    rejects: pl.DataFrame
    refused: Sequence[str | None] = ()

    @classmethod
    def empty(cls, corpus: str, rejects: pl.DataFrame) -> "DocumentBatch":
        return cls(corpus, pl.DataFrame(schema=frames.DOCUMENTS | frames.ORIGIN), rejects)


ReadGroup = Callable[[Sequence[File]], Iterator[DocumentBatch]]
Spread = Callable[[ReadGroup, Sequence[Sequence[File]]], Iterable[Iterable[DocumentBatch]]]


def read_documents(
    path: Path, options: DocumentOptions, scratch: Path, *, skip: Collection[str] = (), spread: Spread = map
) -> Iterator[DocumentBatch]:
    """The records of a file, folder or archive in source order, repeated ids too, in at least one batch.

    `skip` holds the paths of files that were read before. With any, it is no fault if the rest hold nothing.
    `spread` reads groups of files as `map` would, and may do so in other processes.
    """
    hidden: list[str] = []
    files = [file for file in list_files(path, scratch, hidden.append) if file.path not in skip]
    own_name, corpus = default_name(path), None
    passed_over = [rejects_of([(name, *_HIDDEN) for name in hidden])]
    for batch in chain.from_iterable(
        spread(partial(_read_group, own_name, options, scratch), _groups(files))
    ):
        passed_over.append(batch.rejects)
        if batch.corpus:
            corpus = batch.corpus
            yield replace(batch, rejects=pl.concat(passed_over))
            passed_over = [batch.rejects.clear()]
    rest = pl.concat(passed_over)
    if corpus is None and not skip:
        example = "".join(f" ({file}: {reason})" for file, _, reason in rest.head(1).iter_rows())
        raise MedglossError(f"{path}: holds no documents{example}. Check the path, or give --format.")
    if len(rest):
        yield DocumentBatch.empty(corpus or own_name, rest)


def _groups(files: Sequence[File]) -> list[Sequence[File]]:
    sizes = []
    for file in files:
        with reading(file.name):
            sizes.append(os.stat(file.path).st_size + _BYTES_A_FILE)  # noqa: PTH116
    return [files[rows] for rows in chunk_by_size(np.array(sizes, np.int64), _GROUP_BYTES)]


def _read_group(
    own_name: str, options: DocumentOptions, scratch: Path, files: Sequence[File]
) -> Iterator[DocumentBatch]:
    """A last batch with no corpus lists the files that were passed over after the last one read."""
    passed_over: list[tuple[str, str, str]] = []

    def recognised() -> Iterator[tuple[str, Source]]:
        for source in open_files(files, scratch, lambda name: passed_over.append((name, *_HIDDEN))):
            alone = "/" not in source.name
            if alone or not is_companion(source):
                found = find_format(source, options, alone=alone)
                if isinstance(found, Reject):
                    passed_over.append((source.name, *found))
                else:
                    yield found, source

    for name, run in groupby(recognised(), key=lambda each: each[0]):
        corpus = (name != TABLE and RECORD_FORMATS[name].corpus) or own_name
        for documents, rejects, refused in _read(name, (source for _, source in run), options):
            yield DocumentBatch(corpus, documents, pl.concat([rejects, rejects_of(passed_over)]), refused)
            passed_over.clear()
    if passed_over:
        yield DocumentBatch.empty("", rejects_of(passed_over))


def _read(name: str, sources: Iterable[Source], options: DocumentOptions) -> Iterator[Checked]:
    if name == TABLE:
        return (batch for source in sources for batch in read_table_file(source, options))
    records = ((source.name, record) for source in sources for record in _records(name, source, options))
    return batch_records(records, RECORD_FORMATS[name].fields)


def _records(name: str, source: Source, options: DocumentOptions) -> Iterator[Record | Reject]:
    """A file's records. A wrong `--format` is an error, where it would otherwise give none in silence."""
    known = RECORD_FORMATS[name]
    found = False
    for record in known.read(source, options):
        found = True
        yield record
    if options.format and not found and not known.recognise(source):
        raise MedglossError(f"{source.name}: holds no {name} records. Change --format, or leave it out.")
