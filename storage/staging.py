"""Documents on their way in: held on disk, with their keys in memory, until the whole ingest is read."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl
import xxhash

from medgloss import frames
from medgloss.storage.workspace import Workspace

ID = ["corpus", "doc_id"]
_CONTENT = ["text", "sections"]


class Staging:
    """A record is row `row` of part `part`, and the `order`th of the ingest."""

    def __init__(self, folder: Path, workspace: Workspace | None = None) -> None:
        self._folder = folder
        self._keys: list[pl.DataFrame] = []

    def add(self, corpus: str, documents: pl.DataFrame) -> None:
        part = len(self._keys)
        documents.write_ipc(self._folder / f"{part}.arrow", compression="lz4")
        fields = documents.select(sorted(set(documents.columns) - {*_CONTENT, *frames.ORIGIN}))
        # Unlike Polars' hashes, this one outlives an upgrade, and only a change in it costs an annotation.
        content = documents.select(pl.struct(_CONTENT).struct.json_encode().cast(pl.Binary)).to_series()
        keys = documents.select(
            "doc_id",
            "patient_id",
            corpus=pl.lit(corpus),
            part=pl.lit(part, pl.UInt32),
            row=pl.int_range(pl.len(), dtype=pl.UInt32),
            content=pl.Series(map(xxhash.xxh3_64_intdigest, content.to_list()), dtype=pl.UInt64),
            record=fields.hash_rows(seed=xxhash.xxh32_intdigest(repr(fields.columns).encode())),
            version="_version",
            deleted=pl.col("_deleted").fill_null(False),
            n_sections=pl.col("sections").list.len().fill_null(0),
            n_fields=pl.sum_horizontal(
                pl.col(name).is_not_null() for name in ("doc_id", "date", "patient_id", "encounter_id")
            ),
        )
        self._keys.append(keys)

    def keys(self) -> pl.DataFrame:
        return pl.concat(self._keys).with_row_index("order")

    def load(self, keys: pl.DataFrame) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        """Some keys beside their documents, a part at a time, in the order they were read."""
        for (part,), some in keys.sort("order").group_by("part", maintain_order=True):
            with (self._folder / f"{part}.arrow").open("rb") as file:
                yield some, pl.read_ipc(file)[some["row"]]
