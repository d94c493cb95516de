"""Tasks and flows that give Prefect no results to keep, and no error that could quote a document."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

import prefect
from prefect.cache_policies import NO_CACHE

from medgloss.errors import safe_errors

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def task(function: Callable[Parameters, Result]) -> prefect.Task[Parameters, Result]:
    return prefect.Task(safe_errors()(function), cache_policy=NO_CACHE, persist_result=False)


def flow(function: Callable[Parameters, Result]) -> prefect.Flow[Parameters, Result]:
    name = "medgloss-" + function.__name__.replace("_", "-")
    return prefect.Flow(safe_errors()(function), name=name, persist_result=False)
