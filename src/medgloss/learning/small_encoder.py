"""A small encoder to train from the start, which takes only its tokenizer and word vectors from another."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from transformers import AutoModel, AutoTokenizer, MPNetConfig, MPNetModel

from medgloss.learning.options import SMALL_LAYERS, SMALL_WIDTH
from medgloss.neural.bert import distance_buckets
from medgloss.neural.checkpoint import Checkpoint
from medgloss.tagging.options import TaggerOptions

# Its new layers need a higher rate than a pretrained encoder's.
_RATE = 1e-3

# Each attention head begins by reading the token at this distance. With 0, it reads the whole sentence.
_DISTANCES = (-1, 1, -2, 0)
_FOCUS = 4.0
_EMBEDDING_SPREAD = 0.25


@contextmanager
def on_small_encoder(options: TaggerOptions, scratch: Path, **sizes: int) -> Iterator[TaggerOptions]:
    """The options, with a small encoder made from theirs in its place."""
    with TemporaryDirectory(dir=scratch) as folder:
        write_small_encoder(Path(folder), Checkpoint.find(str(options.encoder)), seed=options.seed, **sizes)
        yield replace(options, encoder=folder, learning_rate=_RATE)


def write_small_encoder(
    folder: Path, source: Checkpoint, *, seed: int, width: int = SMALL_WIDTH, layers: int = SMALL_LAYERS
) -> Path:
    """The word vectors are the main components of the source's.

    The architecture is MPNet's, whose attention has a bias for each distance. Set so, a layer works like a
    convolution from its first step, where one with positions alone takes long to find a word's neighbours.
    """
    vectors = source.torch_model(AutoModel).get_input_embeddings().weight.detach()
    vectors = vectors - vectors.mean(0)
    reduced = vectors @ torch.linalg.eigh(vectors.T @ vectors).eigenvectors.flip(1)[:, :width]
    config = MPNetConfig(
        vocab_size=len(vectors),
        hidden_size=width,
        num_hidden_layers=layers,
        num_attention_heads=len(_DISTANCES),
        intermediate_size=2 * width,
        initializer_range=width**-0.5 / 2,
    )
    torch.manual_seed(seed)
    model = MPNetModel(config)
    with torch.no_grad():
        model.embeddings.word_embeddings.weight[:, : reduced.shape[1]] = (
            reduced * _EMBEDDING_SPREAD / reduced.std()
        )
        model.embeddings.position_embeddings.weight.zero_()
        bias = model.encoder.relative_attention_bias.weight.zero_()
        reach = max(map(abs, _DISTANCES))
        for head, distance in enumerate(_DISTANCES):
            bias[distance_buckets(2 * reach + 1)[reach, reach + distance], head] = _FOCUS * bool(distance)
    model.save_pretrained(folder)
    AutoTokenizer.from_pretrained(source.folder).save_pretrained(folder)
    return folder
