"""Storing the documents of an ingest that are new or changed, and setting aside what they replace."""

import secrets
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from medgloss import frames
from medgloss.storage.manifest import Manifest, Shard
from medgloss.storage.packs import SIZE, clash, pack_characters, write_pack
from medgloss.storage.purged import Purged
from medgloss.storage.staging import ID, Staging
from medgloss.storage.superseding import Losses, current_keys, supersede
from medgloss.storage.workspace import Workspace

_KEY = pl.col("doc_key")
_FATE = pl.col("fate")
_FATES = ("new", "changed", "unchanged", "deleted", "purged")
_OUTGOING = ["corpus", "doc_key", "text_key", "keeps_text"]


@dataclass(frozen=True)
class CorpusChange:
    """`counts` has, for each corpus, how many documents were new, changed, unchanged, deleted and purged.

    A purged one was kept out by an earlier purge.
    """

    counts: dict[str, dict[str, int]]
    shards: list[Shard]
    losses: Losses
    notes: list[str] = field(default_factory=list)

    def apply(self, manifest: Manifest) -> None:
        self.losses.apply(manifest)
        manifest.shards += self.shards
        manifest.next_key += sum(shard.n_rows for shard in self.shards)
        for corpus, counts in self.counts.items():
            if corpus not in manifest.corpora or counts.keys() - {"unchanged", "purged"}:
                manifest.corpora[corpus] = secrets.token_hex(8)


def store_documents(
    workspace: Workspace,
    manifest: Manifest,
    keys: pl.DataFrame,
    staging: Staging,
    *,
    mirror: bool = False,
    rejected: Collection[str | None] = (),
) -> CorpusChange:
    """Compare the staged keys, one an id, with what is stored, and write the difference.

    With `mirror`, the documents that the ingest lacks are deleted from the corpora that it has records for.
    `rejected` has the id of each record that could not be read, or None where even that is unknown.
    """
    counts: dict[str, dict[str, int]] = {}
    shards: list[Shard] = []
    outgoing, notes = [], []
    for (corpus,), own in sorted(keys.partition_by("corpus", as_dict=True).items()):
        mirrored = mirror and not own["deleted"].all()
        unchanged, own = own["stored_key"].drop_nulls(), own.filter(pl.col("stored_key").is_null())
        old = current_keys(workspace, manifest, corpus, None if mirrored else own["doc_id"])
        old = old.filter(~_KEY.is_in(unchanged.implode())) if mirrored else old
        own = _with_fates(own, old, Purged.read(workspace))
        found = Counter(dict(own["fate"].drop_nulls().value_counts().rows())) + Counter(
            unchanged=len(unchanged)
        )
        outgoing.append(own.filter(_FATE.is_in(["changed", "deleted"])).select(_OUTGOING))
        if mirrored:
            spared = pl.Series([each for each in rejected if each is not None], dtype=pl.String)
            missing = old.join(own, on=ID, how="anti").filter(~pl.col("doc_id").is_in(spared.implode()))
            if len(missing) and len(spared) < len(rejected):
                notes.append(
                    f"{corpus}: {len(missing):,} documents that the source lacks were kept, as they may be "
                    "among the rejected records whose ids are unknown. Mend or remove those records."
                )
            elif len(missing):
                found["deleted"] += len(missing)
                outgoing.append(missing.with_columns(keeps_text=False).select(_OUTGOING))
        counts[corpus] = {fate: found[fate] for fate in _FATES if found[fate]}
        incoming = own.filter(_FATE.is_in(["new", "changed"]))
        incoming = incoming.with_columns(text_key=pl.when("keeps_text").then("text_key"))
        for some, documents in _fill_packs(staging.load(incoming), pack_characters(workspace)):
            first_key = shards[-1].last_key + 1 if shards else manifest.next_key
            shards += _write_new(workspace, some, documents, first_key)
    losses = supersede(workspace, manifest, pl.concat(outgoing) if outgoing else pl.DataFrame())
    return CorpusChange(counts, shards, losses, notes)


def delete_documents(workspace: Workspace, manifest: Manifest, keys: pl.DataFrame) -> None:
    """`keys` are those of current documents, with their corpus."""
    counts = {corpus: {"deleted": count} for corpus, count in keys["corpus"].value_counts().rows()}
    losses = supersede(workspace, manifest, keys.with_columns(keeps_text=False))
    CorpusChange(counts, [], losses).apply(manifest)


def _with_fates(keys: pl.DataFrame, old: pl.DataFrame, purged: Purged) -> pl.DataFrame:
    same_text = pl.col("content") == pl.col("content_old")
    same = (
        same_text
        & (pl.col("record") == pl.col("record_old"))
        & pl.col("version").eq_missing(pl.col("version_old"))
    )
    outdated = (pl.col("version") < pl.col("version_old")).fill_null(False)
    fate = (
        pl.when("deleted")
        .then(pl.when(_KEY.is_not_null() & ~outdated).then(pl.lit("deleted")))
        .when(_KEY.is_null())
        .then(pl.lit("new"))
        .when(same | outdated)
        .then(pl.lit("unchanged"))
        .otherwise(pl.lit("changed"))
    )
    keys = keys.join(old.drop("corpus"), on="doc_id", how="left", suffix="_old").with_columns(fate=fate)
    incoming = keys.filter(_FATE.is_in(["new", "changed"]))
    barred = pl.col("order").is_in(incoming.filter(purged.covers_documents(incoming))["order"].implode())
    # A stored document that the source now gives to a purged patient goes too.
    instead = pl.when(_KEY.is_null()).then(pl.lit("purged")).otherwise(pl.lit("deleted"))
    keys = keys.with_columns(fate=pl.when(barred).then(instead).otherwise(_FATE))
    return keys.with_columns(keeps_text=same_text & (_FATE != "deleted"))


def _fill_packs(
    parts: Iterator[tuple[pl.DataFrame, pl.DataFrame]], characters: int
) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """Cut and join parts into packs of about so many characters. Parts whose columns clash stay apart."""
    held: list[tuple[pl.DataFrame, pl.DataFrame]] = []
    columns: dict[str, pl.DataType] = {}
    size = 0

    def flush() -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        nonlocal size
        if held:
            keys, documents = zip(*held, strict=True)
            yield pl.concat(keys), pl.concat(documents, how="diagonal")
        held.clear()
        columns.clear()
        size = 0

    for keys, documents in parts:
        if clash(columns, documents.schema):
            yield from flush()
        sizes = documents.select(SIZE).to_series().to_numpy()
        while len(sizes):
            count = int(np.searchsorted(np.cumsum(sizes), characters - size)) + 1
            held.append((keys.head(count), documents.head(count)))
            columns.update(documents.schema)
            size += int(sizes[:count].sum())
            keys, documents, sizes = keys[count:], documents[count:], sizes[count:]
            if size >= characters:
                yield from flush()
    yield from flush()


def _write_new(
    workspace: Workspace, keys: pl.DataFrame, documents: pl.DataFrame, first_key: int
) -> list[Shard]:
    keys = keys.with_columns(doc_key=pl.int_range(first_key, first_key + len(keys)))
    text_key = pl.col("text_key")
    keys = keys.with_columns(text_key.fill_null(_KEY), is_current=True, holds_text=text_key.is_null())
    documents = keys.select("doc_key", "corpus").hstack(documents.drop(frames.ORIGIN.names()))
    return write_pack(workspace, keys, documents)
