"""Token shards as the text file that gensim's workers stream, shaped so that they read every token.

Each worker starts at its share of the file's bytes and stops after its share of the words. Words are
therefore written as numbers of one width, which also keeps the documents' wording off the disk.

A worker's batch ends with the line that takes it past 10,000 words, and known words beyond the 10,000th are
lost. Lines are therefore short, and each has enough blanks, which gensim counts but does not know, to keep a
batch's known words below that.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from medgloss.progress import progress

_LINE_WORDS = 1000
_WORDS_PER_BLANK = 8


@dataclass(frozen=True)
class CorpusFile:
    """`codes` stand for the vocabulary's words, in its order. `n_items` counts blanks too."""

    path: Path
    codes: list[str]
    n_items: int
    n_documents: int


def count_words(shards: Sequence[pl.LazyFrame]) -> pl.DataFrame:
    """Each `token` and its `count`, the commonest first."""
    counts = [pl.DataFrame(schema={"token": pl.String, "count": pl.Int64})]
    for shard in _in_turn(shards, "Counting words"):
        counts.append(
            shard.group_by(pl.col("token").cast(pl.String)).agg(count=pl.len().cast(pl.Int64)).collect()
        )
        # Merging only once the new counts outweigh the old keeps the whole pass linear.
        if sum(map(len, counts[1:])) > len(counts[0]):
            counts = [pl.concat(counts).group_by("token").sum()]
    return pl.concat(counts).group_by("token").sum().sort(-pl.col("count"), "token")


def write_corpus(shards: Sequence[pl.LazyFrame], words: pl.Series, path: Path) -> CorpusFile:
    """Write each document on lines of its own. A token that is not among `words` becomes a blank."""
    width = len(str(len(words)))
    codes = pl.int_range(len(words), eager=True).cast(pl.String).str.zfill(width)
    vocabulary = pl.LazyFrame({"token": words, "code": codes})
    blank = "_" * width
    code = pl.col("code")
    part = pl.int_range(pl.len()).over("doc") // _LINE_WORDS
    blanks = pl.lit(blank).repeat_by(code.list.len() // _WORDS_PER_BLANK + 1)
    n_items = n_documents = 0
    with path.open("wb") as file:
        for shard in _in_turn(shards, "Writing the corpus"):
            lines = (
                shard.select(pl.col("token").cast(pl.String), doc=pl.col("doc_key").rle_id())
                .join(vocabulary, on="token", how="left", maintain_order="left")
                .group_by("doc", part.alias("part"), maintain_order=True)
                .agg(code.fill_null(blank))
                .select("doc", code.list.concat(blanks))
                .collect()
            )
            lines.select(code.list.join(" ")).write_csv(file, include_header=False, quote_style="never")
            n_items += lines.select(code.list.len().sum()).item()
            n_documents += lines["doc"].n_unique()
    return CorpusFile(path, codes.to_list(), n_items, n_documents)


def _in_turn(shards: Sequence[pl.LazyFrame], description: str) -> Iterator[pl.LazyFrame]:
    with progress(description, total=len(shards), unit="shards") as advance:
        for shard in shards:
            yield shard
            advance(1)
