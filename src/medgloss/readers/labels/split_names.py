"""The split that a field, a file or a folder names."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

_SPELLINGS = {
    "train": ("train", "training", "trng"),
    "dev": ("dev", "devel", "develop", "development", "val", "valid", "validation"),
    "test": ("test", "testing"),
}
_SPLIT_OF = {
    spelling + suffix: split
    for split, spellings in _SPELLINGS.items()
    for spelling in spellings
    for suffix in ("", "set", "data")
}
# The words of CDR_TestSet, and those of NCBItestset, where the capitals end before the word.
_WORDS = (re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])"), re.compile(r"(?<=[A-Z]{2})[a-z]+"))


def split_named(name: str) -> str | None:
    """The one split that a name holds as a word: `latest` has none, nor has `train_dev`."""
    splits = {_SPLIT_OF.get(word.lower()) for words in _WORDS for word in words.findall(name)} - {None}
    return splits.pop() if len(splits) == 1 else None


def splits_of_files(paths: Sequence[PurePosixPath]) -> list[str | None]:
    """The split of each of a folder's files, by the outermost part of its path that tells the files apart.

    A stray `blood_test_1.ann` is no test set: names count only if every file has one, or if they name a
    training set and another.
    """
    named = [list(map(split_named, path.parts)) for path in paths]
    shared = 0
    while all(
        len(path.parts) > shared + 1 and path.parts[shared] == paths[0].parts[shared] for path in paths
    ):
        shared += 1
    splits = [next(filter(None, parts[shared:] + parts[:shared][::-1]), None) for parts in named]
    return splits if all(splits) or _is_division(splits) else [None] * len(paths)


def splits_of_arguments(names: Sequence[str]) -> list[str | None]:
    """The split of each path that the user gave. A `train.txt` on its own is a set yet to be split."""
    splits = list(map(split_named, names))
    return splits if _is_division(splits) else [None] * len(names)


def _is_division(splits: Sequence[str | None]) -> bool:
    return "train" in splits and ("dev" in splits or "test" in splits)
