"""Annotating with terminology files alone, and no workspace."""

import os
import shutil
import tempfile
import warnings
import weakref
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from medgloss.annotation.annotator import Annotator
from medgloss.api.results import Annotated
from medgloss.api.texts import Texts, annotate_texts
from medgloss.readers.terminologies.options import DEFAULT_TERMINOLOGY_OPTIONS, TerminologyOptions
from medgloss.readers.terminologies.read import Release, default_terminology, read_terminologies
from medgloss.storage.manifest import Manifest
from medgloss.storage.receipts import Ingest, draft_receipt
from medgloss.storage.settings import Settings
from medgloss.terminology.build import build_index
from medgloss.terminology.terminology import Terminology

_CHARACTERS: int = Settings.model_fields["shard_characters"].default

File = str | os.PathLike[str]


def annotate(texts: Texts, terminology: File | Iterable[File] | None = None) -> Annotated:
    """Annotate strings as `medgloss run` would in a new workspace, and store nothing.

    `terminology` is one or more files or folders, by default the Human Phenotype Ontology. It is read and
    indexed on the first call, and again if it changes.
    """
    if terminology is None:
        paths, options = [default_terminology()], DEFAULT_TERMINOLOGY_OPTIONS
    else:
        named = [terminology] if isinstance(terminology, str | os.PathLike) else terminology
        paths, options = [Path(path).expanduser() for path in named], TerminologyOptions()
    stamp = draft_receipt(Manifest(), Ingest("terminology", paths, None, options)).stamp
    return annotate_texts(texts, _annotator(tuple(paths), options, stamp).annotate, _CHARACTERS)


@lru_cache(maxsize=2)
def _annotator(paths: tuple[Path, ...], options: TerminologyOptions, stamp: str) -> Annotator:
    """The indexes are mapped from a temporary folder, which lasts as long as their annotator."""
    terminologies: list[Terminology] = []
    annotator = Annotator(terminologies)
    folder = Path(tempfile.mkdtemp(prefix="medgloss-"))
    weakref.finalize(annotator, shutil.rmtree, folder, ignore_errors=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        releases = read_terminologies(paths, options, folder, Path(scratch))
    terminologies += map(_indexed, sorted(releases, key=lambda release: release.name))
    return annotator


def _indexed(release: Release) -> Terminology:
    for file, place, reason in release.rejects.head(1).iter_rows():
        count = f"Records left out of {release.name}: {len(release.rejects):,}."
        warnings.warn(f"{count} The first: {file}, {place}: {reason}.", stacklevel=4)
    index = release.folder / "index"
    index.mkdir()
    build_index(release.folder, index)
    return Terminology(release.name, release.folder, index)
