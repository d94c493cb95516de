"""`medgloss schedule`."""

import os
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated
from zoneinfo import available_timezones

import typer
from filelock import FileLock, Timeout

from medgloss.cli.parameters import WorkspaceFlag
from medgloss.errors import MedglossError
from medgloss.storage.settings import DEFAULT_WORKSPACE
from medgloss.storage.workspace import Workspace
from medgloss.storage.writer import writing

_LOOPBACK = "127.0.0.1"
# Settings that a user has for another Prefect server, and that would take this one's state or calls there.
_FOREIGN = (
    "PREFECT_API_",
    "PREFECT_PROFILE",
    "PREFECT_SERVER_API_",
    "PREFECT_SERVER_DATABASE_",
    "PREFECT_UI_",
)


def schedule(
    cron: Annotated[str, typer.Option(help="When to run `nightly`.")] = "0 2 * * *",
    retrain_cron: Annotated[
        str | None, typer.Option(help="When to run `nightly --retrain`. By default, never.")
    ] = None,
    timezone: Annotated[
        str | None, typer.Option(help="The time zone, such as Europe/Paris. By default, this machine's.")
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The server's port; 0 is any free one.")] = 4200,
    workspace: WorkspaceFlag = DEFAULT_WORKSPACE,
) -> None:
    """Run `nightly` on a schedule, under a Prefect server on loopback, until stopped."""
    zone = _zone(timezone)
    root = _checked(Workspace(workspace))
    home = root / "medgloss-prefect"
    with _holding(home), _listening(port) as listener:
        url = f"http://{_LOOPBACK}:{listener.getsockname()[1]}"
        _configure_prefect(home, url)
        os.chdir(root)
        from medgloss.flows.serving import cron_schedule, serve_deployments
        from medgloss.tasks.server import local_server

        crons = {"nightly": cron} | ({"nightly-retrain": retrain_cron} if retrain_cron else {})
        schedules = {name: cron_schedule(each, zone) for name, each in crons.items()}
        with local_server(listener, final=True):
            for name, each in crons.items():
                print(f"Scheduled {name} at '{each}' ({zone}).")
            print(f"Prefect is at {url}, and its password is in {home / 'password'}.", flush=True)
            serve_deployments(root, schedules)
    print("Stopped.")


def _zone(name: str | None) -> str:
    from tzlocal import get_localzone_name

    zone = name or get_localzone_name() or "UTC"
    if zone not in available_timezones():
        raise MedglossError(f"There is no time zone {zone!r}. Give --timezone a name such as Europe/Paris.")
    return zone


def _checked(workspace: Workspace) -> Path:
    """Find now the faults that would otherwise wait for the night."""
    if workspace.settings.sources.listed() and not workspace.exists():
        with writing(workspace.root, "schedule", create=True):
            pass
    workspace.manifest()
    return workspace.root


@contextmanager
def _holding(home: Path) -> Iterator[None]:
    home.mkdir(exist_ok=True)
    home.chmod(0o700)
    try:
        held = FileLock(home / "schedule.lock").acquire(blocking=False)
    except Timeout:
        raise MedglossError(
            f"Another `medgloss schedule` runs for {home.parent}. Stop that one first."
        ) from None
    with held:
        yield


def _listening(port: int) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise MedglossError(f"Cannot listen on port {port}: {cause}. Choose another with --port.") from None


def _configure_prefect(home: Path, url: str) -> None:
    """Prefect reads its settings when it is first imported.

    Every user of the machine can reach loopback, and whoever can make a deployment can run code as the
    workspace's owner. So the server has a password.
    """
    password = home / "password"
    if not password.exists() or not password.stat().st_size:
        password.write_text(f"medgloss:{secrets.token_urlsafe(24)}\n")
    client = {"PREFECT_API_URL": f"{url}/api", "PREFECT_API_AUTH_STRING": password.read_text().strip()}
    # With this profile, any `prefect` or `medgloss` command that has PREFECT_HOME set uses the server.
    profile = "".join(f"{name} = '{value}'\n" for name, value in client.items())
    (home / "profiles.toml").write_text(f"active = 'medgloss'\n[profiles.medgloss]\n{profile}")
    for name in [name for name in os.environ if name.startswith(_FOREIGN)]:
        del os.environ[name]
    os.environ.update(
        client,
        PREFECT_HOME=str(home),
        PREFECT_SERVER_API_AUTH_STRING=client["PREFECT_API_AUTH_STRING"],
        PREFECT_SERVER_UI_API_URL="/api",
        PREFECT_SERVER_UI_STATIC_DIRECTORY=str(home / "ui"),
        PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT="false",
        PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL="INFO",
    )
