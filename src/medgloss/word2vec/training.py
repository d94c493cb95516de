"""Train Word2Vec with gensim, streaming the tokens from disk."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from medgloss.errors import MedglossError
from medgloss.neural.hardware import usable_cores
from medgloss.progress import progress
from medgloss.word2vec.corpus import CorpusFile, count_words, write_corpus
from medgloss.word2vec.options import Word2VecOptions
from medgloss.word2vec.vectors import WordVectors

try:
    from gensim.models import Word2Vec
    from gensim.models.callbacks import CallbackAny2Vec
    from gensim.models.word2vec import MAX_WORDS_IN_BATCH
except ModuleNotFoundError as error:
    raise MedglossError(
        "Training Word2Vec needs gensim, which is not installed. Run `python -m medgloss.word2vec.install`."
    ) from error

# With fewer words than this, subsampling and negative sampling leave next to nothing to learn from.
MIN_WORDS = 10


@dataclass(frozen=True)
class Word2VecReport:
    """The documents and tokens read, and the words that got a vector."""

    n_documents: int
    n_tokens: int
    n_words: int
    dimensions: int


def train_word2vec(
    shards: Sequence[pl.LazyFrame], options: Word2VecOptions, out: Path, scratch: Path
) -> Word2VecReport:
    """Write `out/vectors.parquet`, commonest word first.

    Each shard has `doc_key` and `token`, in text order. One shard is in memory at a time.
    """
    counts = count_words(shards)
    n_tokens = int(counts["count"].sum())
    vocabulary = counts.filter(pl.col("count") >= options.min_count)
    if vocabulary.height < MIN_WORDS:
        raise MedglossError(
            f"The corpus is too small for Word2Vec: its {n_tokens:,} tokens hold {vocabulary.height} "
            f"words that occur at least {options.min_count} times, and {MIN_WORDS} are needed. "
            "Ingest more documents, or lower --min-count."
        )
    with TemporaryDirectory(dir=scratch) as folder:
        corpus = write_corpus(shards, vocabulary["token"], Path(folder, "corpus.txt"))
        model = _train(corpus, vocabulary["count"].to_list(), options)
    WordVectors(vocabulary["token"], vocabulary["count"].to_numpy(), model.wv[corpus.codes]).save(out)
    return Word2VecReport(corpus.n_documents, n_tokens, vocabulary.height, options.dimensions)


def _train(corpus: CorpusFile, counts: list[int], options: Word2VecOptions) -> Word2Vec:
    model = Word2Vec(
        vector_size=options.dimensions,
        window=options.window,
        sg=int(options.method == "skipgram"),
        min_count=options.min_count,
        seed=options.seed,
        # Each worker takes a stretch of the file, and at least a batch of it.
        workers=min(options.workers or usable_cores(), max(1, corpus.n_items // MAX_WORDS_IN_BATCH)),
    )
    model.build_vocab_from_freq(dict(zip(corpus.codes, counts, strict=True)))
    with progress("Training Word2Vec", total=options.epochs, unit="epochs") as advance:
        model.train(
            corpus_file=str(corpus.path),
            total_words=corpus.n_items,
            epochs=options.epochs,
            callbacks=[_Epochs(advance)],
        )
    return model


class _Epochs(CallbackAny2Vec):  # type: ignore[misc]
    def __init__(self, advance: Callable[[int], object]) -> None:
        self.advance = advance

    def on_epoch_end(self, model: Word2Vec) -> None:
        self.advance(1)
