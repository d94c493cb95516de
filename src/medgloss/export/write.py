"""An export, from the filters to the finished file."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from duckdb import DuckDBPyConnection

from medgloss.export.bioc import write_bioc_json, write_bioc_xml
from medgloss.export.brat import is_brat_export, write_brat
from medgloss.export.destination import new_file, new_folder
from medgloss.export.jsonl import write_jsonl
from medgloss.export.omop import Coverage, write_note_nlp
from medgloss.export.options import OmopOptions, Selection
from medgloss.export.pubtator import write_pubtator
from medgloss.export.selection import choose, value_of
from medgloss.export.table import write_mentions
from medgloss.spreadsheets import SUFFIXES

_WRITERS: dict[str, Callable[[DuckDBPyConnection, Path], None]] = {
    "pubtator": write_pubtator,
    "bioc": write_bioc_xml,
    "bioc-json": write_bioc_json,
    "brat": write_brat,
    "jsonl": write_jsonl,
    **{suffix[1:]: partial(write_mentions, suffix=suffix) for suffix in SUFFIXES},
}


@dataclass(frozen=True)
class Exported:
    n_documents: int
    n_mentions: int
    coverage: Coverage | None


def write_export(
    database: DuckDBPyConnection,
    out: Path,
    format: str,
    selection: Selection,
    omop: OmopOptions,
    *,
    ids: Path,
    replace: bool,
) -> Exported:
    """`ids` is the folder that remembers OMOP's ids."""
    destination = partial(new_folder, is_own=is_brat_export) if format == "brat" else new_file
    coverage = None
    with destination(out, replace=replace) as new:
        choose(database, selection)
        if format == "omop":
            coverage = write_note_nlp(database, new, omop, ids)
        else:
            _WRITERS[format](database, new)
        counts = [
            value_of(database, f"SELECT count(*) FROM chosen_{view}") for view in ("documents", "mentions")
        ]
    return Exported(counts[0], counts[1], coverage)
