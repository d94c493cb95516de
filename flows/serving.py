"""A runner of every deployment, in this process."""

from collections.abc import Mapping
from pathlib import Path

from prefect import get_client, serve
from prefect.client.schemas.filters import FlowRunFilter
from prefect.deployments.runner import RunnerDeployment
from prefect.schedules import Cron, Schedule
from prefect.states import Crashed
from prefect.types.entrypoint import EntrypointType

from medgloss.errors import MedglossError
from medgloss.flows.deployments import deployments


def cron_schedule(cron: str, timezone: str) -> Schedule:
    try:
        return Cron(cron, timezone=timezone)
    except ValueError:
        raise MedglossError(
            f"{cron!r} is not a cron schedule. Give minute, hour, day, month and weekday, as in '0 2 * * *'."
        ) from None


def serve_deployments(root: Path, schedules: Mapping[str, Schedule]) -> None:
    """Run one deployment at a time until a signal comes. `schedules` are by deployment."""
    _end_abandoned_runs()
    served = [
        RunnerDeployment.from_flow(
            each.flow,
            each.name,
            schedules=[schedules[each.name]] if each.name in schedules else [],
            parameters={"workspace": str(root), **each.parameters},
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
        for each in deployments()
    ]
    # Schedules stay on, so that a run which falls due during a restart is made up for.
    serve(*served, limit=1, pause_on_shutdown=False, print_starting_message=False, name="medgloss")


def _end_abandoned_runs() -> None:
    """After a power cut they would show as running for ever."""
    under_way = FlowRunFilter.model_validate(
        {"state": {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}}
    )
    with get_client(sync_client=True) as client:
        for run in client.read_flow_runs(flow_run_filter=under_way):
            why = "`medgloss schedule` stopped while this run was under way."
            client.set_flow_run_state(run.id, Crashed(message=why), force=True)
