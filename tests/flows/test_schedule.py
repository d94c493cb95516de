"""Deployments, retries and artifacts, and what `medgloss schedule` refuses."""

import errno
import json
import socket
from pathlib import Path

import httpx
import pytest
import yaml
from filelock import FileLock

from medgloss.errors import MedglossError, TransientError
from tests.flows.tagged_workspace import SECRET

NOTES = f"id,text\n1,{SECRET} has gout.\n2,{SECRET} takes aspirin.\n"


def newest_artifact(api, key):
    query = {"artifacts": {"key": {"any_": [key]}}, "sort": "CREATED_DESC", "limit": 1}
    [artifact] = api.post("artifacts/filter", json=query).json()
    return artifact["description"], {row["figure"]: row["value"] for row in json.loads(artifact["data"])}


def test_prefect_yaml_deploys_every_flow_as_schedule_does():
    from prefect.flows import load_flow_from_entrypoint

    from medgloss.flows.deployments import deployments

    listed = yaml.safe_load((Path(__file__).parents[2] / "prefect.yaml").read_text())["deployments"]
    workspace = {"workspace": "{{ $MEDGLOSS_WORKSPACE }}"}
    assert {
        each["name"]: (load_flow_from_entrypoint(each["entrypoint"]), each["parameters"]) for each in listed
    } == {each.name: (each.flow, workspace | each.parameters) for each in deployments()}
    for each in deployments():
        assert {"workspace", *each.parameters} <= each.flow.parameters.properties.keys()
    assert [each["name"] for each in listed if "schedules" in each] == ["nightly"]


@pytest.mark.filterwarnings("ignore:.*without a flow run id")
@pytest.mark.parametrize(
    ("faults", "n_calls", "passes"),
    [
        ([TransientError("The database is starting."), OSError(errno.ESTALE, "Stale file handle")], 3, True),
        ([TransientError("The database is down.")] * 9, 3, False),
        ([MedglossError("No such column.")], 1, False),
        ([OSError(errno.ENOSPC, "No space left on device")], 1, False),
        ([ValueError(SECRET)], 1, False),
    ],
)
def test_only_passing_faults_are_tried_again(prefect_api, faults, n_calls, passes):
    from prefect.settings import temporary_settings

    from medgloss.tasks.declare import task

    calls = []

    def work():
        calls.append(1)
        if len(calls) <= len(faults):
            raise faults[len(calls) - 1]

    with temporary_settings({"tasks.default_retry_delay_seconds": [0.01, 0.02]}):
        state = task(work)(return_state=True)
    assert (len(calls), state.is_completed()) == (n_calls, passes)
    assert passes or state.result(raise_on_failure=False).__context__ is None


def test_a_run_leaves_its_figures_as_an_artifact_even_if_it_fails(user, prefect_api):
    user.write("notes.csv", NOTES)
    with httpx.Client(base_url=prefect_api) as api:
        user("run notes.csv --terminology terms.csv")
        description, figures = newest_artifact(api, "medgloss-run")
        assert description == "Run 1 (run): completed"
        assert (figures["corpus notes: new"], figures["mentions written"]) == (2, 2)
        user.write("notes.csv", "id,text\n3,\n")
        user.fails("run notes.csv")
        description, figures = newest_artifact(api, "medgloss-run")
        assert description == "Run 2 (run): failed" and "Every record was rejected" in figures["error"]


def test_an_artifact_takes_no_words_from_a_report(user, prefect_api):
    from medgloss.storage.writer import writing
    from medgloss.tasks.declare import flow

    def report(workspace):
        with writing(workspace, "report", create=True):
            return {"accuracy": 0.5, "worst": SECRET, "by_term": {SECRET: 1.0}, "errors": [{SECRET: 2}]}

    flow(report)("medgloss-workspace")
    with httpx.Client(base_url=prefect_api) as api:
        _, figures = newest_artifact(api, "medgloss-report")
    assert figures["accuracy"] == 0.5 and SECRET not in str(figures)


def test_schedule_names_what_stops_it(user):
    assert "There is no workspace" in user.fails("schedule")
    user("ingest terminology terms.csv")
    assert "no time zone 'Mars'" in user.fails("schedule --timezone Mars")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "already in use" in user.fails(f"schedule --port {taken.getsockname()[1]}")
    with FileLock("medgloss-workspace/medgloss-prefect/schedule.lock"):
        assert "Another `medgloss schedule`" in user.fails("schedule --port 0")
    assert "not a cron schedule" in user.fails("schedule --port 0 --cron nightly")


def test_with_no_server_a_flow_has_its_own_which_needs_a_password(user, prefect_api, monkeypatch):
    from prefect.runtime import flow_run
    from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings

    from medgloss.tasks.declare import flow, task

    @flow
    def probe(workspace):
        url = get_current_settings().api.url
        task(lambda: None, "step")()
        return url, httpx.post(f"{url}/flow_runs/count").status_code, str(flow_run.id)

    monkeypatch.delenv("PREFECT_API_URL")
    with temporary_settings({PREFECT_API_URL: None}):
        url, status, run_id = probe(user.folder)
    assert url.startswith("http://127.0.0.1:") and url != prefect_api and status == 401
    with pytest.raises(httpx.ConnectError):
        httpx.get(f"{url}/health")
    # Both servers have the same database.
    steps = httpx.post(f"{prefect_api}/task_runs/filter", json={"flow_runs": {"id": {"any_": [run_id]}}})
    assert [each["state_name"] for each in steps.json()] == ["Completed"]
