"""The temporary views `chosen_documents` and `chosen_mentions`, which hold what the user's filters leave."""

from typing import Any

from duckdb import DuckDBPyConnection

from medgloss.errors import MedglossError
from medgloss.export.options import Selection

# Sorts and joins past this size go to disk. Each thread needs its share of it.
_MEMORY = "1GB"
_THREADS = 4

# An order that looks random, and is the same in every run.
SHUFFLED = "md5_number(corpus || chr(0) || doc_id)"


def choose(database: DuckDBPyConnection, selection: Selection) -> None:
    threads = min(_THREADS, value_of(database, "SELECT current_setting('threads')"))
    database.execute(f"SET memory_limit = '{_MEMORY}'; SET threads = {threads}")
    database.execute("SET enable_progress_bar = false")
    _check_names(database, selection)

    def conditions(**tests: tuple[str, Any]) -> list[str]:
        """The tests whose option was given. A view can hold no parameter, so values are variables."""
        given = {name: test for name, test in tests.items() if test[1] not in (None, ())}
        for name, (_, value) in given.items():
            database.execute(f"SET VARIABLE chosen_{name} = ?", [value])
        return [test.replace("?", f"getvariable('chosen_{name}')") for name, (test, _) in given.items()]

    since, until = selection.dates()
    of_both = conditions(corpora=("corpus IN ?", selection.corpora), ids=("doc_id IN ?", selection.ids))
    of_documents = conditions(
        patients=("patient_id IN ?", selection.patients),
        since=("date >= ?", since),
        until=("date <= ?", until),
    )
    of_mentions = (
        conditions(
            labels=("label IN ?", selection.labels),
            score=("score >= ?::FLOAT", selection.min_score),
        )
        + ["affirmed"] * selection.affirmed
    )
    if selection.affirmed and column_of(
        database, f"FROM {_where('mentions', [*of_both, 'affirmed ISNULL'])} LIMIT 1"
    ):
        raise MedglossError(
            "--affirmed needs assertion, which some mentions do not have yet. Run `medgloss annotate` first."
        )
    if selection.concepts:
        kinds = "CREATE OR REPLACE TEMP TABLE kinds AS SELECT terminology, concept_id FROM descendants(?)"
        database.execute(kinds, ["|".join(selection.concepts)])
        of_mentions.append("(terminology, concept_id) IN (FROM kinds)")

    documents, mentions = (
        _where("documents", of_both + of_documents),
        _where("mentions", of_both + of_mentions),
    )
    if of_mentions:
        documents = _among(documents, mentions)
    if of_documents or of_mentions or selection.sample:
        limit = f"ORDER BY {SHUFFLED} LIMIT {selection.sample}" if selection.sample else ""
        database.execute(
            f"CREATE OR REPLACE TEMP TABLE chosen AS SELECT corpus, doc_id FROM {documents} {limit}"
        )
        documents, mentions = _among(_where("documents", of_both), "chosen"), _among(mentions, "chosen")
    database.execute(f"CREATE OR REPLACE TEMP VIEW chosen_documents AS FROM {documents}")
    database.execute(f"CREATE OR REPLACE TEMP VIEW chosen_mentions AS FROM {mentions}")


def value_of(database: DuckDBPyConnection, query: str, *parameters: Any) -> Any:
    """The one value that a query gives."""
    return database.execute(query, parameters).fetchall()[0][0]


def column_of(database: DuckDBPyConnection, query: str, *parameters: Any) -> list[Any]:
    return [row[0] for row in database.execute(query, parameters).fetchall()]


def _check_names(database: DuckDBPyConnection, selection: Selection) -> None:
    for name, view, given in (
        ("corpus", "documents", selection.corpora),
        ("label", "mentions", selection.labels),
    ):
        known = (
            column_of(database, f"SELECT DISTINCT {name} FROM {view} WHERE {name} NOTNULL") if given else []
        )
        if unknown := [each for each in given if each not in known]:
            raise MedglossError.unknown(name, unknown[0], known)


def _where(view: str, conditions: list[str]) -> str:
    return f"(FROM {view} WHERE {' AND '.join(conditions) or 'true'})"


def _among(rows: str, others: str) -> str:
    return f"(FROM {rows} SEMI JOIN {others} USING (corpus, doc_id))"
