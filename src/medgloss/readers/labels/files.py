"""The files of a labelled set, with what recognising their formats looks at."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from medgloss.readers.folders import OnHidden
from medgloss.readers.headers import column_key
from medgloss.readers.sources import Source, find_sources
from medgloss.readers.tables import table_kind

_JSON_KEY = re.compile(r'(?<!\\)"([\w -]+)"\s*:')
# The keys of a record can lie behind a long text.
_JSON_HEAD_BYTES = 1 << 22


@dataclass(frozen=True)
class LabelFile:
    """A source, the path that the user gave for it, and every source of the set by its place."""

    source: Source
    given: Path
    _place: PurePosixPath
    _others: Mapping[PurePosixPath, Source]
    _scratch: Path

    @cached_property
    def head(self) -> str:
        return self.source.head()

    @cached_property
    def json_keys(self) -> set[str]:
        """The keys near the start of a JSON file, at any depth, as `column_key` writes them."""
        if table_kind(self.source) != "jsonl":
            return set()
        return set(map(column_key, set(_JSON_KEY.findall(self.source.head(_JSON_HEAD_BYTES)))))

    @property
    def is_blank(self) -> bool:
        return not self.source.first_bytes().strip() or self.head.isspace()

    @property
    def is_named_directly(self) -> bool:
        """Whether the user gave this very file, and not a folder or an archive that holds it."""
        return "/" not in self.source.name

    def beside(self, suffix: str) -> Source | None:
        """The file of the same stem with another suffix, in either letter case."""
        return self.sibling(self._place.stem + suffix) or self.sibling(self._place.stem + suffix.upper())

    def sibling(self, name: str) -> Source | None:
        """The file of that name in the same folder."""
        place = self._place.with_name(name)
        if place not in self._others and self.is_named_directly and Path(place).is_file():
            return next(find_sources(Path(place), self._scratch), None)
        return self._others.get(place)


def find_files(paths: Iterable[Path], scratch: Path, on_hidden: OnHidden) -> list[LabelFile]:
    """Every file at or below the paths, once each."""
    sources: dict[PurePosixPath, Source] = {}
    files = []
    for path in paths:
        for source in find_sources(path, scratch, on_hidden=on_hidden):
            base = path.resolve() if "/" in source.name else path.parent.resolve()
            place = PurePosixPath(base, source.relative)
            if sources.setdefault(place, source) is source:
                files.append(LabelFile(source, path, place, sources, scratch))
    return files
