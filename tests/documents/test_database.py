import os
import shutil
import sqlite3
import subprocess
import tempfile
import traceback
from contextlib import closing
from datetime import date
from pathlib import Path

import polars as pl
import pytest

from medgloss.errors import MedglossError
from medgloss.readers import limits
from medgloss.readers.documents.database import read_query, since_watermark
from medgloss.readers.documents.options import DocumentOptions

PASSWORD = "s3cret-horse"
NOTES = """
CREATE TABLE note (note_id integer, person_id bigint, note_date date, note_text text, score real);
INSERT INTO note VALUES (1, 20, '2024-02-01', 'Dose: 50% of Sjögren''s', NULL), (2, 21, NULL, NULL, 1),
    (3, 21, '2024-03-01', 'No fever.', 2.5);
"""


@pytest.fixture
def sqlite(tmp_path):
    with closing(sqlite3.connect(tmp_path / "my notes?.db")) as connection:
        connection.executescript(NOTES)
    return f"sqlite:///{tmp_path}/my notes%3F.db"


@pytest.fixture(scope="module")
def postgres():
    """A throw-away cluster that listens only on a socket in its own folder."""
    psycopg = pytest.importorskip("psycopg")
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not initdb:
        pytest.skip("PostgreSQL is not installed")
    # PostgreSQL refuses to run as root, and another user cannot enter pytest's folders.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [Path(initdb).resolve().with_name(program), "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(PASSWORD)
        Path(folder, "password").chmod(0o644)
        run(
            "initdb",
            "-U",
            "owner",
            "--pwfile=password",
            "-A",
            "scram-sha-256",
            "-E",
            "UTF8",
            "--no-locale",
            "-N",
        )
        run(
            "pg_ctl",
            "start",
            "-w",
            "-l",
            "log",
            "-o",
            f"-k {folder} -p 5432 -c listen_addresses= -c fsync=off",
        )
        try:
            url = f"postgresql://owner:{PASSWORD}@/postgres?host={folder}&port=5432"
            with psycopg.connect(url) as connection:
                connection.execute(NOTES)
            yield url
        finally:
            run("pg_ctl", "stop", "-m", "immediate")


@pytest.fixture(params=["sqlite", "postgres"])
def url(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def query(gather):
    return lambda url, sql, **options: gather(read_query(url, sql, DocumentOptions(**options)))


def test_a_note_table(query, url):
    result = query(url, "-- notes; all\nSELECT * FROM note WHERE note_text LIKE '%:%;' OR note_id > 0;")
    assert result.rows("doc_id", "patient_id", "date", "text", "score") == [
        ("1", "20", date(2024, 2, 1), "Dose: 50% of Sjögren's", None),
        ("3", "21", date(2024, 3, 1), "No fever.", 2.5),
    ]
    assert [reject[1:] for reject in result.rejects] == [("row 2", "the record has no text")]
    assert PASSWORD not in repr([result.corpora, result.documents.rows(), result.rejects])


@pytest.mark.parametrize(("column", "expected"), [("note_id", "3"), ("note_date", "3"), ("score", "13")])
def test_a_watermark_keeps_its_own_rows_and_those_with_none(query, url, column, expected):
    sql = "SELECT * FROM note WHERE note_text LIKE '%' -- with text"
    first, mark = since_watermark(url, sql, column, None)
    later, _ = since_watermark(url, sql, column, mark)
    assert query(url, first).documents["doc_id"].to_list() == ["1", "3"]
    assert query(url, later).documents["doc_id"].to_list() == list(expected)


def test_a_watermark_keeps_its_microseconds_and_time_zone(query, postgres):
    time = "timestamptz '2026-01-01 00:00+05' + note_id * interval '1 microsecond'"
    sql = f"SELECT *, {time} AS seen FROM note"
    later, _ = since_watermark(postgres, sql, "seen", since_watermark(postgres, sql, "seen", None)[1])
    assert query(postgres, later).documents["doc_id"].to_list() == ["3"]


def test_no_rows(query, url):
    assert query(url, "SELECT * FROM note WHERE note_id < 0").documents.height == 0


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM note",
        "SELECT 1; COMMIT; DELETE FROM note",
        "WITH gone AS (DELETE FROM note RETURNING *) SELECT * FROM gone",
        "WITH x AS (SELECT 1) DELETE FROM note RETURNING *",
        "SELECT * INTO copy FROM note",
        "SELECT $$'$$; COMMIT; DELETE FROM note; COMMIT; SELECT $$'$$",
    ],
)
def test_a_query_cannot_change_the_database(query, url, sql):
    with pytest.raises(MedglossError, match="--query"):
        query(url, sql)
    assert query(url, "SELECT note_id, 'x' AS text FROM note").documents.height == 3


