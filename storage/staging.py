"""Documents on their way in: held on disk, with their keys in memory, until the whole ingest is read."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import xxhash

from medgloss import frames
from medgloss.storage import tables
from medgloss.storage.superseding import current_keys
from medgloss.storage.workspace import Workspace

ID = ["corpus", "doc_id"]
_CONTENT = ["text", "sections"]
_PLACE = ["_file", "_place"]
_PART_BYTES = 16_000_000
# Reading a corpus's hashes costs as much as staging one in so many of its documents.
_WORTH_LOOKING_UP = 50


class Staging:
    """A record is the `order`th of the ingest, and row `row` of part `part`.

    One that is stored exactly as it stands is not written out. It has a `stored_key` in place of a `row`.
    """

    def __init__(self, folder: Path, workspace: Workspace) -> None:
        self._folder, self._workspace, self._manifest = folder, workspace, workspace.manifest()
        self._n_stored = Counter[str]()
        for shard in self._manifest.shards:
            self._n_stored[shard.corpus] += shard.n_documents
        self._n_read = Counter[str]()
        self._stored: dict[str, pl.DataFrame] = {}
        self._corpus, self._held, self._size = "", list[pl.DataFrame](), 0.0
        self._keys: list[pl.DataFrame] = []
        self._places: list[pl.DataFrame] = []

    def add(self, corpus: str, documents: pl.DataFrame) -> None:
        if self._held and (corpus, documents.schema) != (self._corpus, self._held[0].schema):
            self._flush()
        self._corpus = corpus
        self._held.append(documents)
        self._size += documents.estimated_size()
        if self._size >= _PART_BYTES:
            self._flush()

    def keys(self) -> pl.DataFrame:
        self._flush()
        return pl.concat(self._keys).with_row_index("order")

    def load(self, keys: pl.DataFrame) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        """Some written keys beside their documents, a part at a time, in the order they were read."""
        for (part,), some in keys.sort("order").group_by("part", maintain_order=True):
            with (self._folder / f"{part}.arrow").open("rb") as file:
                yield some, pl.read_ipc(file)[some["row"]]

    def records(self, keys: pl.DataFrame) -> Iterator[tuple[Any, ...]]:
        """The order, file, place, text and sections of any records."""
        for some, documents in self.load(keys.drop_nulls("row")):
            yield from documents.select(some["order"], *_PLACE, *_CONTENT).iter_rows()
        stored = keys.drop_nulls("stored_key").select("order", "corpus", doc_key="stored_key")
        if stored.is_empty():
            return
        starts = np.cumsum([0, *map(len, self._keys[:-1])]).tolist()
        places = pl.concat(
            part.with_columns(pl.col("order") + start)
            for part, start in zip(self._places, starts, strict=True)
        )
        stored = stored.join(places, on="order")
        for folder, shards in self._manifest.packs().items():
            near = pl.col("doc_key").is_between(shards[0].first_key, shards[-1].last_key)
            if len(own := stored.filter(near, corpus=shards[0].corpus)):
                texts = tables.scan(self._workspace.table(folder, "documents")).select("doc_key", *_CONTENT)
                found = own.join(texts.collect(), on="doc_key")
                yield from found.select("order", *_PLACE, *_CONTENT).iter_rows()

    def _flush(self) -> None:
        if not self._held:
            return
        documents, part = pl.concat(self._held), len(self._keys)
        self._held, self._size = [], 0
        self._n_read[self._corpus] += len(documents)
        whole = _hashes(documents.drop(_PLACE))
        stored = self._look_up(whole)
        is_new = stored["stored_key"].is_null()
        new = documents.filter(is_new)
        new.write_ipc(self._folder / f"{part}.arrow", compression="lz4")
        # Unlike Polars' hashes, this one outlives an upgrade, and only a change in it costs an annotation.
        content = new.select(pl.struct(_CONTENT).struct.json_encode().cast(pl.Binary)).to_series().to_list()
        row = pl.select(pl.when(is_new).then(is_new.cum_sum() - 1)).to_series()
        keys = documents.select(
            "doc_id",
            "patient_id",
            corpus=pl.lit(self._corpus),
            part=pl.lit(part, pl.UInt32),
            row=row,
            stored_key=stored["stored_key"],
            whole=whole,
            content=stored["content"].fill_null(
                pl.Series(map(xxhash.xxh3_64_intdigest, content), dtype=pl.UInt64).gather(row)
            ),
            record=_hashes(new.drop(*_CONTENT, *frames.ORIGIN)).gather(row),
            version="_version",
            deleted=pl.col("_deleted").fill_null(False),
            n_sections=pl.col("sections").list.len().fill_null(0),
            n_fields=pl.sum_horizontal(
                pl.col(name).is_not_null() for name in ("doc_id", "date", "patient_id", "encounter_id")
            ),
        )
        self._keys.append(keys)
        self._places.append(documents.select(_PLACE).with_row_index("order").filter(~is_new))

    def _look_up(self, whole: pl.Series) -> pl.DataFrame:
        """For each hash of a whole record, the `stored_key` and `content` of a current row that has it."""
        corpus = self._corpus
        if (
            corpus not in self._stored
            and 0 < self._n_stored[corpus] <= _WORTH_LOOKING_UP * self._n_read[corpus]
        ):
            keys = current_keys(self._workspace, self._manifest, corpus, columns=["whole", "content"])
            self._stored[corpus] = keys.drop_nulls("whole").sort("whole").rechunk()
        stored = self._stored.get(corpus)
        if stored is None or stored.is_empty():
            return pl.DataFrame(schema={"stored_key": pl.Int64, "content": pl.UInt64}).clear(len(whole))
        at = np.searchsorted(stored["whole"].to_numpy(), whole.to_numpy()).clip(max=len(stored) - 1)
        is_same = pl.when(pl.col("whole") == whole)
        nearest: pl.DataFrame = stored[at]
        return nearest.select(stored_key=is_same.then("doc_key"), content=is_same.then("content"))


def _hashes(rows: pl.DataFrame) -> pl.Series:
    rows = rows.select(sorted(rows.columns))
    return rows.hash_rows(seed=xxhash.xxh32_intdigest(repr(rows.columns).encode()))
