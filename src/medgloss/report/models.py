"""The models of a workspace, with their latest scores, confusions and learning curves."""

from duckdb import DuckDBPyConnection

from medgloss.export.selection import column_of
from medgloss.report.curves import curve
from medgloss.report.rows import Row, rows_of

MAX_MODELS = 8
_EVALUATIONS = 4
_ROWS = 12
_MATRIX = 12
_HEADLINE = ("f1", "accuracy", "precision", "recall")

# Scores of the pipeline without a model have a NULL model_id.
_EVALUATED = f"""
    SELECT step, model_id, dataset, split, max(run_id) AS run_id FROM metrics
    WHERE model_id IS NOT DISTINCT FROM ? GROUP BY ALL ORDER BY run_id DESC LIMIT {_EVALUATIONS}"""
_OF_EVALUATION = (
    "step = $1 AND model_id IS NOT DISTINCT FROM $2 AND dataset = $3 AND split = $4 AND run_id = $5"
)


def models(database: DuckDBPyConnection, *, with_text: bool) -> list[Row]:
    """The active models, then the newest, then what was scored without a model."""
    found = rows_of(database, f"FROM models ORDER BY active DESC, run_id DESC LIMIT {MAX_MODELS}")
    if column_of(database, "FROM metrics WHERE model_id IS NULL LIMIT 1"):
        found.append({"model_id": None})
    for model in found:
        epochs = rows_of(
            database, "FROM learning_curves WHERE model_id = ? ORDER BY epoch", model["model_id"]
        )
        curves = (curve("Training loss", epochs, "loss"), curve("Development score", epochs, "dev_score"))
        model["curves"] = list(filter(None, curves))
        model["evaluations"] = [
            each | _scores(database, each, with_text) | _confusions(database, each, with_text)
            for each in rows_of(database, _EVALUATED, model["model_id"])
        ]
    return found


def _scores(database: DuckDBPyConnection, evaluation: Row, with_text: bool) -> Row:
    by_label: dict[str | None, dict[str, float]] = {}
    query = f"SELECT label, metric, value FROM metrics WHERE {_OF_EVALUATION} ORDER BY label, metric"
    for row in rows_of(database, query, *evaluation.values()):
        by_label.setdefault(row["label"], {})[row["metric"]] = row["value"]
    overall = by_label.pop(None, {})
    # In a sense set, a label is the ambiguous string itself.
    if evaluation["step"] == "senses" and not with_text:
        by_label = {}
    columns = [name for name in _HEADLINE if any(name in scores for scores in by_label.values())]
    weakest = sorted(by_label.items(), key=lambda item: [item[1].get(name, 0) for name in columns])[:_ROWS]
    return {
        "headline": {name: overall.pop(name) for name in _HEADLINE if name in overall},
        "others": overall,
        "columns": columns,
        "by_label": weakest,
        "n_labels": len(by_label),
    }


def _confusions(database: DuckDBPyConnection, evaluation: Row, with_text: bool) -> Row:
    """A tagger's few labels as a matrix, and anything else as the commonest mistakes."""
    query = f"""
        SELECT gold, predicted, sum(count) AS n FROM confusions WHERE {_OF_EVALUATION}
        GROUP BY ALL ORDER BY n DESC, gold, predicted"""
    pairs = rows_of(database, query, *evaluation.values())
    classes = sorted({pair[side] for pair in pairs for side in ("gold", "predicted")} - {None})
    is_tagger = evaluation["step"] == "tagger"
    if is_tagger and 0 < len(classes) <= _MATRIX:
        cells = {(pair["gold"], pair["predicted"]): pair["n"] for pair in pairs}
        return {"classes": [*classes, None], "matrix": cells, "mistakes": []}
    mistakes = [pair for pair in pairs if pair["gold"] != pair["predicted"]]
    if is_tagger:
        return {"matrix": {}, "mistakes": mistakes[:_ROWS]}
    # A linker's answer is a set of concepts, joined by `|`.
    answers = {answer: list(filter(None, (answer or "").split("|"))) for answer in [*classes, None]}
    query = "SELECT concept_id, name FROM concepts WHERE concept_id IN (SELECT unnest(?::VARCHAR[]))"
    ids = [part for parts in answers.values() for part in parts]
    names = dict(database.execute(query, [ids]).fetchall()) if ids else {}
    named = {
        answer: "; ".join(map(names.__getitem__, parts))
        for answer, parts in answers.items()
        if names.keys() >= set(parts)
    }
    shown = [
        pair | {"gold_name": named.get(pair["gold"]), "predicted_name": named.get(pair["predicted"])}
        for pair in mistakes
        # An answer that is no concept of a terminology may be a string from a labelled text.
        if with_text or named.keys() >= {pair["gold"], pair["predicted"]}
    ]
    return {"matrix": {}, "mistakes": shown[:_ROWS], "n_withheld": len(mistakes) - len(shown)}
