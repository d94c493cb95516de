"""Setting stored documents aside. Their rows stay in their files until those are compacted."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from medgloss.storage.manifest import Manifest
from medgloss.storage.packs import scan_keys, scan_superseded, write_superseded
from medgloss.storage.workspace import Workspace

_KEY = pl.col("doc_key")


@dataclass(frozen=True)
class Losses:
    """`by_shard` has, by `first_key`, the current rows and texts that a shard loses, and the rows that die.

    The `emptied` folders have no use left.
    """

    by_shard: dict[int, tuple[int, int, int]]
    emptied: set[str]
    superseded: str | None

    def apply(self, manifest: Manifest) -> None:
        for shard in manifest.shards:
            if lost := self.by_shard.get(shard.first_key):
                shard.n_documents -= lost[0]
                shard.n_texts -= lost[1]
                shard.n_dead += lost[2]
        manifest.shards = [shard for shard in manifest.shards if shard.folder not in self.emptied]
        manifest.superseded = self.superseded


def current_keys(
    workspace: Workspace,
    manifest: Manifest,
    corpus: str,
    doc_ids: pl.Series | None = None,
    columns: Sequence[str] = (),
) -> pl.DataFrame:
    """The keys of a corpus's current documents, or of those among some ids, with all or some `columns`."""
    keys = scan_keys(workspace, [shard for shard in manifest.shards if shard.corpus == corpus]).drop("path")
    if doc_ids is not None:
        keys = keys.join(doc_ids.to_frame("doc_id").lazy(), on="doc_id", how="semi")
    keys = keys.join(scan_superseded(workspace, manifest.superseded), on="doc_key", how="anti")
    keys = keys.select(_KEY, *columns) if columns else keys.with_columns(corpus=pl.lit(corpus))
    return keys.collect(engine="streaming")


def supersede(workspace: Workspace, manifest: Manifest, outgoing: pl.DataFrame) -> Losses:
    """`outgoing` has current keys, and says of each whether a new row `keeps_text`."""
    if outgoing.is_empty():
        return Losses({}, set(), manifest.superseded)
    keeps_text, is_first = pl.col("keeps_text"), pl.col("text_key") == _KEY
    gone = outgoing.filter(~keeps_text)
    losses = pl.concat(
        [
            outgoing.select(_KEY, rows=True, texts=False, dead=~is_first),
            gone.select(doc_key="text_key", rows=False, texts=True, dead=True),
        ]
    )
    located = _with_shards(workspace, manifest, set(outgoing["corpus"].unique()), losses)
    totals = located.group_by("first_key").agg(pl.col("rows", "texts", "dead").sum())
    by_shard = {first_key: (rows, texts, dead) for first_key, rows, texts, dead in totals.rows()}
    emptied = [
        shards[0]
        for shards in manifest.packs().values()
        if all(each.n_dead + by_shard.get(each.first_key, (0, 0, 0))[2] == each.n_rows for each in shards)
    ]
    superseded = (
        pl.concat(
            [scan_superseded(workspace, manifest.superseded), outgoing.lazy().select(_KEY, text_gone=False)]
        )
        .with_columns(pl.col("text_gone") | _KEY.is_in(gone["text_key"].implode()))
        .join(scan_keys(workspace, emptied), on="doc_key", how="anti")
    )
    folder = write_superseded(workspace, superseded.collect())
    return Losses(by_shard, {shard.folder for shard in emptied}, folder)


def _with_shards(
    workspace: Workspace, manifest: Manifest, corpora: set[str], rows: pl.DataFrame
) -> pl.DataFrame:
    """Add the `first_key` of each row's shard. The ranges of different folders can overlap."""
    shards = [shard for shard in manifest.shards if shard.corpus in corpora]
    starts = pl.DataFrame(
        {
            "path": [str(workspace.table(shard.folder, "keys")) for shard in shards],
            "first_key": [shard.first_key for shard in shards],
        }
    )
    found = scan_keys(workspace, shards).select(_KEY, "path").join(rows.lazy(), on="doc_key")
    return (
        found.collect(engine="streaming")
        .sort(_KEY)
        .join_asof(
            starts.sort("first_key"),
            left_on="doc_key",
            right_on="first_key",
            by="path",
            check_sortedness=False,
        )
    )
