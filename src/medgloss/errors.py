"""The errors that a user can act on, and the wording of all others."""

import errno
import os
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path

# What a network file system or a busy machine gives for a moment.
_PASSING = {errno.EAGAIN, errno.EBUSY, errno.ECONNRESET, errno.EIO, errno.ESTALE, errno.ETIMEDOUT}


class MedglossError(Exception):
    """A fault in the input, the settings or the workspace, shown without a traceback.

    The message names the file, the place, the cause and the way out. It reaches logs and Prefect, so it
    never quotes a document's text.
    """

    @classmethod
    def unknown(cls, what: str, name: str, known: Iterable[str]) -> "MedglossError":
        names = ", ".join(sorted(known)) or "none yet"
        return cls(f"The workspace has no {what} named {name!r}. It has: {names}.")


class TransientError(MedglossError):
    """A fault that may pass, such as a database that is restarting. Tasks are tried again after one."""


class NothingToLearnError(MedglossError):
    """There is too small a corpus or no teacher to learn from, which does not fail a nightly run."""


def check_ranges(options: object, **ranges: tuple[float, float]) -> None:
    for name, (low, high) in ranges.items():
        value = getattr(options, name)
        if value is not None and not low <= value <= high:
            raise MedglossError(f"--{name.replace('_', '-')} must be from {low} to {high:,}.")


def is_fault(error: BaseException) -> bool:
    """Whether something went wrong, as against being told to stop. A panic in Polars is no Exception."""
    return isinstance(error, Exception) or type(error).__name__ == "PanicException"


def describe(error: BaseException) -> str:
    """A message that is safe to log. Libraries quote their input in errors, so theirs are left out."""
    if isinstance(error, MedglossError) or (isinstance(error, OSError) and error.errno):
        return str(error)
    if isinstance(error, MemoryError):
        return "Out of memory. Lower `workers` or `shard_characters` in medgloss.toml."
    # NumPy reports a short write without its cause.
    if "No space left on device" in str(error) or (
        isinstance(error, OSError) and " requested and " in str(error)
    ):
        return "The disk is full. Free some space and run again; committed work is kept."
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if Path(__file__).parent in Path(frame.filename).parents] or frames
    place = "".join(f" in {Path(frame.filename).name}, line {frame.lineno}" for frame in own[-1:])
    return (
        f"Unexpected {type(error).__name__}{place}. Set MEDGLOSS_DEBUG=1 to see its message and traceback, "
        "which may quote documents."
    )


@contextmanager
def safe_errors() -> Iterator[None]:
    """Let only safe messages out, with no earlier error attached."""
    try:
        yield
    except BaseException as error:
        if os.environ.get("MEDGLOSS_DEBUG") or not is_fault(error):
            raise
        kind = TransientError if getattr(error, "errno", None) in _PASSING else MedglossError
        kind = type(error) if isinstance(error, TransientError | NothingToLearnError) else kind
        raise kind(describe(error)) from None


def safely[**Parameters, Result](function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """The function, with safe errors that may also travel to another process."""

    @wraps(function)
    def safe(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        try:
            with safe_errors():
                return function(*args, **kwargs)
        except MedglossError as error:
            # A traceback hides the earlier error, but pickling would still send it on.
            error.__context__ = None
            raise

    return safe
