"""Running one task for each shard, a few at a time, and committing each result as it comes."""

import time
from collections import deque
from collections.abc import Callable, Sequence

from prefect.futures import PrefectFuture, as_completed

from medgloss.progress import progress
from medgloss.storage.manifest import Shard
from medgloss.storage.outcomes import Processed
from medgloss.storage.writer import Writer
from medgloss.tasks.shards import ShardResult


def over_shards(
    writer: Writer,
    corpora: list[str],
    stale: Sequence[Shard],
    submit: Callable[[Shard], PrefectFuture[ShardResult]],
    description: str,
) -> Processed:
    """After a failure no more tasks start, and those under way are still committed."""
    started = time.perf_counter()
    waiting = deque(stale)
    running: dict[PrefectFuture[ShardResult], Shard] = {}
    failure: Exception | None = None
    n_documents, n_rows = sum(shard.n_texts for shard in stale), 0

    def fill() -> None:
        while waiting and not failure and len(running) < writer.workspace.settings.cores:
            running[submit(waiting[0])] = waiting[0]
            waiting.popleft()

    with progress(description, total=n_documents, unit="documents") as advance:
        fill()
        while running:
            future = next(as_completed(list(running)))
            shard = running.pop(future)
            try:
                outputs, count = future.result()
            except Exception as error:
                failure = failure or error
                continue
            fill()
            shard.outputs |= outputs
            writer.run.documents_annotated += shard.n_texts * ("annotations" in outputs)
            writer.commit()
            n_rows += count
            advance(shard.n_texts)
    if failure:
        raise failure
    n_current = Processed.nothing(writer.manifest, corpora).n_current - n_documents
    return Processed(n_documents, n_current, n_rows, time.perf_counter() - started)
