"""Read-only connections to the user's database, with the password kept out of every message."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import sqlalchemy as sa

from medgloss.errors import MedglossError, TransientError

_FORM = "Write it as postgresql://USER:PASSWORD@HOST/DATABASE or sqlite:///PATH, with @ in a password as %40."
_SECRET_KEY = re.compile("pass|pwd|secret|token|key|odbc_connect", re.IGNORECASE)
# Drivers call these operational too. Trying a wrong password again can lock the account.
_LASTING = re.compile(
    "no such|syntax|not exist|unknown|password|authenticat|denied|authoriz|read-?only", re.I
)


def parse_url(text: str) -> sa.URL:
    try:
        url = sa.make_url(re.sub("^postgres://", "postgresql://", text.strip()))
    except (sa.exc.ArgumentError, ValueError):
        raise MedglossError(f"--database is not a database URL. {_FORM}") from None
    # After a bare @ in a password, the rest of it would be taken for the host, looked up, and shown.
    if url.password is not None and text.partition(f"{url.username}:")[2].count("@") > 1:
        raise MedglossError(f"--database has more than one @ after the user's name. {_FORM}")
    return url


@contextmanager
def read_only(url: sa.URL) -> Iterator[sa.Connection]:
    """A connection that streams results, and whose transaction is never committed."""
    backend = url.get_backend_name()
    try:
        engine = _sqlite(url) if backend == "sqlite" else sa.create_engine(url, poolclass=sa.NullPool)
    except (ImportError, sa.exc.NoSuchModuleError):
        package = "'medgloss[postgres]'" if backend == "postgresql" else "with its SQLAlchemy driver"
        raise MedglossError(
            f"--database: no driver for {url.drivername} is here. Run pip install {package}."
        ) from None
    except (sa.exc.ArgumentError, ValueError):
        raise MedglossError(f"--database has a setting that its driver does not take. {_FORM}") from None
    try:
        with engine.connect() as connection:
            yield connection.execution_options(
                stream_results=True, no_parameters=True, postgresql_readonly=True
            )
    except sa.exc.SQLAlchemyError as error:
        cause = _cause(error, url)
        passing = isinstance(error, sa.exc.OperationalError) and not _LASTING.search(cause)
        message = f"{backend} query: {cause}. Check --database and --query."
        raise (TransientError if passing else MedglossError)(message) from None
    finally:
        engine.dispose()


def _sqlite(url: sa.URL) -> sa.Engine:
    path = Path((url.database or "").removeprefix("file:")).expanduser()
    if not path.is_file():
        raise MedglossError(
            f"{path}: there is no such SQLite file. In --database, sqlite:///notes.db is a relative path and "
            "sqlite:////data/notes.db an absolute one."
        )

    def connect() -> sqlite3.Connection:
        connection = sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)
        # A read-only connection could still attach or write another file.
        connection.set_authorizer(
            lambda action, *_: sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_ATTACH else sqlite3.SQLITE_OK
        )
        connection.text_factory = _text_or_bytes
        return connection

    return sa.create_engine("sqlite://", creator=connect, poolclass=sa.NullPool)


def _text_or_bytes(cell: bytes) -> str | bytes:
    """SQLite's own error for text that is not UTF-8 would quote the text, and end the read."""
    try:
        return cell.decode()
    except UnicodeError:
        return cell


def _cause(error: sa.exc.SQLAlchemyError, url: sa.URL) -> str:
    original = getattr(error, "orig", None) or error
    # A fault in the data is reported with the value, which can be a document.
    if isinstance(error, sa.exc.DataError) or "JSON path error" in str(original):
        return f"a value does not fit what the query does with it ({type(original).__name__})"
    message = str(original).strip().partition("\n")[0].rstrip(".")
    given = [
        value for key, values in url.normalized_query.items() if _SECRET_KEY.search(key) for value in values
    ]
    for secret in filter(None, [url.password, *given]):
        message = message.replace(secret, "***").replace(quote(secret, safe=""), "***")
    return message
