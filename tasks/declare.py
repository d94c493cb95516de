"""Tasks and flows that give Prefect no results to keep, and no error that could quote a document."""

import inspect
import sys
from collections.abc import Callable
from datetime import UTC, datetime
from functools import wraps
from typing import Any

import prefect
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import TaskRun
from prefect.settings import get_current_settings

from medgloss.errors import TransientError, safely
from medgloss.tasks.artifacts import show_run
from medgloss.tasks.server import temporary_server

_RETRY_DELAYS_S = [5.0, 30.0, 120.0]


class _Flow[**Parameters, Result](prefect.Flow[Parameters, Result]):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        with temporary_server():
            return super().__call__(*args, **kwargs)


def task[**Parameters, Result](
    function: Callable[Parameters, Result], name: str | None = None
) -> prefect.Task[Parameters, Result]:
    """A task that is tried again after a fault that may pass, and after no other."""
    asked = get_current_settings().tasks.default_retry_delay_seconds or _RETRY_DELAYS_S
    delays = [float(delay) for delay in (asked if isinstance(asked, list) else [asked])]
    return prefect.Task(
        safely(function),
        name=name,
        cache_policy=NO_CACHE,
        persist_result=False,
        retries=len(delays),
        retry_delay_seconds=delays,
        retry_condition_fn=_may_pass,
    )


def flow[**Parameters, Result](function: Callable[Parameters, Result]) -> prefect.Flow[Parameters, Result]:
    """A flow over a `workspace`. Each run leaves a summary as an artifact, whether it fails or not."""
    name = "medgloss-" + function.__name__.replace("_", "-")

    @wraps(function)
    def summarised(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        workspace = inspect.signature(function).bind(*args, **kwargs).arguments["workspace"]
        started = datetime.now(UTC)
        try:
            result = function(*args, **kwargs)
        except Exception:
            show_run(name, workspace, started, None)
            raise
        show_run(name, workspace, started, result)
        return result

    return _Flow(safely(summarised), name=name, persist_result=False)


def _may_pass(task: prefect.Task[..., Any], run: TaskRun, state: prefect.State[Any]) -> bool:
    if isinstance(state.data, TransientError):
        print(
            f"{state.data} Trying again (attempt {run.run_count + 1} of {task.retries + 1}).", file=sys.stderr
        )
    return isinstance(state.data, TransientError)
