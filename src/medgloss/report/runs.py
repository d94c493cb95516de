"""What the latest runs did."""

from duckdb import DuckDBPyConnection

from medgloss.export.selection import column_of
from medgloss.report.rows import Row, rows_of

_RUNS = 10
_CONCEPTS = 8
_MESSAGES = 10

_RUNS_AND_EFFECT = """
    SELECT *, documents_added + documents_changed + documents_deleted + documents_annotated > 0 AS has_counts,
           has_counts OR run_id IN (SELECT run_id FROM models) AS has_effect
    FROM runs"""
_MOVES = """
    SELECT concept_id, min(name) AS name, sum(step) AS net FROM (
        SELECT concept_id, concept_name AS name, 1 AS step FROM mention_changes WHERE run_id = $1
        UNION ALL
        SELECT old_concept_id, old_concept_name, -1 FROM mention_changes WHERE run_id = $1
    ) WHERE concept_id NOTNULL GROUP BY concept_id HAVING net * $2 > 0
    ORDER BY abs(net) DESC, name, concept_id LIMIT $3"""
_WRITTEN = """
    SELECT min(concept_name) AS name, count(*) AS n FROM mentions WHERE run_id = ? AND concept_id NOTNULL
    GROUP BY concept_id ORDER BY n DESC, name LIMIT ?"""


def history(database: DuckDBPyConnection) -> list[Row]:
    return rows_of(database, f"FROM runs ORDER BY run_id DESC LIMIT {_RUNS}")


def latest(database: DuckDBPyConnection, *, with_text: bool) -> list[Row]:
    """The last run, and the last that finished and changed a document, a mention or a model."""
    query = f"""
        FROM ({_RUNS_AND_EFFECT})
        QUALIFY run_id IN (max(run_id) OVER (),
                           max(run_id) FILTER (has_effect AND status = 'completed') OVER ())
        ORDER BY run_id DESC"""
    return [run | _details(database, run, with_text) for run in rows_of(database, query)]


def _details(database: DuckDBPyConnection, run: Row, with_text: bool) -> Row:
    run_id = run["run_id"]
    messages = list(filter(None, [run["error"], *(run["warnings"] or [])]))
    inputs = (
        "SELECT DISTINCT concat_ws(' ', name, version) FROM run_inputs WHERE run_id = ? ORDER BY 1 LIMIT ?"
    )
    changes = "SELECT change, count(*) FROM mention_changes WHERE run_id = ? GROUP BY ALL"
    changed = dict(database.execute(changes, [run_id]).fetchall())
    return {
        "n_messages": len(messages),
        # A message can name a document's id or its file.
        "messages": messages[:_MESSAGES] if with_text else [],
        "inputs": column_of(database, inputs, run_id, _MESSAGES),
        "trained": column_of(database, "SELECT model_id FROM models WHERE run_id = ?", run_id),
        "changes": changed,
        "gained": rows_of(database, _MOVES, run_id, 1, _CONCEPTS) if changed else [],
        "lost": rows_of(database, _MOVES, run_id, -1, _CONCEPTS) if changed else [],
        "written": rows_of(database, _WRITTEN, run_id, _CONCEPTS)
        if run["has_counts"] and not changed
        else [],
    }
