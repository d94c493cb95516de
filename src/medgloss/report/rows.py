"""A query's rows, as the template takes them."""

from typing import Any

from duckdb import DuckDBPyConnection

Row = dict[str, Any]


def rows_of(database: DuckDBPyConnection, query: str, *parameters: Any) -> list[Row]:
    result = database.execute(query, parameters)
    names = [name for name, *_ in result.description]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]
