"""Storing the documents of an ingest that are new or changed, and setting aside what they replace."""

import secrets
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from medgloss import frames
from medgloss.storage import tables
from medgloss.storage.manifest import Manifest, Shard, digest
from medgloss.storage.staging import ID, Staging
from medgloss.storage.workspace import Workspace

# Short texts make a shard of many rows, each with its own cost.
_ROW_CHARACTERS = 50
_KEY = pl.col("doc_key")


@dataclass(frozen=True)
class CorpusChange:
    """`counts` has, for each corpus, how many documents were new, changed, unchanged and deleted.

    `lost` has how many current rows and texts each earlier shard loses.
    """

    counts: dict[str, dict[str, int]]
    shards: list[Shard]
    lost: dict[str, tuple[int, int]]
    superseded: str | None

    def apply(self, manifest: Manifest) -> None:
        for shard in manifest.shards:
            n_documents, n_texts = self.lost.get(shard.folder, (0, 0))
            shard.n_documents -= n_documents
            shard.n_texts -= n_texts
        manifest.shards = [
            shard for shard in manifest.shards if shard.n_documents or shard.n_texts
        ] + self.shards
        manifest.next_key += sum(shard.n_rows for shard in self.shards)
        manifest.superseded = self.superseded
        for corpus, counts in self.counts.items():
            if corpus not in manifest.corpora or counts.keys() - {"unchanged"}:
                manifest.corpora[corpus] = secrets.token_hex(8)


def store_documents(
    workspace: Workspace, manifest: Manifest, keys: pl.DataFrame, staging: Staging
) -> CorpusChange:
    """Compare the staged keys, one an id, with what is stored, and write the difference."""
    superseded = scan_superseded(workspace, manifest.superseded).collect()
    old = _stored_keys(workspace, manifest, keys, superseded)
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
    keys = keys.join(old, on=ID, how="left", suffix="_old").with_columns(
        fate=fate, keeps_text=same_text & ~pl.col("deleted")
    )
    counts: dict[str, dict[str, int]] = {corpus: {} for corpus in keys["corpus"].unique().sort()}
    for corpus, what, count in keys.drop_nulls("fate").group_by("corpus", "fate").len().rows():
        counts[corpus][what] = count

    incoming = keys.filter(pl.col("fate").is_in(["new", "changed"]))
    incoming = incoming.with_columns(text_key=pl.when("keeps_text").then("text_key"))
    shards: list[Shard] = []
    first_key = manifest.next_key
    for _, of_corpus in incoming.sort("corpus").group_by("corpus", maintain_order=True):
        for some, documents in _fill_shards(staging.load(of_corpus), workspace.settings.shard_characters):
            shards.append(_write_shard(workspace, some, documents, first_key))
            first_key += len(some)

    outgoing = keys.filter(pl.col("fate").is_in(["changed", "deleted"]))
    if outgoing.is_empty():
        return CorpusChange(counts, shards, {}, manifest.superseded)
    gone = outgoing.filter(~pl.col("keeps_text"))["text_key"]
    rows, texts = (Counter(_shard_of(manifest, column)) for column in (outgoing["doc_key"], gone))
    lost = {manifest.shards[at].folder: (rows[at], texts[at]) for at in rows | texts}
    emptied = [
        at
        for at, shard in enumerate(manifest.shards)
        if (shard.n_documents, shard.n_texts) == (rows[at], texts[at])
    ]
    superseded = pl.concat([superseded, outgoing.select(_KEY, text_gone=False)])
    superseded = superseded.filter(~np.isin(_shard_of(manifest, superseded["doc_key"]), emptied))
    folder = workspace.new_folder("superseded")
    text_gone = pl.col("text_gone") | _KEY.is_in(gone.implode())
    tables.write(superseded.with_columns(text_gone=text_gone).sort(_KEY), folder, "superseded")
    return CorpusChange(counts, shards, lost, folder.name)


def scan_superseded(workspace: Workspace, folder: str | None) -> pl.LazyFrame:
    return (
        tables.scan(workspace.table(folder, "superseded"))
        if folder
        else pl.LazyFrame(schema=tables.SUPERSEDED)
    )


def _stored_keys(
    workspace: Workspace, manifest: Manifest, keys: pl.DataFrame, superseded: pl.DataFrame
) -> pl.DataFrame:
    """The current stored keys of the staged ids."""
    found = [pl.DataFrame(schema=tables.KEYS | {"corpus": pl.String})]
    for (corpus,), ids in keys.select(ID).group_by("corpus"):
        paths = [workspace.table(shard.folder, "keys") for shard in manifest.shards if shard.corpus == corpus]
        if paths:
            stored = tables.scan(*paths).join(ids.lazy(), on="doc_id").collect(engine="streaming")
            found.append(stored.join(superseded, on="doc_key", how="anti"))
    return pl.concat(found)


def _shard_of(manifest: Manifest, doc_keys: pl.Series) -> list[int]:
    first_keys = [shard.first_key for shard in manifest.shards]
    return list((np.searchsorted(first_keys, doc_keys.to_numpy(), side="right") - 1).tolist())


def _fill_shards(
    parts: Iterator[tuple[pl.DataFrame, pl.DataFrame]], characters: int
) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """Cut and join parts into shards of about so many characters. Parts whose columns clash stay apart."""
    held: list[tuple[pl.DataFrame, pl.DataFrame]] = []
    columns: dict[str, object] = {}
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
        own = {name.lower(): (name, dtype) for name, dtype in documents.schema.items()}
        if any(columns.get(name, column) != column for name, column in own.items()):
            yield from flush()
        sizes = (documents["text"].str.len_chars().cast(pl.Int64) + _ROW_CHARACTERS).to_numpy()
        while len(sizes):
            count = int(np.searchsorted(np.cumsum(sizes), characters - size)) + 1
            held.append((keys.head(count), documents.head(count)))
            columns.update(own)
            size += int(sizes[:count].sum())
            keys, documents, sizes = keys[count:], documents[count:], sizes[count:]
            if size >= characters:
                yield from flush()
    yield from flush()


def _write_shard(workspace: Workspace, keys: pl.DataFrame, documents: pl.DataFrame, first_key: int) -> Shard:
    folder = workspace.new_folder("documents")
    n_texts = keys["text_key"].null_count()
    keys = keys.with_columns(doc_key=pl.int_range(first_key, first_key + len(keys)))
    tables.write(
        keys.with_columns(pl.col("text_key").fill_null(_KEY)).select(tables.KEYS.names()), folder, "keys"
    )
    documents = keys.select("doc_key", "corpus").hstack(documents.drop(frames.ORIGIN.names()))
    tables.write(documents, folder, "documents")
    return Shard(
        folder=folder.name,
        corpus=keys["corpus"][0],
        columns=digest(repr(documents.schema)),
        first_key=first_key,
        n_rows=len(keys),
        n_documents=len(keys),
        n_texts=n_texts,
    )
