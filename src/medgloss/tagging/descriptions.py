"""What labels mean, in words: from the user's file, or from the Semantic Network."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from medgloss.errors import MedglossError
from medgloss.readers.sources import find_sources
from medgloss.readers.terminologies.columns import read_fields
from medgloss.tagging.options import TaggerOptions
from medgloss.terminology.terminology import Terminology

_SPELLINGS = {
    "label": ("label", "type", "tag"),
    "name": ("name",),
    "definition": ("definition", "description"),
    "question": ("question",),
}
_PHRASES = {
    "en": ("other words", "start of {}", "inside {}"),
    "zh": ("其他", "{}开始词", "{}中间词"),
}

_Row = dict[str, str | None]


@dataclass(frozen=True, kw_only=True)
class Description:
    name: str
    definition: str | None
    question: str


def describe_labels(
    labels: Sequence[str], options: TaggerOptions, terminologies: Sequence[Terminology]
) -> list[Description]:
    """A label that the file does not define takes the definition of the semantic type of its name."""
    rows = _read_file(Path(options.label_file).expanduser(), labels) if options.label_file else {}
    types = [
        row
        for terminology in terminologies
        for row in terminology.scan("semantic_types").drop_nulls("definition").collect().iter_rows(named=True)
    ]
    described = []
    for label in labels:
        row = rows.get(label, {})
        kind = _semantic_type(row.get("name") or label, types)
        name = (
            row.get("name")
            or (kind["name"] if kind.get("type_id") == label else None)
            or " ".join(_words(label))
        )
        definition = row.get("definition") or kind.get("definition")
        if options.uses_knowledge and options.definitions and not definition:
            raise MedglossError(
                f"The label {label!r} has no definition, and no loaded semantic type has its name. Give "
                "--label-file, a table with the columns label, name and definition; or add --no-definitions."
            )
        described.append(
            Description(
                name=name or label, definition=definition, question=row.get("question") or name or label
            )
        )
    return described


def name_tags(descriptions: Sequence[Description], language: str) -> list[str]:
    outside, *parts = _PHRASES[language]
    return [outside, *(part.format(each.name) for each in descriptions for part in parts)]


def _read_file(path: Path, labels: Sequence[str]) -> dict[str, _Row]:
    with TemporaryDirectory() as scratch:
        tables = [read_fields(source, _SPELLINGS, ["label"]) for source in find_sources(path, Path(scratch))]
    if len(tables) != 1:
        raise MedglossError(f"{path}: holds {len(tables)} files. Give one table as --label-file.")
    table, rejects = tables[0]
    for reject in pl.concat(rejects).iter_rows(named=True):
        raise MedglossError(f"{path}, {reject['place']}: {reject['reason']}. Correct that row.")
    if not any(table[field].count() for field in _SPELLINGS if field != "label"):
        raise MedglossError(
            f"{path}: has no name, definition or question. Add a column with one of these headers."
        )
    spelt = {label.casefold(): label for label in labels}
    rows: dict[str, _Row] = {}
    for row in table.drop_nulls("label").iter_rows(named=True):
        place, written = row.pop("place"), row.pop("label")
        label = written if written in labels else spelt.get(written.casefold(), written)
        if rows.setdefault(label, row) != row:
            raise MedglossError(
                f"{path}, {place}: describes the label {label!r} a second time. Keep one row."
            )
    if not rows.keys() & set(labels):
        raise MedglossError(
            f"{path}: has none of the dataset's labels. Give a row to each of {', '.join(labels)}."
        )
    return rows


def _semantic_type(name: str, types: Sequence[_Row]) -> _Row:
    """The type with that id, or else the one with the shortest name that holds all the name's words."""
    wanted = set(_words(name))
    fitting = [
        each
        for each in types
        if each["type_id"] == name or (wanted and wanted <= set(_words(each["name"] or "")))
    ]
    return min(fitting, key=lambda each: (len(each["name"] or ""), each["name"]), default={})


def _words(label: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", label).lower())