def test_a_columns_type_is_the_same_in_every_batch(url, monkeypatch):
    monkeypatch.setattr(limits, "BATCH_ROWS", 400)
    sql = """WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n WHERE id < 1200)
        SELECT id, 'x' AS text, CASE WHEN id > 1100 THEN id END AS late FROM n"""
    found = [batch.documents["late"] for batch in read_query(url, sql, DocumentOptions())]
    assert len(found) == 3
    assert pl.concat(found).cast(pl.Int64).sum() == sum(range(1101, 1201))


def test_a_mistyped_sqlite_path_makes_no_file(query, tmp_path):
    with pytest.raises(MedglossError, match="no such SQLite file"):
        query(f"sqlite:///{tmp_path}/nots.db", "SELECT 1")
    assert list(tmp_path.iterdir()) == []


def test_text_that_is_not_utf8_costs_only_its_row(query, sqlite):
    result = query(sqlite, "SELECT 1 AS id, CAST(x'48ff' AS text) AS text UNION ALL SELECT 2, x'4869'")
    assert result.rows("doc_id", "text") == [("2", "Hi")]
    assert [place for _, place, _ in result.rejects] == ["row 1"]


def test_postgres_rows_are_streamed(postgres, monkeypatch):
    monkeypatch.setattr(limits, "BATCH_ROWS", 10)
    sql = "SELECT id, 'x' AS text, 1 / (5000 - id) AS n FROM generate_series(1, 5000) AS id"
    batches = read_query(postgres, sql, DocumentOptions())
    assert next(batches).documents.height == 10
    with pytest.raises(MedglossError, match="DivisionByZero"):
        list(batches)


def test_postgres_types(query, postgres):
    sql = """SELECT 7::numeric AS id, 'x' AS text, 1.50 AS dose, '{"a": 1}'::jsonb AS tags,
        ARRAY['a'] AS words, true AS seen, '2024-02-01 12:00+00'::timestamptz AS date"""
    assert query(postgres, sql).rows("doc_id", "dose", "tags", "words", "seen", "date") == [
        ("7", "1.50", '{"a": 1}', ["a"], True, date(2024, 2, 1))
    ]


@pytest.mark.parametrize(
    ("old", "new", "sql", "cause"),
    [
        ("horse", "horse2", "SELECT 1", "password authentication failed"),
        ("/postgres?", f"/{PASSWORD}?", "SELECT 1", "does not exist"),
        ("port=5432", "port=1", "SELECT 1", "connection"),
        ("-horse", "@horse", "SELECT 1", "%40"),
        ("://", ":/", "SELECT 1", "not a database URL"),
        ("postgresql", "postgresql+none", "SELECT 1", "no driver"),
        ("", "", "SELECT * FROM nots", '"nots" does not exist'),
        ("", "", "SELECT note_text::integer FROM note", "a value does not fit"),
    ],
)
def test_messages_hold_neither_the_password_nor_a_note(query, postgres, old, new, sql, cause):
    with pytest.raises(MedglossError, match=cause) as error:
        query(postgres.replace(old, new, 1), sql)
    shown = "".join(traceback.format_exception(error.value))
    assert not any(secret in shown for secret in ("s3cret", "horse", "Dose"))
