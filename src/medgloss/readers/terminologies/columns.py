"""Tables whose columns go by several names."""

from collections.abc import Mapping, Sequence

import polars as pl

from medgloss.errors import MedglossError
from medgloss.readers.delimited import find_layout
from medgloss.readers.sources import Source
from medgloss.readers.tables import as_piped_text, find_column, read_table, table_kind

# Each field's possible headers, the likeliest first.
Spellings = Mapping[str, Sequence[str]]


def header_of(source: Source, spellings: Spellings) -> list[str]:
    """A table's headers; none for a file with no text."""
    if table_kind(source) != "csv":
        return next(read_table(source, expected=_all(spellings))).rows.columns
    layout = find_layout(source, _all(spellings))
    return layout.header if layout else []


def has_fields(source: Source, spellings: Spellings, required: Sequence[str]) -> bool:
    """Whether a table has a column for each required field."""
    return set(required) <= _locate(header_of(source, spellings), spellings).keys()


def read_fields(
    source: Source, spellings: Spellings, required: Sequence[str], *, short_rows: bool = False
) -> tuple[pl.DataFrame, list[pl.DataFrame]]:
    """Every field as tidy text, NULL where blank or absent, with each row's `place`; and the rejects."""
    parts, rejects = [], []
    for batch in read_table(source, expected=_all(spellings), short_rows=short_rows):
        columns = _locate(batch.rows.columns, spellings)
        if missing := [field for field in required if field not in columns]:
            raise MedglossError(
                f"{source.name}: has no {' or '.join(missing)} column among {describe(batch.rows.columns)}. "
                "Rename a column in its header."
            )
        texts = {field: as_piped_text(batch.rows[column], source) for field, column in columns.items()}
        parts.append(pl.DataFrame({**texts, "place": batch.places}))
        rejects.append(batch.rejects)
    rows = pl.concat(parts).with_columns(tidy(pl.col(list(columns))).replace("", None))
    absent = [pl.lit(None, pl.String).alias(field) for field in spellings if field not in columns]
    return rows.with_columns(absent), rejects


def tidy(text: pl.Expr) -> pl.Expr:
    """Text as a cell shows it: accents composed, nothing invisible, and single spaces between words."""
    visible = text.str.normalize("NFC").str.replace_all(r"[\u200b\ufeff\u00ad]", "")
    return visible.str.replace_all(r"[\s\p{Cc}]{2,}|[\s\p{Cc}--[ ]]", " ").str.strip_chars()


def semantic_types(rows: pl.DataFrame) -> pl.DataFrame:
    """A row for each concept's types. `DISEASE` and `Disease.` take the commonest spelling of `disease`."""
    kind = pl.col("semantic_type")
    types = items(rows, "semantic_type", "semantic_type")
    key = kind.str.normalize("NFKC").str.to_lowercase().str.strip_chars_end(".")
    spellings = (
        types.group_by(kind, maintain_order=True).len().sort("len", descending=True, maintain_order=True)
    )
    usual = spellings.select(kind, usual=kind.first().over(key))
    return types.with_columns(kind.replace(usual["semantic_type"], usual["usual"]))


def describe(columns: Sequence[str]) -> str:
    """Headers for a message. A long one is left out, as it may be a document's text."""
    return ", ".join(column if len(column) <= 30 else "..." for column in columns[:30])


def items(rows: pl.DataFrame, field: str, alias: str, *others: str) -> pl.DataFrame:
    """A row for each of the values that `|` joins in a field, with its `concept_id`."""
    lists = rows.drop_nulls(field).select("concept_id", pl.col(field).str.split("|").alias(alias), *others)
    return lists.explode(alias).with_columns(pl.col(alias).str.strip_chars()).filter(pl.col(alias) != "")


def refused(rows: pl.DataFrame, source: Source, reason: str) -> pl.DataFrame:
    """Rows as rejects."""
    return rows.with_columns(file=pl.lit(source.name), reason=pl.lit(reason)).select(
        "file", "place", "reason"
    )


def _all(spellings: Spellings) -> list[str]:
    return [header for headers in spellings.values() for header in headers]


def _locate(columns: Sequence[str], spellings: Spellings) -> dict[str, str]:
    """Each field's column. A column serves the first field that it fits."""
    located: dict[str, str] = {}
    for field, headers in spellings.items():
        if column := find_column([c for c in columns if c not in located.values()], *headers):
            located[field] = column
    return located
