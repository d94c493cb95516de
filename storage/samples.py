"""A sample of the stored documents for a model to learn from."""

import math
from collections.abc import Collection, Iterator

import polars as pl
from xxhash import xxh3_64_intdigest

from medgloss.evaluation.examples import Labelled
from medgloss.frames import detached
from medgloss.storage.dataset_files import read_dataset
from medgloss.storage.manifest import Dataset, Manifest
from medgloss.storage.shards import read_texts
from medgloss.storage.workspace import Workspace
from medgloss.text.language import language

# Of a larger corpus, only shards at even steps are read.
_MOST_READ = 20


def sample_texts(
    workspace: Workspace,
    manifest: Manifest,
    corpora: Collection[str],
    *,
    characters: int,
    seed: int,
    in_language: str | None = None,
) -> tuple[pl.DataFrame, str]:
    """Distinct texts in a seeded order, with their `doc_key`, and their language: by default the commonest.

    No text on which a labelled set scores a model is among them, so that its scores stay fair.
    """
    shards = [shard for shard in manifest.shards if shard.corpus in corpora and shard.n_texts]
    step = math.ceil(sum(shard.n_characters for shard in shards) / (_MOST_READ * characters)) or 1
    scored = [_lots(texts, seed) for each in manifest.datasets.values() for texts in _scored(workspace, each)]
    barred = pl.concat([pl.Series("lot", [], pl.UInt64), *scored]).implode()
    size = pl.col("text").str.len_chars().cast(pl.Int64)

    def first(rows: pl.DataFrame) -> pl.DataFrame:
        kept = rows.sort("lot", "doc_key").unique("lot", keep="first", maintain_order=True)
        kept = kept.filter(size.cum_sum() - size < characters)
        return kept.with_columns(detached(kept["text"]))

    schema = {"doc_key": pl.Int64, "text": pl.String, "language": pl.String, "lot": pl.UInt64}
    rows, n_held = pl.DataFrame(schema=schema), 0
    for shard in shards[::step]:
        texts = read_texts(workspace, shard, manifest.superseded)
        texts = texts.select(
            "doc_key", "text", language=language(pl.col("text")), lot=_lots(texts["text"], seed)
        )
        texts = texts.filter(
            ~pl.col("lot").is_in(barred), pl.col("language") == (in_language or pl.col("language"))
        )
        rows, n_held = pl.concat([rows, texts]), n_held + shard.n_characters
        if n_held > characters:
            rows, n_held = first(rows), 0
    rows = first(rows)
    chosen = in_language or str(rows["language"].mode().min() or "en")
    return rows.filter(language=chosen).select("doc_key", "text"), chosen


def _scored(workspace: Workspace, dataset: Dataset) -> Iterator[pl.Series]:
    texts, labels = read_dataset(workspace, dataset)
    yield texts.filter(pl.col("split") != "train")["text"]
    if "dev" not in dataset.n_texts:
        yield Labelled.of(texts.filter(split="train"), labels).hold_out()[1].texts["text"]


def _lots(texts: pl.Series, seed: int) -> pl.Series:
    """A corpus and a labelled set often part a title from its abstract differently."""
    squeezed = texts.str.replace_all(r"\s+", "")
    return pl.Series("lot", [xxh3_64_intdigest(text.encode(), seed) for text in squeezed], pl.UInt64)
