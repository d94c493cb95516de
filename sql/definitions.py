"""Making the views and macros, with their comments."""

import tomllib
from importlib.resources import files

import duckdb

from medgloss import frames, sql
from medgloss.sql.quoting import identifier, literal

_DOCUMENT_COLUMNS = {"corpus", *frames.DOCUMENTS}
_SOURCE_FIELD = "A field of the document's source."


def define_views(database: duckdb.DuckDBPyConnection) -> None:
    """Run the scripts in a database that has the schema `stored`, and comment the columns that they leave."""
    for script in sql.SCRIPTS:
        database.execute((files(sql) / script).read_text("utf-8"))
    shared = tomllib.loads((files(sql) / "columns.toml").read_text("utf-8"))
    own = shared.pop("views")
    columns = database.execute(
        "SELECT table_name, column_name FROM duckdb_columns() "
        "WHERE database_name = current_database() AND schema_name = 'main' AND comment IS NULL"
    ).fetchall()
    statements = []
    for view, column in columns:
        comment = own.get(view, {}).get(column) or shared.get(column)
        # A source's own `label` or `score` means something else.
        if view == "documents" and column not in _DOCUMENT_COLUMNS:
            comment = _SOURCE_FIELD
        if comment:
            statements.append(f"COMMENT ON COLUMN {view}.{identifier(column)} IS {literal(comment)};")
    database.execute("".join(statements))
