"""Running one task for each shard, here or on a Dask cluster, and committing each result as it comes."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from queue import Empty, SimpleQueue

from prefect.futures import PrefectFuture

from medgloss.errors import MedglossError
from medgloss.progress import progress
from medgloss.storage.manifest import Shard
from medgloss.storage.outcomes import Processed
from medgloss.storage.workspace import Workspace
from medgloss.storage.writer import Writer
from medgloss.tasks.declare import task
from medgloss.tasks.shards import ShardResult

Future = PrefectFuture[ShardResult]
Work = Callable[..., ShardResult]

# How often to look whether a cluster has grown, or lost its workers.
_POLL_S = 2


def over_shards(
    writer: Writer,
    corpora: list[str],
    stale: Sequence[Shard],
    work: Work,
    parameters: Callable[[Shard], dict[str, object]],
    description: str,
    *,
    scheduler: str | None = None,
    transformer: bool = False,
    threads_up_to: int,
) -> Processed:
    """After a failure no more tasks start, and those under way are still committed.

    Without a `scheduler` the setting holds, and an empty one keeps the work on this machine. There, worker
    processes repay their start above `threads_up_to` characters. A `transformer` needs none.
    """
    started = time.perf_counter()
    n_documents, n_rows, n_failed = sum(shard.n_texts for shard in stale), 0, 0
    address = writer.workspace.settings.scheduler if scheduler is None else scheduler
    is_large = sum(shard.n_characters for shard in stale) > threads_up_to
    with (
        _workers(writer.workspace, work, len(stale), address, transformer, is_large) as (placed, slots),
        progress(description, total=n_documents, unit="documents") as advance,
    ):
        shard_task = task(placed)

        def submit(shard: Shard) -> Future:
            return shard_task.submit(writer.root, shard, writer.manifest.superseded, **parameters(shard))

        for shard, (outputs, count) in _finishing(stale, submit, slots):
            if annotations := outputs.get("annotations"):
                writer.run.documents_annotated += shard.n_texts
                writer.run.mentions_written += annotations.n_rows
                writer.run.documents_rejected += annotations.n_failed
                n_failed += annotations.n_failed
            writer.commit_shard(shard, outputs)
            n_rows += count
            advance(shard.n_texts)
    n_current = Processed.nothing(writer.manifest, corpora).n_current - n_documents
    return Processed(n_documents, n_current, n_rows, time.perf_counter() - started, n_failed)


@contextmanager
def _workers(
    workspace: Workspace,
    work: Work,
    n_shards: int,
    address: str,
    transformer: bool,
    is_large: bool,
) -> Iterator[tuple[Work, Callable[[], int]]]:
    """Choose where the work runs, and give it with a function for how many tasks to keep in flight."""
    cores = workspace.settings.cores
    if address and n_shards:
        if not find_spec("prefect_dask"):
            raise MedglossError(
                "A scheduler needs Dask. Install medgloss with its dask extra, as medgloss[dask]."
            )
        from medgloss.tasks.cluster import on_cluster

        with on_cluster(workspace, address, transformer=transformer) as cluster:
            yield work, cluster.slots
    elif transformer or not is_large:
        yield work, lambda: cores
    else:
        from medgloss.tasks.processes import in_processes

        # With tasks in reserve, no process waits for the writer's commit.
        yield in_processes(work, min(cores, n_shards)), lambda: 2 * cores


def _finishing(
    shards: Sequence[Shard], submit: Callable[[Shard], Future], slots: Callable[[], int]
) -> Iterator[tuple[Shard, ShardResult]]:
    waiting = deque(shards)
    running: dict[Future, Shard] = {}
    done: SimpleQueue[Future] = SimpleQueue()
    failure: Exception | None = None
    while running or (waiting and not failure):
        free = slots() - len(running)
        for _ in range(0 if failure else min(free, len(waiting))):
            future = submit(waiting[0])
            running[future] = waiting.popleft()
            future.add_done_callback(done.put)
        try:
            future = done.get(timeout=_POLL_S)
        except Empty:
            continue
        shard = running.pop(future)
        try:
            result = future.result()
        except Exception as error:
            failure = failure or error
        else:
            yield shard, result
    if failure:
        raise failure
