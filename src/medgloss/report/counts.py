"""What the chosen documents mention. Only `unlinked` gives strings that come from them."""

from duckdb import DuckDBPyConnection

from medgloss.assertion.options import FLAGS
from medgloss.export.selection import value_of
from medgloss.report.rows import Row, rows_of

_CONCEPTS = 20
_LABELS = 10
_SOURCES = 12
_PERIODS = 60


def totals(database: DuckDBPyConnection) -> Row:
    flags = ", ".join(f"count(*) FILTER ({flag}) AS {flag}" for flag in ("affirmed", *FLAGS))
    query = f"""
        FROM (SELECT count(*) AS documents, count(DISTINCT patient_id) AS patients, count(date) AS dated
              FROM chosen_documents),
             (SELECT count(*) AS mentions, count(concept_id) AS linked, count(affirmed) AS asserted,
                     count(DISTINCT concept_id) AS concepts, count(DISTINCT label) AS labels, {flags}
              FROM chosen_mentions)"""
    return rows_of(database, query)[0]


def corpora(database: DuckDBPyConnection) -> list[Row]:
    return _commonest(database, "corpus", "chosen_documents", _SOURCES)


def labels(database: DuckDBPyConnection) -> list[Row]:
    return _commonest(database, "coalesce(label, '')", "chosen_mentions", _LABELS)


def methods(database: DuckDBPyConnection) -> list[Row]:
    return _commonest(database, "method", "chosen_mentions", _LABELS)


def concepts(database: DuckDBPyConnection) -> list[Row]:
    """The commonest, by mentions. `doubted` counts those that are known not to be affirmed."""
    query = f"""
        WITH top AS MATERIALIZED (
            SELECT terminology, concept_id, min(concept_name) AS name, coalesce(min(label), '') AS label,
                   count(*) AS n, count(*) FILTER (NOT affirmed) AS doubted
            FROM chosen_mentions WHERE concept_id NOTNULL
            GROUP BY terminology, concept_id ORDER BY n DESC, name, concept_id LIMIT {_CONCEPTS})
        FROM top JOIN (
            SELECT terminology, concept_id, count(DISTINCT (corpus, doc_id)) AS documents
            FROM chosen_mentions SEMI JOIN top USING (terminology, concept_id) GROUP BY ALL
        ) USING (terminology, concept_id) ORDER BY n DESC, name, concept_id"""
    return rows_of(database, query)


def periods(database: DuckDBPyConnection) -> list[Row]:
    """Documents by month, or by year if the months are too many: the latest periods, empty ones too."""
    n_months = value_of(database, "SELECT date_diff('month', min(date), max(date)) FROM chosen_documents")
    unit, pattern = ("month", "%b %Y") if (n_months or 0) < _PERIODS else ("year", "%Y")
    query = f"""
        WITH counted AS (
            SELECT date_trunc('{unit}', date) AS period, count(*) AS n
            FROM chosen_documents WHERE date NOTNULL GROUP BY ALL)
        SELECT strftime(period, '{pattern}') AS name, coalesce(n, 0) AS n
        FROM (SELECT unnest(generate_series(min(period), max(period), INTERVAL 1 {unit})) AS period
              FROM counted)
        LEFT JOIN counted USING (period) ORDER BY period"""
    return rows_of(database, query)[-_PERIODS:]


def unlinked(database: DuckDBPyConnection) -> list[Row]:
    return _commonest(database, "lower(text)", "chosen_mentions WHERE concept_id IS NULL", _LABELS)


def _commonest(database: DuckDBPyConnection, name: str, rows: str, limit: int) -> list[Row]:
    query = f"SELECT {name} AS name, count(*) AS n FROM {rows} GROUP BY 1 ORDER BY n DESC, name LIMIT {limit}"
    return rows_of(database, query)
