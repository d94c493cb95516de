"""Documents from the rows of a table, whether a file's or a query's."""

from collections.abc import Callable, Iterator
from functools import partial

import polars as pl

from medgloss import frames
from medgloss.readers.documents.columns import Roles, expected_names, find_roles
from medgloss.readers.documents.dates import NO_DATE, DateReader
from medgloss.readers.documents.ids import ContentIds
from medgloss.readers.documents.options import DocumentOptions
from medgloss.readers.documents.records import Checked, check, frame_of, join_sections
from medgloss.readers.sources import Source
from medgloss.readers.tables import TableBatch, as_text, read_table


def read_table_file(source: Source, options: DocumentOptions) -> Iterator[Checked]:
    return table_documents(
        source.name, partial(read_table, source, expected=expected_names(options)), options
    )


def table_documents(
    file: str, batches: Callable[[], Iterator[TableBatch]], options: DocumentOptions
) -> Iterator[Checked]:
    """`batches` reads the table from its start. It is called again only to settle the order of dates."""
    roles: Roles | None = None
    ids = ContentIds()
    date_column = ""
    dates = DateReader(file, options.date_order, lambda: ((b.rows[date_column], b.places) for b in batches()))
    for batch in batches():
        if not batch.rows.width:
            yield check(pl.DataFrame(schema=frames.DOCUMENTS | frames.ORIGIN), batch.rejects)
            continue
        roles = roles or find_roles(file, batch.rows, options)
        documents = _documents(file, batch, roles)
        unread = pl.repeat(False, documents.height, eager=True)
        if date_column := roles.date or "":
            days, unread = dates.read(batch.rows[date_column], batch.places)
            documents = documents.with_columns(date=days)
        if not roles.doc_id:
            documents = documents.with_columns(doc_id=ids.of(documents, roles))
        kept, rejects, refused = check(documents, batch.rejects)
        undated = kept.filter(pl.col("_place").is_in(batch.places.filter(unread).implode()))
        notes = undated.select(file="_file", place="_place", reason=pl.lit(NO_DATE))
        yield Checked(kept, pl.concat([rejects, notes]), refused)


def _documents(file: str, batch: TableBatch, roles: Roles) -> pl.DataFrame:
    rows = batch.rows

    def constant(value: object, dtype: pl.DataType | type[pl.DataType]) -> pl.Series:
        return pl.Series([value], dtype=dtype).new_from_index(0, rows.height)

    def identifier(column: str | None) -> pl.Series:
        return (
            as_text(rows[column]).str.strip_chars().replace("", None) if column else constant(None, pl.String)
        )

    texts = [as_text(rows[column]) for column in roles.texts.values()]
    if len(texts) == 1:
        text, sections = texts[0], constant([], frames.DOCUMENTS["sections"])
    else:
        cells = zip(*(column.to_list() for column in texts), strict=True)
        joined = [join_sections(zip(roles.texts, row, strict=True)) for row in cells]
        text, sections = frame_of(
            {"text": [text for text, _ in joined], "sections": [found for _, found in joined]},
            {name: frames.DOCUMENTS[name] for name in ("text", "sections")},
        )
    return pl.DataFrame(
        {
            "doc_id": identifier(roles.doc_id),
            "text": text,
            "patient_id": identifier(roles.patient),
            "encounter_id": identifier(roles.encounter),
            "date": constant(None, pl.Date),
            "sections": sections,
            **{name: _storable(rows[column]) for name, column in roles.others.items()},
            "_file": constant(file, pl.String),
            "_place": batch.places,
            "_version": constant(None, pl.Int32),
            "_deleted": constant(False, pl.Boolean),
        }
    )


def _storable(column: pl.Series) -> pl.Series:
    return column.cast(pl.String) if column.dtype in (pl.Null, pl.Categorical, pl.Enum) else column
