import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets; tests that need it are skipped without it."""
    if "MEDGLOSS_DATA" not in os.environ:
        pytest.skip("set MEDGLOSS_DATA to run tests on the public data sets")
    return Path(os.environ["MEDGLOSS_DATA"])
