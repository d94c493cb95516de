"""docs/prefect.md, followed with real servers and workers. It takes minutes, so it runs only on request."""

import json
import re
import signal
import socket
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import duckdb
import httpx
import psutil
import pytest
from filelock import FileLock

from medgloss.storage.workspace import Workspace
from tests.flows.conftest import TERMS
from tests.flows.processes import Processes, eventually, slow
from tests.flows.tagged_workspace import SECRET
from tests.flows.test_schedule import NOTES

pytestmark = slow

ROOT = Path(__file__).parents[2]
SOURCES = (
    "[sources.terminology.terms]\npath = '../terms.csv'\n[sources.corpus.notes]\npath = '../notes.csv'\n"
)


@pytest.fixture
def webhook():
    """The documented script that sets up an alert, and the messages that its webhook has been sent."""
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["text"])
            self.send_response(204)
            self.end_headers()

    script = re.search(r"from prefect.automations[^`]*", (ROOT / "docs/prefect.md").read_text())[0]
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield re.sub(r'https://[^"]+', f"http://127.0.0.1:{server.server_port}", script), received
        server.shutdown()


@pytest.fixture
def workspace(write):
    write("terms.csv", TERMS)
    write("notes.csv", NOTES)
    return Workspace(write("medgloss-workspace/medgloss.toml", SOURCES).parent)


def states(api):
    return [run["state_name"] for run in api.post("flow_runs/filter").json()]


def nightly(api):
    """The path of the deployment."""
    found = eventually(lambda: api.get("deployments/name/medgloss-nightly/nightly").json().get("id"))
    return f"deployments/{found}"


def run_now(api):
    api.post(f"{nightly(api)}/create_flow_run", json={"state": {"type": "SCHEDULED"}}).raise_for_status()


def assert_annotated_in_private(workspace, processes, home):
    with duckdb.connect(workspace.database, read_only=True) as database:
        assert database.sql("SELECT concept_id FROM mentions ORDER BY 1").fetchall() == [("C1",), ("D1",)]
    assert processes.traced("loopback") and processes.traced("outside") == []
    kept = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert b"mentions written" in kept and SECRET.encode() not in kept
    assert "Finished in state" in processes.output() and SECRET not in processes.output()


def test_schedule_survives_a_kill_runs_on_time_and_stops_cleanly(tmp_path, workspace, webhook):
    home, (alert, messages) = workspace.root / "medgloss-prefect", webhook

    @contextmanager
    def scheduled(*options):
        process = processes.start("-m", "medgloss", "schedule", "--port", 0, *options)

        def urls():
            assert process.poll() is None, processes.output()
            return re.findall(r"Prefect is at (\S+),", processes.output())

        earlier = urls()
        [url] = eventually(lambda: urls()[len(earlier) :])
        assert httpx.post(f"{url}/api/deployments/filter", timeout=60).status_code == 401
        assert "<html" in httpx.get(url, timeout=60, follow_redirects=True).text
        password = tuple((home / "password").read_text().strip().split(":"))
        with httpx.Client(base_url=f"{url}/api", auth=password, timeout=60) as api:
            yield process, api

    with Processes(tmp_path) as processes, socket.socket() as proxy:
        proxy.bind(("127.0.0.1", 0))
        with scheduled("--cron", "30 1 1 1 *", "--timezone", "Asia/Tokyo", "--retrain-cron", "0 0 1 1 *") as (
            process,
            api,
        ):
            [planned] = api.get(f"{nightly(api)}/schedules").json()
            assert planned["schedule"].items() >= {"cron": "30 1 1 1 *", "timezone": "Asia/Tokyo"}.items()
            eventually(lambda: api.get("deployments/name/medgloss-nightly/nightly-retrain").is_success)
            assert processes.start("-c", alert, PREFECT_HOME=str(home)).wait() == 0
            with FileLock(workspace.lock_file):
                run_now(api)
                eventually(lambda: "Running" in states(api))
                processes.kill(process)

        processes.environment |= {"http_proxy": f"http://127.0.0.1:{proxy.getsockname()[1]}", "no_proxy": ""}
        with scheduled("--cron", "* * * * *") as (process, api):
            eventually(lambda: "Completed" in states(api))
            assert states(api).count("Crashed") == 1
            planned = [
                (each["name"], own["schedule"]["cron"])
                for each in api.post("deployments/filter").json()
                for own in each["schedules"]
            ]
            assert planned == [("nightly", "* * * * *")]
            api.post(f"{nightly(api)}/pause_deployment").raise_for_status()
            (tmp_path / "notes.csv").unlink()
            run_now(api)
            eventually(lambda: any("notes.csv" in message for message in messages))
            eventually(lambda: "Running" not in states(api))
            with FileLock(workspace.lock_file):
                run_now(api)
                eventually(lambda: "Running" in states(api))
                under_way = psutil.Process(process.pid).children(recursive=True)
                process.send_signal(signal.SIGTERM)
                assert process.wait(120) == 0
                assert under_way and psutil.wait_procs(under_way, 30)[1] == []
    assert home.stat().st_mode & 0o077 == 0
    assert_annotated_in_private(workspace, processes, home)


def test_a_worker_s_scheduled_runs_queue_and_complete_and_a_failure_is_told(
    tmp_path, write, workspace, webhook
):
    alert, messages = webhook
    write("prefect.yaml", (ROOT / "prefect.yaml").read_text().replace("0 2 * * *", "* * * * *"))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"http://127.0.0.1:{port}/api"
    workspace.store.mkdir()

    def answers(path):
        with suppress(httpx.ConnectError):
            return api.get(path).is_success

    def prefect(line):
        return processes.start("-m", "prefect", *line.split())

    with Processes(tmp_path) as processes, httpx.Client(base_url=url, timeout=60) as api:
        processes.environment |= {"PREFECT_API_URL": url, "MEDGLOSS_WORKSPACE": str(workspace.root)}
        processes.environment |= {"PREFECT_SERVER_ANALYTICS_ENABLED": "false", "DO_NOT_TRACK": "1"}
        prefect(f"server start --host 127.0.0.1 --port {port} --no-ui")
        eventually(lambda: answers("health"))
        prefect("worker start --pool medgloss --type process --install-policy never")
        eventually(lambda: answers("work_pools/medgloss"))
        assert processes.start("-c", alert).wait() == 0

        # While the workspace is held, the first night cannot end before the second is due.
        with FileLock(workspace.lock_file):
            assert prefect("deploy --all --no-prompt").wait() == 0
            eventually(lambda: {"Running", "AwaitingConcurrencySlot"} <= set(states(api)))
            assert states(api).count("Running") == 1
            api.post(f"{nightly(api)}/pause_deployment").raise_for_status()
        eventually(lambda: states(api).count("Completed") >= 2)
        assert messages == []

        (tmp_path / "notes.csv").unlink()
        run_now(api)
        assert re.match(r"medgloss-nightly: .*notes\.csv", eventually(lambda: messages)[0])
    assert_annotated_in_private(workspace, processes, tmp_path / "prefect")
