"""Worker processes on this machine. Threads would queue for the interpreter, and use few of its cores."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from functools import wraps
from pathlib import Path
from typing import cast

from loky import get_reusable_executor

from medgloss.errors import MedglossError, safely

_ONE_THREAD = dict.fromkeys(("POLARS_MAX_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
# A program's next flow finds the workers ready, if it comes within this time.
_IDLE_S = 30


def in_processes[**Parameters, Result](
    work: Callable[Parameters, Result], count: int
) -> Callable[Parameters, Result]:
    """The work, done by one of so many processes while the caller waits."""
    # A worker of Celery or of a multiprocessing pool may have no children.
    if multiprocessing.current_process().daemon:
        return work
    # Unlike multiprocessing, loky does not run the user's script again in each process.
    pool = get_reusable_executor(
        count, timeout=_IDLE_S, initializer=_serve, initargs=(os.getpid(),), env=_ONE_THREAD
    )

    @wraps(work)
    def relay(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        try:
            return cast(Result, pool.submit(_call, Path.cwd(), work, *args, **kwargs).result())
        except BrokenExecutor:
            raise MedglossError(
                "A worker process died, most likely for lack of memory. Lower `workers` in medgloss.toml. "
                "Finished shards are kept, and the next run does the rest."
            ) from None

    return relay


def _call[**Parameters, Result](
    folder: Path, work: Callable[Parameters, Result], *args: Parameters.args, **kwargs: Parameters.kwargs
) -> Result:
    # Paths may be relative, and the program may have moved since this process began.
    os.chdir(folder)
    return safely(work)(*args, **kwargs)


def _serve(writer: int) -> None:
    """Leave Ctrl-C to the writer, and end with it however it ends."""

    def watch() -> None:
        while os.getppid() == writer:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()

    from medgloss.tasks.loading import limit_threads

    limit_threads(1)
