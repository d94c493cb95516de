"""What runs on a Dask worker: the check that it is fit for a run, and each task's function."""

import os
import pkgutil
import socket
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from medgloss.annotation.options import RULES_VERSION
from medgloss.errors import MedglossError, safely
from medgloss.neural.hardware import choose_device
from medgloss.tasks.loading import limit_threads

# Read at import, so that a worker which outlives an upgrade still tells of the code that it runs.
VERSION = f"{version('medgloss')} (rules {RULES_VERSION})"


@dataclass(frozen=True)
class Site:
    """What a worker must share with the writer. `token` is a folder that exists only during this run."""

    root: Path
    token: Path
    version: str

    def check_version(self) -> None:
        if self.version != VERSION:
            raise MedglossError(
                f"Dask on {socket.gethostname()} has medgloss {VERSION}, and this is {self.version}. Install "
                "the same version everywhere, and restart the cluster."
            )

    def check(self) -> None:
        self.check_version()
        # The writer must own what a worker writes, to set its permissions.
        if not os.access(self.token, os.W_OK) or self.token.stat().st_uid != os.geteuid():
            raise MedglossError(
                f"The Dask worker on {socket.gethostname()} cannot write to the workspace {self.root}. Mount "
                "it there under the same path, and run the worker as the user who runs medgloss."
            )


def call(site: Site, task: str, parameters: Mapping[str, Any]) -> Any:
    """Run the function of a task, given by name. A worker may join at any time, so each call checks it."""
    from distributed import get_worker

    site.check()
    limit_threads(get_worker().state.nthreads)
    return safely(pkgutil.resolve_name(task))(**parameters)


def gpu(device: str) -> str | None:
    """The identity of the GPU that this worker's models would take."""
    if choose_device(device) == "cpu":
        return None
    import torch

    return str(torch.cuda.get_device_properties(0).uuid)


def reaches_prefect(context: dict[str, Any]) -> bool:
    """Whether this worker finds the run of a serialised context on the Prefect server."""
    import httpx
    from prefect.client.orchestration import get_client
    from prefect.context import SettingsContext
    from prefect.exceptions import PrefectException

    with SettingsContext(**context["settings_context"]):
        try:
            with get_client({"timeout": 5}, sync_client=True) as client:
                client.read_flow_run(context["flow_run_context"]["flow_run"]["id"])
        except (httpx.HTTPError, PrefectException):
            return False
    return True
