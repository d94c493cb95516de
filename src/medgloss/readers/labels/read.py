"""Read labelled files of any format into one set."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import polars as pl

from medgloss import frames
from medgloss.errors import MedglossError
from medgloss.progress import progress
from medgloss.readers.bioc import is_bioc
from medgloss.readers.labels.brat import is_brat, is_brat_companion, read_brat
from medgloss.readers.labels.cmeee import is_cmeee, read_cmeee
from medgloss.readers.labels.collection import Collection
from medgloss.readers.labels.conll import is_conll, read_conll
from medgloss.readers.labels.examples import Records
from medgloss.readers.labels.files import LabelFile, find_files
from medgloss.readers.labels.gladis import is_gladis, read_gladis
from medgloss.readers.labels.jsonl import is_jsonl, read_jsonl
from medgloss.readers.labels.medal import is_medal, read_medal
from medgloss.readers.labels.msh_wsd import is_msh_wsd, is_msh_wsd_companion, read_msh_wsd
from medgloss.readers.labels.options import EVERY_OTHER_LABEL, LabelOptions
from medgloss.readers.labels.pairs import is_pairs, read_pairs
from medgloss.readers.labels.passages import read_bioc, read_pubtator
from medgloss.readers.labels.split_names import splits_of_arguments, splits_of_files
from medgloss.readers.pubtator import is_pubtator

_LISTED_LABELS = 60


class Format(NamedTuple):
    recognises: Callable[[LabelFile], bool]
    read: Callable[[LabelFile], Records]


# The first format that recognises a file reads it.
READERS = {
    "brat": Format(is_brat, read_brat),
    "pubtator": Format(lambda file: is_pubtator(file.source), read_pubtator),
    "bioc": Format(lambda file: is_bioc(file.source), read_bioc),
    "msh-wsd": Format(is_msh_wsd, read_msh_wsd),
    "cmeee": Format(is_cmeee, read_cmeee),
    "gladis": Format(is_gladis, read_gladis),
    "jsonl": Format(is_jsonl, read_jsonl),
    "conll": Format(is_conll, read_conll),
    "medal": Format(is_medal, read_medal),
    "pairs": Format(is_pairs, read_pairs),
}


@dataclass(frozen=True)
class LabelledSet:
    """Frames as LABELLED_TEXTS, LABELS and REJECTS describe them, and lines for the closing summary."""

    texts: pl.DataFrame
    labels: pl.DataFrame
    rejects: pl.DataFrame
    notes: tuple[str, ...] = ()


def read_labels(paths: Sequence[Path], options: LabelOptions, scratch: Path) -> LabelledSet:
    """The texts and labels of all the files. `split` is NULL where neither they nor the options give one."""
    collection = Collection(options)
    by_path: defaultdict[Path, list[tuple[LabelFile, Format]]] = defaultdict(list)
    for file in find_files(paths, scratch, lambda name: collection.skip(name, "hidden")):
        if found := _format_of(file, options, collection):
            by_path[file.given].append((file, found))
    with progress("Reading labels", total=sum(map(len, by_path.values())), unit="files") as advance:
        outer_splits = splits_of_arguments([path.name for path in by_path])
        for files, outer in zip(by_path.values(), outer_splits, strict=True):
            splits = splits_of_files([file.source.relative for file, _ in files])
            for (file, found), split in zip(files, splits, strict=True):
                inner = None if file.is_named_directly else split
                collection.add(file.source.name, found.read(file), outer or inner)
                advance(1)

    stated = _renamed(collection, options)
    labels = stated.unique(maintain_order=True)
    if n_repeated := stated.height - labels.height:
        collection.notes["spans that repeat another exactly, kept once"] = n_repeated
    if labels.is_empty():
        raise MedglossError(_why_empty(paths, collection))
    notes = tuple(f"{what}: {count:,}" for what, count in collection.notes.items())
    rejects = pl.DataFrame(collection.rejects, frames.REJECTS, orient="row")
    return LabelledSet(collection.texts(), labels, rejects, notes)


def _format_of(file: LabelFile, options: LabelOptions, collection: Collection) -> Format | None:
    """How to read the file. A folder may also hold files that are no labels, which are reported."""
    if is_msh_wsd_companion(file) or (options.format in (None, "brat") and is_brat_companion(file)):
        return None
    if options.format and file.is_named_directly:
        return READERS[options.format]
    names = [options.format] if options.format else list(READERS)
    if found := next((READERS[name] for name in names if READERS[name].recognises(file)), None):
        return found
    if file.is_named_directly and file.is_blank:
        raise MedglossError(f"{file.source.name}: is empty. Export it again.")
    if file.is_named_directly:
        raise MedglossError(
            f"{file.source.name}: is in no format for labels that medgloss knows ({', '.join(READERS)}). "
            "JSON Lines needs `text` and `spans`; a table needs `term`, and `concept_name` or `concept_id`; "
            "a table of mentions with offsets lacks their texts, and is read only with --format pairs; "
            "CoNLL needs the token first and the tag last, parted by spaces or tabs. "
            "If the format is one of these, name it with --format."
        )
    collection.skip(file.source.name, f"not {options.format or 'in a format for labels'}")
    return None


def _renamed(collection: Collection, options: LabelOptions) -> pl.DataFrame:
    new_names = options.new_names()
    fallback = new_names.pop(EVERY_OTHER_LABEL, None)
    present = sorted(filter(None, collection.label_names))
    for option, names in (("--rename", new_names), ("--drop", options.drop)):
        if present and (unknown := [name for name in names if name not in collection.label_names]):
            more = f" and {len(present) - _LISTED_LABELS:,} more" if len(present) > _LISTED_LABELS else ""
            raise MedglossError(
                f"{option} names {unknown[0]!r}, but no span has that label. "
                f"The labels are: {', '.join(present[:_LISTED_LABELS])}{more}."
            )
    names_now = {name: new_names.get(name, fallback or name) for name in present}
    return collection.labels().with_columns(pl.col("label").replace(names_now))


def _why_empty(paths: Sequence[Path], collection: Collection) -> str:
    start = f"{', '.join(map(str, paths))}: no labelled span could be read."
    if collection.label_names and collection.label_names <= set(collection.options.drop):
        return f"{start} --drop names every label; keep at least one."
    if collection.rejects:
        file, place, reason = collection.rejects[0]
        return f"{start} Rejected: {len(collection.rejects):,}; the first is {file}, {place}: {reason}."
    if collection.texts().height:
        return f"{start} No text has one; for plain texts, use `medgloss ingest corpus`."
    return f"{start} There are no records. Give files with labels (for brat, the .ann files)."
