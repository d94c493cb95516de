"""Every command that needs no labels, the Python API and the cookbook, on odd inputs of two sizes.

The steps of one input share a process and a Prefect server, so start-up is left out. `startup` has that.
"""

import json
import os
import shlex
import shutil
import sys
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

from benchmarks import workspaces as ws
from benchmarks.cookbook import questions
from benchmarks.report import Row
from benchmarks.survey_inputs import INPUTS
from medgloss import open_workspace

SIZES = (1, 10)


def run(data: Path, scratch: Path) -> list[Row]:
    rows = []
    for name in INPUTS:
        small, large = (measure(data, scratch, name, times) for times in SIZES)
        for step, seconds in large.items():
            note = f"{small[step]:.1f} at a tenth of the size"
            rows.append(
                Row(name, step, seconds, "" if step.startswith(("MB", "million")) else "s", note=note)
            )
    return rows


def measure(data: Path, scratch: Path, name: str, times: int) -> dict[str, float]:
    folder = ws.fresh(scratch / "work")
    (folder / name).mkdir(parents=True)
    paths = INPUTS[name](data, folder / name, times)
    usage = ws.measured(sys.executable, "-m", "benchmarks.survey", folder, *paths)
    shutil.rmtree(folder)
    figures = json.loads(usage.output) | {"MB at the peak": usage.peak}
    print(name, times, {step: round(value, 1) for step, value in figures.items()}, file=sys.stderr)
    return figures


def _time_steps(folder: Path, documents: Path, terminology: Path) -> dict[str, float]:
    from medgloss.cli.app import app

    root = folder / "workspace"

    def command(line: str) -> None:
        app([*shlex.split(line), "--workspace", str(root)], standalone_mode=False)

    def seconds(step: Callable[[], object]) -> float:
        started = time.perf_counter()
        step()
        return time.perf_counter() - started

    def cookbook() -> None:
        with open_workspace(root).connect() as database:
            for query in questions().values():
                # The cookbook names MeSH's concepts.
                if terminology.name in ws.MESH or "('" not in query:
                    database.execute(query).fetchall()

    # This builds both of the terminology's indexes.
    (folder / "term.csv").write_text("term\ngout\n")
    command(f"link {folder}/term.csv --terminology {terminology} --out {folder}/linked.csv")
    lines = {
        "ingest corpus": f"ingest corpus {documents}",
        "annotate": "annotate",
        "run, unchanged": f"run {documents}",
        "preprocess": "preprocess",
        "train word2vec --epochs 1": "train word2vec --epochs 1",
        "report --with-text": "report --with-text",
        **{
            f"export {kind}": f"export --format {kind} --out {folder}/out.{kind}"
            for kind in ("parquet", "csv", "jsonl", "pubtator", "bioc", "omop")
        },
        "link": f"link {folder}/out.parquet --column text --out {folder}/linked.parquet",
        "nightly, unchanged": "nightly",
        "status": "status",
        "snapshot create": "snapshot create study",
    }
    figures = {name: seconds(partial(command, line)) for name, line in lines.items()}
    workspace = open_workspace(root)
    stored = workspace.sql("SELECT doc_id, text FROM documents ORDER BY ALL")
    return figures | {
        "the cookbook": seconds(cookbook),
        "Python: document": seconds(lambda: workspace.document(stored["doc_id"][0]).html()),
        "Python: annotate": seconds(lambda: workspace.annotate(stored["text"])),
        "delete --purge": seconds(partial(command, f"delete --purge --document {stored['doc_id'][0]}")),
        "compact --thorough": seconds(partial(command, "compact --thorough")),
        "million characters": sum(stored["text"].str.len_chars()) / 1e6,
    }


if __name__ == "__main__":
    os.environ["PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL"] = "ERROR"
    from medgloss.tasks.server import temporary_server

    with redirect_stdout(sys.stderr), temporary_server():
        timed = _time_steps(*map(Path, sys.argv[1:]))
    print(json.dumps(timed))
