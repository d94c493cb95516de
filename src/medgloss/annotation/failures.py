"""Finding the few texts on which some work fails, so that they do not stop the rest."""

from collections.abc import Callable, Iterator
from itertools import islice

import polars as pl

from medgloss.errors import MedglossError, describe, is_fault

FAILURES = pl.Schema({"doc": pl.Int32, "reason": pl.String})

# Past so many in one batch, the fault lies with the model.
_MOST = 10
# Any sound model reads these, one for each language.
_PLAIN = ["The patient has a fever.", "患者发热。"]


def around_failures[Result](
    texts: pl.DataFrame, work: Callable[[pl.DataFrame], Result]
) -> tuple[Result, pl.DataFrame, pl.DataFrame]:
    """The work's result, the texts with those that fail on their own moved to the end, and their reasons.

    The work leaves the failing texts out. A fault of the machine, the settings or a model is never a text's.
    """
    try:
        return work(texts), texts, pl.DataFrame(schema=FAILURES)
    except BaseException as error:
        if not _may_be_of_a_text(error):
            raise
        work(texts.clear(len(_PLAIN)).with_columns(text=pl.Series(_PLAIN)))
        reasons = dict(islice(_failing(texts, 0, work), _MOST + 1))
        if len(reasons) > _MOST:
            raise
    sound = texts.filter(~pl.int_range(pl.len()).is_in(list(reasons)))
    failures = pl.DataFrame(
        {"doc": range(len(sound), len(texts)), "reason": list(reasons.values())}, FAILURES
    )
    return work(sound), pl.concat([sound, texts[list(reasons)]]), failures


def _failing(
    texts: pl.DataFrame, first: int, work: Callable[[pl.DataFrame], object]
) -> Iterator[tuple[int, str]]:
    try:
        work(texts)
        return
    except BaseException as error:
        if not _may_be_of_a_text(error):
            raise
        reason = f"it could not be annotated: {describe(error)}"
    if len(texts) == 1:
        yield first, reason
    else:
        half = len(texts) // 2
        yield from _failing(texts[:half], first, work)
        yield from _failing(texts[half:], first + half, work)


def _may_be_of_a_text(error: BaseException) -> bool:
    return is_fault(error) and not isinstance(error, MedglossError | OSError | MemoryError)
