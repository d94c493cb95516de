"""Integer ids that never change and are never given twice.

OMOP's ids have 31 bits, in which hashes collide within 50,000 rows. So each id that is given out is kept,
beside a hash of what it stands for, in a folder of Parquet files that only grows.
"""

import glob
from pathlib import Path

from duckdb import DuckDBPyConnection
from filelock import FileLock

from medgloss.errors import MedglossError
from medgloss.export.selection import value_of
from medgloss.spreadsheets import replacing

LARGEST = 2**31 - 1


def number(
    database: DuckDBPyConnection, folder: Path, name: str, rows: str, *, order: str, first: int
) -> None:
    """See that the temporary view `name(key, id)` has an id for each `key` of the relation `rows`."""
    folder.mkdir(mode=0o700, exist_ok=True)
    with FileLock(folder / "lock", mode=0o600):
        _show(database, folder, name)
        start = value_of(database, f"SELECT coalesce(max(id::BIGINT) + 1, ?) FROM {name}", first)
        database.execute(
            f"""CREATE OR REPLACE TEMP TABLE unnumbered AS
            SELECT key FROM {rows} ANTI JOIN {name} USING (key) ORDER BY {order}"""
        )
        n_new = value_of(database, "SELECT count(*) FROM unnumbered")
        if start + n_new - 1 > LARGEST:
            raise MedglossError(
                f"{folder}: OMOP's 32-bit ids are used up. Delete this folder to number from the start, "
                "and load NOTE_NLP afresh."
            )
        if n_new:
            with replacing(folder / f"{name}-{start}.parquet") as part:
                numbered = f"SELECT key, ({start} + min(rowid))::INTEGER AS id FROM unnumbered GROUP BY key"
                database.sql(numbered).write_parquet(str(part))
        database.execute("DROP TABLE unnumbered")
        _show(database, folder, name)


def _show(database: DuckDBPyConnection, folder: Path, name: str) -> None:
    parts = [glob.escape(str(path)) for path in folder.glob(f"{name}-*.parquet")]
    database.execute(f"SET VARIABLE {name} = ?", [parts])
    stored = f"FROM read_parquet(getvariable('{name}'), hive_partitioning = false)"
    none = "SELECT NULL::UUID AS key, NULL::INTEGER AS id WHERE false"
    database.execute(f"CREATE OR REPLACE TEMP VIEW {name} AS {stored if parts else none}")
