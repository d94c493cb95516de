import gc
import os
from pathlib import Path

import pytest

# torch and Prefect make millions of lasting objects, which the collector would walk again and again.
gc.set_threshold(100_000)
# One quick retry, in place of three that take minutes.
os.environ["PREFECT_TASKS_DEFAULT_RETRY_DELAY_SECONDS"] = "0.01"


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets; tests that need it are skipped without it."""
    if "MEDGLOSS_DATA" not in os.environ:
        pytest.skip("set MEDGLOSS_DATA to run tests on the public data sets")
    return Path(os.environ["MEDGLOSS_DATA"])


@pytest.fixture
def write(tmp_path):
    def write_file(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file
