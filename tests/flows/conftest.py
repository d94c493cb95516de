import json
import os
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import duckdb
import pytest

import medgloss.flows  # noqa: F401
from medgloss.cli import main

TERMS = """\
concept_id,name,synonyms,semantic_type
D1,gout,,Disease
D2,asthma,,Disease
D3,multiple sclerosis,MS,Disease
D4,mitral stenosis,MS,Disease
C1,aspirin,,Drug
"""


@pytest.fixture(scope="session")
def prefect_api():
    """A real Prefect server on loopback, with a database of its own."""
    from prefect.settings import get_current_settings
    from prefect.testing.utilities import prefect_test_harness

    with prefect_test_harness(server_startup_timeout=300):
        yield str(get_current_settings().api.url)


@dataclass
class User:
    """Runs commands in a folder of its own, with the default workspace."""

    folder: Path
    capture: pytest.CaptureFixture

    def __call__(self, line):
        """The command's output."""
        self.capture.readouterr()
        assert self._exit(line) in (0, None)
        return self.capture.readouterr().out

    def fails(self, line):
        """The command's message."""
        message = self._exit(line)
        assert str(message).startswith("Error: ")
        return message

    def sql(self, query, workspace="medgloss-workspace"):
        with duckdb.connect(self.folder / workspace / "medgloss.duckdb", read_only=True) as database:
            return database.sql(query).fetchall()

    def write(self, name, content):
        """Write text, or records as JSON Lines."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else "\n".join(map(json.dumps, content)), "utf-8")

    def _exit(self, line):
        argv = ["medgloss", *shlex.split(line)]
        with (
            mock.patch.object(sys, "argv", argv),
            mock.patch.dict(os.environ),
            pytest.raises(SystemExit) as ended,
        ):
            main()
        return ended.value.code


@pytest.fixture
def user(prefect_api, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PREFECT_API_URL", prefect_api)
    for name in ("MEDGLOSS_WORKSPACE", "MEDGLOSS_DEBUG", "MEDGLOSS_DATABASE_URL"):
        monkeypatch.delenv(name, raising=False)
    user = User(tmp_path, capfd)
    user.write("terms.csv", TERMS)
    return user
