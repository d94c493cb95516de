"""Adding concepts to a column of a user's table."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import polars as pl

from medgloss.annotation.corrector import Corrector
from medgloss.errors import MedglossError
from medgloss.frames import schema
from medgloss.linking.links import Linker
from medgloss.linking.spans import rank_spans
from medgloss.progress import progress
from medgloss.readers.headers import column_key
from medgloss.readers.sources import find_sources
from medgloss.readers.tables import as_text, find_column, read_table
from medgloss.terminology.build import LONGEST_NAME
from medgloss.terminology.terminology import Terminology
from medgloss.text.batch import TextBatch

# A terminology, with a linker for each language.
Linkers = tuple[Terminology, Mapping[str, Linker]]

_ADDED = schema(
    {
        "concept_id": pl.String,
        "concept_name": pl.String,
        "score": pl.Float64,
        "method": pl.String,
        "terminology": pl.String,
    }
)
_TERM_COLUMNS = "term terms mention phrase diagnosis procedure text name 原始词 诊断 手术".split()
_STRINGS_AT_ONCE = 20_000
_TITLE_ROWS = 5


@dataclass(frozen=True)
class Table:
    """All the rows of a file, the `column` that has its terms, and `notes` on sheets that are left out."""

    rows: pl.DataFrame
    column: str
    notes: list[str]

    @classmethod
    def read(cls, path: Path, column: str | None) -> "Table":
        """A row that cannot be read is an error, since the result must have every row."""
        if path.is_dir():
            raise MedglossError(f"{path}: is a folder. Name one CSV, TSV, xlsx or Parquet file.")
        with tempfile.TemporaryDirectory() as scratch:
            sources = list(islice(find_sources(path, Path(scratch)), 2))
            if len(sources) != 1:
                raise MedglossError(
                    f"{path}: is an archive that does not hold just one file. Unpack it first."
                )
            expected = [column] if column else _TERM_COLUMNS
            batches = list(read_table(sources[0], expected=expected, short_rows=True, every_row=True))
        notes = []
        for file, place, reason in pl.concat(batch.rejects for batch in batches).rows():
            if not reason.startswith("the sheet"):
                raise MedglossError(
                    f"{file}, {place}: {reason}. Correct it, or save the table again as xlsx or CSV."
                )
            notes.append(f"{file}, {place}: {reason}.")
        rows = _below_title(pl.concat(batch.rows for batch in batches), expected)
        return cls(rows, _term_column(rows, column, path), notes)

    @property
    def terms(self) -> pl.Series:
        return as_text(self.rows[self.column]).str.strip_chars().replace("", None).alias("text")


def link_terms(
    terms: pl.Series, linkers: Sequence[Linkers], corrector: Corrector | None = None
) -> pl.DataFrame:
    """For each term's `row` in order, a row for each of its concepts, or one with none.

    Each distinct term is linked once, to each terminology on its own.
    """
    distinct = terms.drop_nulls().unique(maintain_order=True).alias("text")
    distinct = distinct.filter(distinct.str.len_chars() <= LONGEST_NAME)
    found = [pl.DataFrame(schema={"text": pl.String, **_ADDED})]
    with progress("Linking", total=len(distinct), unit="terms") as advance:
        for first in range(0, len(distinct), _STRINGS_AT_ONCE):
            part = distinct.slice(first, _STRINGS_AT_ONCE)
            found += (
                each.select(found[0].columns).cast(found[0].schema)
                for each in _links(part, linkers, corrector)
            )
            advance(len(part))
    links = pl.concat(found).unique(["text", "concept_id"], keep="first", maintain_order=True)
    unlinked = pl.when(pl.col("text").is_not_null()).then(pl.lit("unlinked"))
    return (
        terms.to_frame("text")
        .with_row_index("row")
        .join(links, on="text", how="left", maintain_order="left_right")
        .with_columns(pl.col("score").round(4), pl.col("method").fill_null(unlinked))
        .drop("text", *["terminology"] * (len(linkers) == 1))
    )


def with_links(rows: pl.DataFrame, links: pl.DataFrame) -> pl.DataFrame:
    """The table's own columns stay as they are, so a new one whose name is taken gets `linked_` before it."""
    result = rows[links["row"]]
    for column in links.drop("row"):
        name = column.name
        while column_key(name) in map(column_key, result.columns):
            name = f"linked_{name}"
        result = result.with_columns(column.alias(name))
    return result


def _links(
    terms: pl.Series, linkers: Sequence[Linkers], corrector: Corrector | None
) -> Iterator[pl.DataFrame]:
    if corrector:
        fixed = corrector.lookup(terms)
        is_pinned = pl.col("concept_id").is_not_null()
        method = pl.when(is_pinned).then(pl.lit("pinned")).otherwise(pl.lit("blocked"))
        yield fixed.with_columns(
            terms.gather(fixed["query"]), score=pl.when(is_pinned).then(1), method=method
        )
        terms = terms.filter(~terms.is_in(terms.gather(fixed["query"]).implode()))
    batch = TextBatch(terms)
    spans = terms.to_frame().with_columns(
        doc=pl.int_range(pl.len(), dtype=pl.Int32),
        start_char=pl.lit(0, pl.Int32),
        end_char=pl.col("text").str.len_chars().cast(pl.Int32),
        types=pl.lit([], pl.List(pl.String)),
    )
    for terminology, by_language in linkers:
        for language, linker in by_language.items():
            if len(own := batch.in_language(spans, language)):
                chosen = rank_spans(batch, own, linker).filter("chosen")
                yield terminology.index.describe(chosen, "concept_id", "concept_name").with_columns(
                    own["text"].gather(chosen["query"]), terminology=pl.lit(terminology.name)
                )


def _below_title(rows: pl.DataFrame, expected: Sequence[str]) -> pl.DataFrame:
    """In a table of one column, a title is as wide as the header, and only its name tells them apart."""
    if rows.dtypes != [pl.String] or find_column(rows.columns, *expected):
        return rows
    for at, cell in enumerate(rows.to_series().head(_TITLE_ROWS).fill_null("")):
        if find_column([cell], *expected):
            return rows.slice(at + 1).rename({rows.columns[0]: cell.strip()})
    return rows


def _term_column(rows: pl.DataFrame, given: str | None, path: Path) -> str:
    """The column named, else one with a usual name, else the only one that holds words."""
    worded = [
        each.name for each in rows if each.dtype == pl.String and each.str.contains(r"\p{L}{3}|\p{Han}").any()
    ]
    worded = rows.columns if rows.width == 1 else worded
    # Beside a column of diagnoses, one headed "name" holds the patients'.
    usual = [
        name for name in rows.columns if column_key(name) in _TERM_COLUMNS and column_key(name) != "name"
    ]
    possible = [find_column(rows.columns, given)] if given else usual or worded
    if len(possible) == 1 and possible[0]:
        return possible[0]
    cause = f"has no column {given!r}" if given else "does not show which column has the terms"
    names = ", ".join(name[:30] for name in rows.columns[:30])
    raise MedglossError(f"{path}: {cause}. Name one with --column. It has: {names}.")
