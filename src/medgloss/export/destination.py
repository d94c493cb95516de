"""Writing an export or a report whole or not at all, for its owner alone, and over nothing else."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from medgloss.errors import MedglossError
from medgloss.spreadsheets import replacing


@contextmanager
def new_file(path: Path, *, replace: bool) -> Iterator[Path]:
    """A path to write a file to, which becomes `path` when the block ends well."""

    def check() -> None:
        if path.exists() and not path.is_file():
            raise MedglossError(
                f"{path}: is {'a folder' if path.is_dir() else 'no regular file'}. Name a file."
            )
        if path.exists() and not replace:
            raise MedglossError(f"{path}: exists. Name another file, or replace this one with --force.")

    with _private(path, check) as new:
        yield new


@contextmanager
def new_folder(path: Path, *, replace: bool, is_own: Callable[[Path], bool]) -> Iterator[Path]:
    """Likewise for a folder. Only one that `is_own` knows for an earlier export is ever replaced."""

    def check() -> None:
        if not path.exists():
            return
        if not path.is_dir() or (any(path.iterdir()) and not is_own(path)):
            cause = "holds files that are not an export's" if path.is_dir() else "is a file"
            raise MedglossError(f"{path}: {cause}. Name a new or empty folder.")
        if Path.cwd().is_relative_to(path.resolve()):
            raise MedglossError(
                f"{path}: is the current folder, which cannot be replaced. Name one inside it."
            )
        if any(path.iterdir()) and not replace:
            raise MedglossError(
                f"{path}: holds an earlier export, which someone may have corrected. Name another folder, or "
                "replace this one with --force."
            )

    with _private(path, check) as new:
        yield new
        check()
        if path.exists():
            path.resolve().rename(new.with_name(f"old-{new.name[:200]}"))


@contextmanager
def _private(path: Path, check: Callable[[], None]) -> Iterator[Path]:
    """The check is made again at the end, since an export can take minutes."""
    check()
    mask = os.umask(0o077)
    try:
        path.resolve().parent.mkdir(parents=True, exist_ok=True)
        with replacing(path.resolve()) as new:
            yield new
            check()
    except OSError as error:
        elsewhere = error.filename and not Path(error.filename).is_relative_to(path.resolve().parent)
        place = f" ({error.filename})" if elsewhere else ""
        raise MedglossError(
            f"{path}: cannot be written: {error.strerror or 'the write failed'}{place}."
        ) from None
    finally:
        os.umask(mask)
