"""What a terminology says about candidate concepts."""

import threading

import polars as pl

_MAX_NAMES = 100
_MAX_RELATED = 30

_ID = pl.col("concept_id")


class Glossary:
    """A terminology's tables, of which only the rows of concepts asked for are read, and only once."""

    def __init__(self, concepts: pl.LazyFrame, names: pl.LazyFrame, relations: pl.LazyFrame) -> None:
        self._concepts, self._names, self._relations = concepts, names, relations
        self._read: pl.DataFrame | None = None
        self._lock = threading.Lock()

    def describe(self, concept_ids: pl.Series) -> pl.DataFrame:
        """A row for each id, in their order. One that the terminology lacks has a NULL `name`.

        The columns are `concept_id`, `name`, `semantic_type`, `definition`, and the lists `names`,
        `relations` and `related`, the last holding the related concepts' names, parents first.
        """
        wanted = concept_ids.to_frame("concept_id")
        with self._lock:
            if self._read is None:
                self._read = self._describe(wanted.unique())
            new = wanted.unique().join(self._read, on="concept_id", how="anti")
            if new.height:
                self._read = pl.concat([self._read, self._describe(new)])
            return wanted.join(self._read, on="concept_id", maintain_order="left")

    def _describe(self, wanted: pl.DataFrame) -> pl.DataFrame:
        asked = _ID.is_in(wanted["concept_id"].implode())
        concepts = self._concepts.filter(asked).select(_ID, "name", "semantic_type", "definition")
        names = (
            self._names.filter(asked)
            .select(_ID, "name")
            .unique()
            .sort(pl.col("name").str.len_chars(), "name")
            .group_by(_ID)
            .agg(names=pl.col("name").head(_MAX_NAMES))
        )
        links = (
            self._relations.filter(asked, pl.col("related_id") != _ID)
            .select(_ID, "related_id", "relation", kind=pl.coalesce("detail", "relation"))
            .sort(pl.col("relation") != "parent", "related_id", "kind")
            .unique(["concept_id", "related_id"], keep="first", maintain_order=True)
            .filter(pl.int_range(pl.len()).over(_ID) < _MAX_RELATED)
            .collect()
        )
        neighbours = (
            self._concepts.filter(_ID.is_in(links["related_id"].unique().implode()))
            .group_by(related_id=_ID)
            .agg(pl.col("name").min())
        )
        relations = (
            links.lazy()
            .join(neighbours, on="related_id", maintain_order="left")
            .group_by(_ID)
            .agg(relations="kind", related="name")
        )
        return (
            wanted.lazy()
            .join(concepts.unique("concept_id", keep="first"), on="concept_id", how="left")
            .join(names, on="concept_id", how="left")
            .join(relations, on="concept_id", how="left")
            .with_columns(pl.col("names", "relations", "related").fill_null([]))
            .collect()
        )
