"""Submitting a flow's tasks to a Dask cluster."""

from collections import Counter
from collections.abc import Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from typing import Any

from distributed import KilledWorker
from distributed.comm.core import CommClosedError
from distributed.exceptions import WorkerStartTimeoutError
from prefect import Task
from prefect.context import FlowRunContext, serialize_context
from prefect.futures import PrefectFuture
from prefect.settings import get_current_settings
from prefect_dask.task_runners import DaskTaskRunner

from medgloss.errors import MedglossError
from medgloss.storage.workspace import Workspace
from medgloss.tasks import worker
from medgloss.tasks.declare import task

# How long a cluster may be without workers: they may be starting, or restarting.
_PATIENCE_S = 300


class Cluster(DaskTaskRunner):
    """Runs each task on a worker.

    Where the workers reach the Prefect server, they report their own task runs. A temporary server, or one on
    loopback, is out of their reach: there the task run stays in this process, and waits for the worker.
    """

    def __init__(self, address: str, site: worker.Site, context: FlowRunContext) -> None:
        super().__init__(address=address)
        self._site = site
        self._threads = context.task_runner
        self._workers_report = False

    def connect(self, gpu_device: str | None) -> None:
        try:
            self.client  # noqa: B018
        except (OSError, ValueError) as error:
            raise MedglossError(
                f"Cannot reach a Dask scheduler at {self.address}: {error}. Start one with `dask scheduler`, "
                "and give the address that it prints."
            ) from None
        self.slots()
        try:
            with self.explained():
                self._survey(gpu_device)
        except ImportError as error:
            raise MedglossError(
                f"The Dask scheduler or a worker lacks this medgloss ({error}). Install medgloss[dask] "
                f"{worker.VERSION} everywhere, and restart the cluster."
            ) from None

    def slots(self) -> int:
        """How many tasks to keep in flight: twice the threads, so that none waits for the writer's commit."""
        with self.explained():
            if self.client.status != "running":
                raise CancelledError
            while not (threads := sum(self.client.nthreads().values())):  # type: ignore[no-untyped-call]
                self.client.wait_for_workers(1, timeout=_PATIENCE_S)
        return 2 * int(threads)

    def submit(  # type: ignore[override]
        self, shard_task: Task[..., Any], parameters: dict[str, Any], wait_for: None = None
    ) -> PrefectFuture[Any]:
        name = f"{shard_task.fn.__module__}:{shard_task.name}"
        call: dict[str, Any] = {"site": self._site, "task": name, "parameters": parameters}
        if self._workers_report:
            return super().submit(task(worker.call, shard_task.name), call)

        def relay() -> Any:
            with self.explained():
                return self.client.submit(partial(worker.call, **call), pure=False).result()  # type: ignore[no-untyped-call]

        waiting: PrefectFuture[Any] = self._threads.submit(task(relay, shard_task.name), {})
        return waiting

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Word Dask's own failures. Those of a task arrive as MedglossError."""
        again = "Finished shards are kept, and the next run does the rest."
        try:
            yield
        except KilledWorker:
            raise MedglossError(
                "Several Dask workers died on the same shard, most likely for lack of memory. Give each "
                f"more, or fewer threads. {again}"
            ) from None
        except WorkerStartTimeoutError:
            raise MedglossError(
                f"The Dask scheduler at {self.address} has had no workers for {_PATIENCE_S} seconds. Start "
                f"some with `dask worker {self.address}`. {again}"
            ) from None
        except (CancelledError, CommClosedError):
            raise MedglossError(f"The Dask scheduler at {self.address} went away. {again}") from None

    def _survey(self, gpu_device: str | None) -> None:
        # The scheduler unpickles each task, so it imports medgloss too. Where a function cannot be unpickled,
        # Dask gives a plain Exception; a lambda travels whole, and lets the ImportError through.
        for run in (self.client.run_on_scheduler, self.client.run):
            run(lambda: import_module("medgloss.tasks.worker").VERSION)
        self.client.run_on_scheduler(self._site.check_version)  # type: ignore[no-untyped-call]
        self.client.run(self._site.check)
        if gpu_device:
            _check_gpus(self.client.run(worker.gpu, gpu_device))
        if get_current_settings().api.url:
            self._workers_report = all(
                self.client.run(partial(worker.reaches_prefect, serialize_context())).values()
            )


@contextmanager
def on_cluster(workspace: Workspace, address: str, *, transformer: bool) -> Iterator[Cluster]:
    """Within the block, the flow's `Task.submit` goes to the cluster."""
    context = FlowRunContext.get()
    assert context
    with (
        workspace.scratch() as token,
        Cluster(address, worker.Site(workspace.root, token, worker.VERSION), context) as cluster,
    ):
        cluster.connect(workspace.settings.device if transformer else None)
        with context.model_copy(update={"task_runner": cluster}), cluster.explained():
            yield cluster


def _check_gpus(gpus: Mapping[str, str | None]) -> None:
    counts = Counter(gpus.values())
    if sharing := [address for address, gpu in gpus.items() if gpu and counts[gpu] > 1]:
        raise MedglossError(
            f"The Dask workers {', '.join(sharing)} share a GPU, and each would load its own models there. "
            "Start one worker for each GPU, with CUDA_VISIBLE_DEVICES set to its number."
        )
