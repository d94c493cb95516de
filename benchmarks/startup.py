"""The fixed cost of a small `run`, beside an empty Prefect flow, with and without a running server."""

import os
import sys
from pathlib import Path
from statistics import median
from unittest import mock

from benchmarks import workspaces as ws
from benchmarks.report import Row
from benchmarks.storage_runs import write_notes, write_terms

_EMPTY_FLOW = "from prefect import flow\n@flow\ndef empty(): pass\nempty()"
_RUNS = 3


def run(data: Path, scratch: Path) -> list[Row]:
    from prefect.server.api.server import SubprocessASGIServer

    notes = write_notes(scratch / "notes.jsonl", [{"id": "1", "text": "No gout."}])
    terms, script = write_terms(scratch / "terms.csv"), scratch / "empty.py"
    script.write_text(_EMPTY_FLOW)

    def compared(work: str) -> list[Row]:
        own = median(
            ws.medgloss(ws.fresh(scratch / "workspace"), "run", notes, "--terminology", terms).seconds
            for _ in range(_RUNS)
        )
        floor = median(ws.measured(sys.executable, script).seconds for _ in range(_RUNS))
        return [Row(work, "`medgloss run`", own, "s"), Row(work, "An empty flow", floor, "s", floor / own)]

    with mock.patch.dict(os.environ, PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL="ERROR"):
        # An installed package has its bytecode.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        rows = compared("With a temporary server")
        with SubprocessASGIServer() as server:
            os.environ["PREFECT_API_URL"] = server.api_url
            return rows + compared("With a running server")
