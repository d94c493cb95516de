"""Opening the published database, read-only and offline."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from medgloss.errors import MedglossError
from medgloss.sql.quoting import literal
from medgloss.storage.workspace import Workspace
from medgloss.storage.writer import ensure_published


@contextmanager
def connect(workspace: Workspace) -> Iterator[duckdb.DuckDBPyConnection]:
    """The views as the latest run left them, unchanging until the block ends.

    DuckDB's errors leave the block as `MedglossError`, in DuckDB's words.
    """
    ensure_published(workspace)
    # What a large query spills may be documents' text, so it stays behind the workspace's permissions.
    spill = workspace.temporary / f"query-{secrets.token_hex(8)}"
    try:
        with duckdb.connect(
            config={"autoinstall_known_extensions": False, "temp_directory": str(spill)}
        ) as database:
            # Connecting to the file itself would share the snapshot of any connection that is still open.
            database.execute(f"ATTACH {literal(workspace.database)} AS medgloss (READ_ONLY); USE medgloss")
            # DuckDB draws its bar on standard output, among the results.
            database.execute("SET enable_progress_bar = false")
            yield database
    except duckdb.Error as error:
        raise MedglossError(str(error)) from None
