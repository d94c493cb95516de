"""A Bi-LSTM that learns, without labels, to predict a word from the words on each side of it."""

from pathlib import Path

import numpy as np
import polars as pl
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from medgloss.neural.ragged import Array
from medgloss.neural.training import Schedule, fit
from medgloss.senses import stored
from medgloss.senses.options import SenseOptions
from medgloss.word2vec.vectors import UNKNOWN, WordVectors

WINDOW = 20

_RUN_WORDS = 40
_BATCH_RUNS = 48
_RIVAL_WORDS = 512
_LEARNING_RATE = 4e-3


class BiLstm(nn.Module):
    """`table` holds the word vectors, which stay as they are, and a last row of zeros for UNKNOWN."""

    table: Tensor

    def __init__(self, table: Array) -> None:
        super().__init__()
        width = table.shape[1]
        self.register_buffer("table", torch.from_numpy(table / table.std()), persistent=False)
        self.from_left, self.from_right = (nn.LSTM(width, width, batch_first=True) for _ in range(2))
        self.join = nn.Linear(2 * width, width)

    def forward(self, words: Tensor) -> Tensor:
        """The context of each word of each run, the first and the last apart."""
        vectors = self.table[words]
        left = self.from_left(vectors[:, :-2])[0]
        right = self.from_right(vectors[:, 2:].flip(1))[0].flip(1)
        joined: Tensor = self.join(torch.cat([left, right], -1))
        return joined

    def combine(self, left: Array, right: Array) -> Array:
        """The context of one target a row, from sides that are given nearest word first."""
        with torch.inference_mode():
            states = [
                lstm(self.table[torch.from_numpy(side).flip(1)])[0][:, -1]
                for lstm, side in ((self.from_left, left), (self.from_right, right))
            ]
            contexts: Array = self.join(torch.cat(states, -1)).numpy()
        return contexts


def load_bilstm(table: Array, folder: Path) -> BiLstm:
    network = BiLstm(table)
    network.load_state_dict(load_file(folder / stored.LSTM))
    return network.eval()


def train_bilstm(tokens: pl.DataFrame, vectors: WordVectors, options: SenseOptions, out: Path) -> None:
    """Train on cleaned tokens by sampled softmax: each word against rivals drawn for its batch."""
    rows = vectors.rows(tokens["token"])
    docs, rows = tokens["doc"].to_numpy()[rows != UNKNOWN], rows[rows != UNKNOWN]
    # UNKNOWN parts one text from the next, as it fills the window at a text's edge.
    stream = np.insert(rows, np.repeat(np.flatnonzero(np.diff(docs, prepend=-1)), 3), UNKNOWN)
    stream = np.append(stream, np.full(2 * _RUN_WORDS, UNKNOWN)).astype(np.int64)
    torch.manual_seed(options.seed)
    network = BiLstm(np.vstack([vectors.matrix, np.zeros_like(vectors.matrix[:1])]))
    targets = nn.Embedding.from_pretrained(
        network.table / network.table.shape[1] ** 0.5, freeze=False, sparse=True
    )
    # Rivals come as often as they occur, so a context learns what sets its word apart, not what is common.
    n_runs = len(stream) // _RUN_WORDS - 1

    def batches(rng: np.random.Generator) -> list[tuple[Array, Array]]:
        firsts = rng.permutation(n_runs) * _RUN_WORDS + rng.integers(_RUN_WORDS)
        return [
            (part, rng.choice(rows, _RIVAL_WORDS))
            for part in np.array_split(firsts, -(-n_runs // _BATCH_RUNS))
        ]

    def loss(batch: tuple[Array, Array], device: torch.device) -> Tensor:
        words = torch.from_numpy(stream[batch[0][:, None] + np.arange(_RUN_WORDS)]).to(device)
        contexts, wanted = network(words).flatten(0, 1), words[:, 1:-1].flatten()
        right = (contexts * targets(wanted.clamp(min=0))).sum(-1)
        wrong = contexts @ targets(torch.from_numpy(batch[1]).to(device)).T
        losses: Tensor = (torch.logaddexp(wrong.logsumexp(-1), right) - right) * (wanted != UNKNOWN)
        return losses.mean()

    schedule = Schedule(
        epochs=options.n_epochs, learning_rate=_LEARNING_RATE, seed=options.seed, device=options.device
    )
    # No label chooses an epoch: equal scores keep the last.
    fit(nn.ModuleList([network, targets]), batches, loss, lambda _: 0.0, schedule)
    save_file(network.state_dict(), out / stored.LSTM)
