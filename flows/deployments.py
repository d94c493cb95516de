"""The deployments: one for each flow, and one more for the whole DAG. `prefect.yaml` lists the same."""

import pkgutil
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from prefect import Flow

import medgloss.flows
from medgloss.flows.nightly import nightly


@dataclass(frozen=True)
class Deployment:
    """`parameters` are those besides the workspace."""

    name: str
    flow: Flow[..., Any]
    parameters: dict[str, Any] = field(default_factory=dict)


def deployments() -> list[Deployment]:
    modules = pkgutil.iter_modules(medgloss.flows.__path__, "medgloss.flows.")
    values = (value for module in modules for value in vars(import_module(module.name)).values())
    flows = {value.name.removeprefix("medgloss-"): value for value in values if isinstance(value, Flow)}
    return [
        *(Deployment(name, flow) for name, flow in flows.items()),
        Deployment("nightly-retrain", nightly, {"retrain": True}),
    ]
