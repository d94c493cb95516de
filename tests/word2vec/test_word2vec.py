import importlib
import random
import sys

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from gensim.models import Word2Vec

from medgloss.errors import MedglossError
from medgloss.word2vec.corpus import count_words, write_corpus
from medgloss.word2vec.options import Word2VecOptions
from medgloss.word2vec.training import train_word2vec
from medgloss.word2vec.vectors import UNKNOWN, VECTORS_FILE, load_vectors

HEART = [f"heart{n}" for n in range(40)]
KIDNEY = [f"肾{n}" for n in range(40)]


def shard(documents):
    rows = [(key, token) for key, tokens in enumerate(documents) for token in tokens]
    return pl.LazyFrame(rows, {"doc_key": pl.Int64, "token": pl.String}, orient="row")


def two_topics():
    choices = random.Random(0).choices
    return [choices(HEART if n % 2 else KIDNEY, k=40) for n in range(600)]


def train(tmp_path, shards, name="model", **options):
    options = Word2VecOptions(**{"dimensions": 16, "epochs": 5, **options})
    return train_word2vec(shards, options, tmp_path / name, tmp_path)


@pytest.mark.parametrize("method", ["cbow", "skipgram"])
def test_nearest_neighbours_in_duckdb_share_the_topic(tmp_path, method):
    documents = two_topics()
    shard(documents[:300]).sink_parquet(tmp_path / "a.parquet")
    shard([*documents[300:], ["rare"]]).sink_parquet(tmp_path / "b.parquet")
    shards = [pl.scan_parquet(tmp_path / "a.parquet"), shard([]), pl.scan_parquet(tmp_path / "b.parquet")]

    report = train(tmp_path, shards, method=method, workers=2)

    assert (report.n_documents, report.n_tokens, report.n_words) == (601, 24_001, 80)
    path = tmp_path / "model" / VECTORS_FILE
    assert list(path.parent.iterdir()) == [path]
    assert pa.types.is_fixed_size_list(pq.read_schema(path).field("vector").type)
    nearest = duckdb.execute(
        """SELECT other.word FROM read_parquet($1) other, read_parquet($1) given WHERE given.word = '肾0'
           ORDER BY list_cosine_similarity(other.vector, given.vector) DESC LIMIT 40""",
        [str(path)],
    ).fetchall()
    assert {word for (word,) in nearest} == set(KIDNEY)


def test_one_worker_repeats_itself_and_the_loader_finds_each_word(tmp_path):
    documents = two_topics()
    for name in ("first", "second"):
        train(tmp_path, [shard(documents)], name, workers=1, epochs=1)
    first, second = load_vectors(tmp_path / "first"), load_vectors(tmp_path / "second")

    np.testing.assert_array_equal(first.matrix, second.matrix)
    assert first.matrix.shape == (80, 16)
    row, unknown = first.rows(pl.Series(["heart3", "lung"]))
    assert (first.words[int(row)], unknown) == ("heart3", UNKNOWN)
    assert first.counts[row] == sum(tokens.count("heart3") for tokens in documents)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["first", "second"]


def test_gensim_trains_on_every_token_of_long_documents(tmp_path):
    lengths = [25_000, 9_999, 1, 10_001, 999, 1_000, 7, 12_345]
    shards = [shard([random.Random(n).choices(HEART, k=n) for n in lengths])]
    counts = count_words(shards)
    corpus = write_corpus(shards, counts["token"], tmp_path / "corpus.txt")
    model = Word2Vec(vector_size=4, window=1, sample=0, workers=1)
    model.build_vocab_from_freq(dict(zip(corpus.codes, counts["count"], strict=True)))

    n_trained, _ = model.train(corpus_file=str(corpus.path), total_words=corpus.n_items, epochs=1)

    assert n_trained == sum(lengths)


def test_a_share_of_the_files_bytes_is_the_same_share_of_its_words(tmp_path):
    shards = [shard([["a"] * 50, ["pneumonoultramicroscopic"] * 50, [*HEART, "unknown"]])]
    corpus = write_corpus(
        shards, pl.Series(["a", "pneumonoultramicroscopic", *HEART]), tmp_path / "corpus.txt"
    )
    items = corpus.path.read_text().split()
    assert len(items) == corpus.n_items
    assert set(map(len, items)) == {2}


@pytest.mark.parametrize("shards", [[], [shard([])], [shard([["fever", "cough"] * 9])]])
def test_a_corpus_too_small_is_refused(tmp_path, shards):
    with pytest.raises(MedglossError, match=r"too small.*--min-count"):
        train(tmp_path, shards)
    assert not list(tmp_path.iterdir())


def test_defaults_and_bad_options(tmp_path):
    options = Word2VecOptions()
    assert (options.method, options.window, options.dimensions) == ("cbow", 10, 200)
    with pytest.raises(MedglossError, match="--dimensions must be from 1"):
        Word2VecOptions(dimensions=0)
    with pytest.raises(MedglossError, match="cbow or skipgram"):
        Word2VecOptions(method="glove")
    with pytest.raises(MedglossError, match="train word2vec"):
        load_vectors(tmp_path)


def test_without_gensim_the_error_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim.models", None)
    monkeypatch.delitem(sys.modules, "medgloss.word2vec.training")
    with pytest.raises(MedglossError, match=r"python -m medgloss\.word2vec\.install"):
        importlib.import_module("medgloss.word2vec.training")
