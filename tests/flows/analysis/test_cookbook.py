import json
import os
import re
import subprocess
import sys
from datetime import date

import pytest

from benchmarks.cookbook import COOKBOOK, questions

REFERENCE = COOKBOOK.with_name("sql.md").read_text("utf-8")

# For each question, some columns of its answer and their rows.
ANSWERS = [
    (
        "corpus doc_id concepts only_historical",
        [
            ("clinic", "n2", ["Diabetes Mellitus, Type 2"], False),
            ("clinic", "n4", ["Diabetes Mellitus, Type 1"], False),
            ("letters", "n2", ["Diabetes, Gestational"], True),
        ],
    ),
    ("concept_id patients", [("DM2", 2), ("DM1", 1), ("DMG", 1), ("DM", 0)]),
    ("patient_id first_date documents", [("p2", date(2026, 1, 10), 1)]),
    (
        "patient_id noted doc_id context",
        [("p3", date(2026, 1, 20), "n4", "Type 1 diabetes. Started «amoxicillin» today.")],
    ),
    ("patient_id context", [("p3", "Allergic to penicillin. His father had «colon cancer».")]),
    (
        "starting documents all_documents",
        [(date(2026, 1, 1), 1, 3), (date(2026, 4, 1), 0, 4), (date(2026, 7, 1), 1, 2)],
    ),
    ("concept_name documents share", [("Lisinopril", 2, 1.0), ("Metformin", 1, 0.5)]),
    (
        "concept_name patients documents",
        [
            ("Diabetes Mellitus, Type 2", 2, 2),
            ("Hypertension", 2, 2),
            ("Colonic Neoplasms", 1, 1),
            ("Diabetes Insipidus", 1, 1),
            ("Diabetes Mellitus, Type 1", 1, 1),
            ("Diabetes, Gestational", 1, 1),
            ("Heart Failure", 1, 2),
            ("Mitral Stenosis", 1, 2),
            ("Multiple Sclerosis", 1, 1),
        ],
    ),
    ("sense documents defined_in", [("Mitral Stenosis", 2, 1), ("Multiple Sclerosis", 1, 1)]),
    ("text method mentions documents", [("MS", "ambiguous", 1, 1)]),
]

ANSWER_ALL = """
import duckdb, json, sys
database = duckdb.connect(sys.argv[1], read_only=True, config={"autoload_known_extensions": False})
answers = [database.execute(query).fetchall() for query in json.load(sys.stdin)]
print(json.dumps([duckdb.__version__, answers], default=str))
"""


@pytest.mark.parametrize(
    ("question", "answer"), list(zip(questions(), ANSWERS, strict=True)), ids=range(1, 11)
)
def test_each_question_gets_the_right_answer(workspace, question, answer):
    columns, rows = answer
    assert workspace.sql(questions()[question]).select(columns.split()).rows() == rows


def test_every_view_column_and_macro_has_a_comment_and_is_in_the_reference(workspace):
    own = "WHERE database_name = current_database() AND schema_name = 'main' AND NOT internal"
    named = workspace.sql(
        f"SELECT view_name AS name, comment FROM duckdb_views() {own} "
        f"UNION ALL SELECT function_name, comment FROM duckdb_functions() {own}"
    ).rows()
    columns = workspace.sql(
        f"SELECT table_name || '.' || column_name, comment FROM duckdb_columns() {own}"
    ).rows()
    assert len(columns) > len(named) > 40
    assert [name for name, comment in named + columns if not comment] == []
    assert [name for name, _ in named if not re.search(f"`{name}[`(]", REFERENCE)] == []


def test_the_reference_lists_the_real_columns_and_its_queries_run(workspace):
    listed = re.findall(r"^\| `(\w+)(\([^`]*\))?` \| `(\w+, [\w, ]+)` \|", REFERENCE, re.M)
    assert len(listed) > 20
    with workspace.connect() as database:
        for name, is_macro, columns in listed:
            real = database.sql(f"FROM {name}" + "('DM')" * bool(is_macro)).columns
            assert [column for column in real if column != "source_date"] == columns.split(", ")
        for query in "".join(re.findall(r"```sql\n(.*?)```", REFERENCE, re.S)).split(";")[:-1]:
            assert database.execute(query).fetchall()


@pytest.mark.skipif(
    "MEDGLOSS_OLD_DUCKDB" not in os.environ, reason="set MEDGLOSS_OLD_DUCKDB to a Python with DuckDB 1.0"
)
def test_duckdb_1_0_gives_the_same_answers(workspace):
    macros = "find_concepts concepts_named descendants ancestors source_codes".split()
    queries = [
        *questions().values(),
        *(f"FROM {view} ORDER BY ALL" for view in workspace.views()["name"]),
        *(f"FROM {macro}('type 2 diabetes') ORDER BY ALL" for macro in macros),
        "SELECT table_name, column_name, comment FROM duckdb_columns() "
        "WHERE schema_name = 'main' AND NOT internal ORDER BY ALL",
    ]

    def answers(python):
        command = [python, "-c", ANSWER_ALL, workspace.path / "medgloss.duckdb"]
        return json.loads(subprocess.check_output(command, input=json.dumps(queries), text=True))

    (version, old), (_, new) = answers(os.environ["MEDGLOSS_OLD_DUCKDB"]), answers(sys.executable)
    assert version == "1.0.0"
    assert dict(zip(queries, old, strict=True)) == dict(zip(queries, new, strict=True))
