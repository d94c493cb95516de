"""Reading a workspace from Python, and annotating with what it holds."""

import os
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import get_args

import duckdb
import polars as pl

from medgloss.api.results import Annotated, Document
from medgloss.api.texts import Texts, annotate_texts
from medgloss.errors import MedglossError
from medgloss.sql.connection import connect
from medgloss.storage.linkers import lacking_indexes
from medgloss.storage.plan import Recipe, lacks_index
from medgloss.storage.settings import DEFAULT_WORKSPACE, WORKSPACE
from medgloss.storage.sources import Profile
from medgloss.storage.trial import shown
from medgloss.storage.workspace import Workspace
from medgloss.tasks.loading import annotate_batch


def open_workspace(path: str | os.PathLike[str] | None = None) -> "OpenWorkspace":
    """The workspace at `path`, else the one in MEDGLOSS_WORKSPACE, else ./medgloss-workspace."""
    workspace = Workspace(Path(path or os.environ.get(WORKSPACE) or DEFAULT_WORKSPACE))
    workspace.manifest()
    return OpenWorkspace(workspace.root)


class OpenWorkspace:
    """Holds nothing open. Each call sees the latest run, and none blocks the next."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def __repr__(self) -> str:
        return f"medgloss.open_workspace({str(self.path)!r})"

    def connect(self) -> AbstractContextManager[duckdb.DuckDBPyConnection]:
        """A read-only connection, for queries that must all see the same run."""
        return connect(Workspace(self.path))

    def sql(
        self, query: str, parameters: Sequence[object] | Mapping[str, object] = (), **tables: pl.DataFrame
    ) -> pl.DataFrame:
        """A query's result. `parameters` fill its `?` or `$name`, and it can read `tables` by name."""
        with self.connect() as database:
            for name, frame in tables.items():
                database.register(name, frame)
            result = database.sql(query, params=parameters)
            rows: pl.DataFrame = pl.DataFrame() if result is None else result.pl()
        return rows

    def views(self) -> pl.DataFrame:
        """The `name` of each view, with its `comment`."""
        return self.sql(
            "SELECT view_name AS name, comment FROM duckdb_views() "
            "WHERE database_name = current_database() AND schema_name = 'main' AND NOT internal ORDER BY name"
        )

    def view(self, name: str) -> pl.DataFrame:
        """All the rows of a view."""
        if name not in (known := self.views()["name"]):
            raise MedglossError.unknown("view", name, known)
        return self.sql(f'FROM "{name}"')

    def document(self, doc_id: str | int, corpus: str | None = None) -> Document:
        """A stored document with its mentions. `corpus` is needed only if several have the id."""
        doc_id = str(doc_id)
        with self.connect() as database:
            found = database.execute(
                "SELECT corpus, text FROM documents WHERE doc_id = ? AND corpus = coalesce(?, corpus)",
                [doc_id, corpus],
            ).fetchall()
            if not found:
                where = "The workspace" if corpus is None else f"The corpus {corpus!r}"
                raise MedglossError(f"{where} has no document with the id {doc_id!r}.")
            if len(found) > 1:
                corpora = ", ".join(sorted(name for name, _ in found))
                raise MedglossError(
                    f"Several corpora have the id {doc_id!r}: {corpora}. Name one with corpus=."
                )
            [(name, text)] = found
            mentions = database.sql(
                "FROM mentions WHERE corpus = ? AND doc_id = ? ORDER BY start_char, end_char, concept_id",
                params=[name, doc_id],
            ).pl()
        return Document(text, mentions, f"{name}: {doc_id}")

    def annotate(
        self, texts: Texts, *, profile: Profile = "standard", corpus: str | None = None
    ) -> Annotated:
        """Annotate strings with the workspace's terminologies, models and settings, and store nothing.

        With `corpus`, the models that it pins are used.
        """
        workspace = Workspace(self.path)
        manifest, settings = shown(workspace), workspace.settings
        if profile not in get_args(Profile):
            raise MedglossError(
                f"There is no profile {profile!r}. Choose from {', '.join(get_args(Profile))}."
            )
        if corpus is not None and corpus not in (known := manifest.corpora.keys() | settings.corpus.keys()):
            raise MedglossError.unknown("corpus", corpus, known)
        if not manifest.terminologies:
            raise MedglossError(
                f"{self.path} has no terminology. Load one with `medgloss ingest terminology`."
            )
        recipe = Recipe.for_corpus(manifest, settings, profile, corpus or "")
        if not _is_indexed(recipe):
            raise MedglossError(f"The indexes of {self.path} are out of date. Run `medgloss annotate` once.")
        return annotate_texts(texts, partial(annotate_batch, workspace, recipe), settings.shard_characters)


def _is_indexed(recipe: Recipe) -> bool:
    return not any(
        lacks_index(release, "index")
        or (recipe.links_loosely and lacking_indexes(release, recipe.linkers.values()))
        for release in recipe.terminologies
    )
