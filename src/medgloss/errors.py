"""The errors that a user can act on, and the wording of all others."""

import os
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


class MedglossError(Exception):
    """A fault in the input, the settings or the workspace, shown without a traceback.

    The message names the file, the place, the cause and the way out. It reaches logs and Prefect, so it
    never quotes a document's text.
    """

    @classmethod
    def unknown(cls, what: str, name: str, known: Iterable[str]) -> "MedglossError":
        names = ", ".join(sorted(known)) or "none yet"
        return cls(f"The workspace has no {what} named {name!r}. It has: {names}.")


def describe(error: BaseException) -> str:
    """A message that is safe to log. Libraries quote their input in errors, so theirs are left out."""
    if isinstance(error, MedglossError) or (isinstance(error, OSError) and error.errno):
        return str(error)
    if isinstance(error, MemoryError):
        return "Out of memory. Lower `workers` or `shard_characters` in medgloss.toml."
    if "No space left on device" in str(error):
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
        # A panic in Polars is no Exception.
        is_fault = isinstance(error, Exception) or type(error).__name__ == "PanicException"
        if os.environ.get("MEDGLOSS_DEBUG") or not is_fault:
            raise
        raise MedglossError(describe(error)) from None
