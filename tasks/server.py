"""A Prefect server in this process."""

import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import copy_context
from typing import Any

from prefect import settings
from prefect.context import FlowRunContext, TaskRunContext
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker

from medgloss.errors import MedglossError

_STOP_S = 10


@contextmanager
def local_server(listener: socket.socket, **options: Any) -> Iterator[None]:
    """A thread rather than a process, so that no kill can leave the server behind."""
    import uvicorn
    from prefect.server.api.server import create_app

    config = uvicorn.Config(create_app(**options), log_level="error", timeout_graceful_shutdown=_STOP_S)
    server = uvicorn.Server(config)
    thread = threading.Thread(target=copy_context().run, args=(server.run, [listener]), daemon=True)
    thread.start()
    try:
        while not server.started:
            thread.join(0.02)
            if not thread.is_alive():
                raise MedglossError("Prefect's server did not start. Its reason is printed above.")
        yield
    finally:
        server.should_exit = True
        thread.join(2 * _STOP_S)


@contextmanager
def temporary_server() -> Iterator[None]:
    """Where Prefect would start a temporary server of its own, one that starts in half the time.

    Prefect's is a process that imports Prefect again, and builds its API a second time for automations.
    """
    current = settings.get_current_settings()
    is_nested = FlowRunContext.get() or TaskRunContext.get()
    # Servers in one process share their queues, so only one thread may start one.
    is_main = threading.current_thread() is threading.main_thread()
    if current.api.url or not current.server.ephemeral.enabled or is_nested or not is_main:
        yield
        return
    # Every user of the machine can reach loopback.
    password = f"medgloss:{secrets.token_urlsafe(24)}"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        own: dict[Any, object] = {
            settings.PREFECT_API_URL: f"http://127.0.0.1:{listener.getsockname()[1]}/api",
            settings.PREFECT_API_AUTH_STRING: password,
            settings.PREFECT_SERVER_API_AUTH_STRING: password,
            settings.PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED: False,
            # Writing each task's states one by one takes a tenth of a core. The rest are written at the end.
            settings.PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE: 300,
        }
        with settings.temporary_settings(own), local_server(listener, ephemeral=True, ignore_cache=True):
            try:
                yield
            finally:
                EventsWorker.drain_all(timeout=_STOP_S)
                APILogWorker.drain_all(timeout=_STOP_S)
