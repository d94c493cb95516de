"""Word2Vec as an encoder with no layers, so that the same engine and the same heads run on it."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers
from transformers import BertConfig, BertModel, PreTrainedTokenizerFast

from medgloss.preprocess.lexicon import word_cleaner
from medgloss.preprocess.options import PreprocessOptions
from medgloss.word2vec.vectors import load_vectors

_MOST_VECTORS = 100_000
_PADDING, _UNKNOWN = "[PAD]", "[UNK]"


def write_word_encoder(folder: Path, word2vec: Path, texts: Sequence[str]) -> Path:
    """Word2Vec knows lemmas without stop words, where a tagger reads every word as it is written.

    So a word of the training `texts` starts from its lemma's vector. One with none gets a random vector if it
    occurs twice, and otherwise teaches the vector of unknown words.
    """
    vectors = load_vectors(word2vec)
    commonest = np.argsort(-vectors.counts, kind="stable")[:_MOST_VECTORS]
    known = dict(zip(vectors.words.gather(commonest), commonest.tolist(), strict=True))
    normaliser = normalizers.BertNormalizer(strip_accents=False)
    splitter, clean = pre_tokenizers.BertPreTokenizer(), word_cleaner(PreprocessOptions())
    counts = Counter(
        word for text in texts for word, _ in splitter.pre_tokenize_str(normaliser.normalize_str(text))
    )
    rows: dict[str, int | None] = {_PADDING: None, _UNKNOWN: None}
    rows |= {word.lower(): row for word, row in reversed(known.items())}
    for word, count in counts.items():
        if word not in rows and ((row := known.get(clean(word) or word)) is not None or count > 1):
            rows[word] = row

    width = vectors.matrix.shape[1]
    matrix = np.random.default_rng(0).normal(size=(len(rows), width))
    has_vector = np.array([row is not None for row in rows.values()])
    matrix[has_vector] = vectors.matrix[[row for row in rows.values() if row is not None]]
    matrix /= np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-12)
    config = BertConfig(vocab_size=len(rows), hidden_size=width, num_hidden_layers=0, num_attention_heads=1)
    model = BertModel(config)
    for parameter in (
        model.embeddings.position_embeddings.weight,
        model.embeddings.token_type_embeddings.weight,
    ):
        torch.nn.init.zeros_(parameter)
    model.embeddings.word_embeddings.weight.data = torch.from_numpy(matrix).float()
    model.save_pretrained(folder)

    tokenizer = Tokenizer(models.WordLevel({word: number for number, word in enumerate(rows)}, _UNKNOWN))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normaliser, splitter
    wrapped = PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token=_PADDING, unk_token=_UNKNOWN)
    wrapped.save_pretrained(folder)
    return folder
