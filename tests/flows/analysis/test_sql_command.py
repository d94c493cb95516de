import csv
import io
import json
import shlex

import pytest


@pytest.fixture
def sql(user, clinic, monkeypatch):
    monkeypatch.setenv("MEDGLOSS_WORKSPACE", str(clinic / "medgloss-workspace"))
    return lambda query, format="table": user(f"sql {shlex.quote(query)} --format {format}")


ODD = """SELECT 1 AS a, 2 AS a, -sum(3) AS total, 0.95::FLOAT AS score, 'nan'::DOUBLE AS nan,
INTERVAL 1 DAY AS gap, DATE '2026-03-01' AS day, ['痛', 'NaN'] AS words, NULL AS nothing, '=1+1' AS "=x" """


def test_json_is_valid_and_loses_no_column(sql):
    expected = {
        "a": 1,
        "a_1": 2,
        "total": -3,
        "score": 0.95,
        "nan": None,
        "gap": "1 day",
        "day": "2026-03-01",
    }
    expected |= {"words": ["痛", "NaN"], "nothing": None, "=x": "=1+1"}
    assert json.loads(sql(ODD, "json")) == [expected]
    assert json.loads(sql(ODD, "jsonl")) == expected


def test_csv_runs_no_formula(sql):
    assert list(csv.reader(io.StringIO(sql(ODD, "csv")))) == [
        ["a", "a_1", "total", "score", "nan", "gap", "day", "words", "nothing", "'=x"],
        ["1", "2", "-3", "0.95", "NaN", "1 day", "2026-03-01", "[痛, NaN]", "", "'=1+1"],
    ]


@pytest.mark.parametrize("count", [0, 10_001])
def test_every_row_is_printed_in_order(sql, count):
    query = f"FROM range({count}) t(n) ORDER BY n DESC"
    numbers = range(count)[::-1]
    assert sql(query, "csv").split() == ["n", *map(str, numbers)]
    assert json.loads(sql(query, "json")) == [{"n": n} for n in numbers]


def test_a_query_can_come_from_standard_input(sql, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("\ufeff-- Type 1\r\nFROM documents_affirming('DM1');\r\n"))
    assert "«Type 1 diabetes». Started amoxicillin today." in sql("-")


@pytest.mark.parametrize("format", ["table", "csv", "json"])
def test_a_fault_is_told_in_duckdbs_words(sql, user, format):
    assert "find_concepts" in user.fails(f"sql \"FROM descendants('diabtes')\" --format {format}")
    assert "empty" in user.fails(f"sql ' ' --format {format}")
