"""Every document at a path, in batches of bounded size."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import polars as pl

from medgloss import frames
from medgloss.errors import MedglossError
from medgloss.readers.batches import Reject
from medgloss.readers.documents.formats import RECORD_FORMATS, TABLE, find_format, is_companion
from medgloss.readers.documents.options import DocumentOptions
from medgloss.readers.documents.records import Checked, Record, batch_records, rejects_of
from medgloss.readers.documents.table import read_table_file
from medgloss.readers.documents.texts import WHOLE_FILE
from medgloss.readers.sources import Source, default_name, find_sources


@dataclass(frozen=True)
class DocumentBatch:
    """`documents` has the columns of DOCUMENTS, the source's others, and ORIGIN. It can be empty.

    `refused` is as in `Checked`.
    """

    corpus: str
    documents: pl.DataFrame
    rejects: pl.DataFrame
    refused: Sequence[str | None] = ()


def read_documents(
    path: Path, options: DocumentOptions, scratch: Path, *, skip: Collection[str] = ()
) -> Iterator[DocumentBatch]:
    """The records of a file, folder or archive in source order, repeated ids too, in at least one batch.

    `skip` holds the paths of files that were read before. With any, it is no fault if the rest hold nothing.
    """
    if str(path) in skip:
        return
    passed_over: list[tuple[str, str, str]] = []
    own_name = default_name(path)
    corpus = None
    found = _recognised(path, options, scratch, skip, passed_over)
    for name, run in groupby(found, key=lambda each: each[0]):
        corpus = (name != TABLE and RECORD_FORMATS[name].corpus) or own_name
        for documents, rejects, refused in _read(name, (source for _, source in run), options):
            yield DocumentBatch(corpus, documents, pl.concat([rejects, rejects_of(passed_over)]), refused)
            passed_over.clear()
    if corpus is None and not skip:
        example = f" ({passed_over[0][0]}: {passed_over[0][2]})" if passed_over else ""
        raise MedglossError(f"{path}: holds no documents{example}. Check the path, or give --format.")
    if passed_over:
        yield DocumentBatch(
            corpus or own_name, pl.DataFrame(schema=frames.DOCUMENTS | frames.ORIGIN), rejects_of(passed_over)
        )


def _recognised(
    path: Path,
    options: DocumentOptions,
    scratch: Path,
    skip: Collection[str],
    passed_over: list[tuple[str, str, str]],
) -> Iterator[tuple[str, Source]]:
    def on_hidden(name: str) -> None:
        passed_over.append((name, WHOLE_FILE, "the name is hidden; give its own path to read it"))

    for source in find_sources(path, scratch, on_hidden=on_hidden, skip=skip):
        alone = "/" not in source.name
        if alone or not is_companion(source):
            found = find_format(source, options, alone=alone)
            if isinstance(found, Reject):
                passed_over.append((source.name, *found))
            else:
                yield found, source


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
