"""Progress bars on standard error, for any long step."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

# A log file gets a line now and then, where a terminal gets a moving bar.
_LOG_INTERVAL_S = 30.0


@contextmanager
def progress(description: str, *, total: int | None = None, unit: str) -> Iterator[Callable[[int], object]]:
    """Show a bar while the block runs, and give the function that advances it."""
    interval = 0.1 if sys.stderr.isatty() else _LOG_INTERVAL_S
    with tqdm(
        desc=description, total=total, unit=f" {unit}", leave=False, mininterval=interval, delay=interval
    ) as bar:
        yield bar.update
