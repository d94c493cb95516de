"""Training an encoder with a head of its own, which reads the state of each word's first piece."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor
from torch.nn import functional

from medgloss.neural.batches import chunk_by_size
from medgloss.neural.networks import Network, Stage
from medgloss.neural.ragged import Array, Ragged, firsts_of, ranges
from medgloss.neural.training import PAD_MULTIPLE
from medgloss.tagging.head import Head
from medgloss.tagging.label_reader import LabelReader
from medgloss.tagging.lessons import BATCH_TOKENS, Lessons
from medgloss.tagging.lines import Lines
from medgloss.tagging.losses import crf_loss, exit_loss, pointer_loss
from medgloss.tagging.settings import HEAD_FILE
from medgloss.tagging.tagger import TrainedHead
from medgloss.tagging.tags import token_tags, word_tags

# A small set gets smaller batches, and so more steps for the same work.
_LEAST_BATCH_TOKENS = 128
# MRC asks each question of the lines that answer it, and in each epoch of this share of the others.
_UNANSWERED_SHARE = 1 / 3


@dataclass(frozen=True)
class Batch:
    """Numbers of lines, and the label that MRC asks them for."""

    rows: Array
    asked: int | None


class HeadLearner(torch.nn.Module):
    def __init__(self, network: Network, lessons: Lessons, width: int) -> None:
        super().__init__()
        self.network, self.head = network, Head(lessons.settings, width)
        self._lessons, self._settings = lessons, lessons.settings
        words, placed = lessons.words, lessons.placed
        self._labels = lessons.meanings and LabelReader(network, lessons.tokeniser, lessons.meanings)
        self._questions = [lessons.tokeniser.split([each]).ids for each in self._settings.questions]
        self._lines = lines = Lines.of(words)
        self._line_firsts, self._heads = lines.firsts, words.heads
        self._sizes = np.add.reduceat(words.n_pieces, self._line_firsts) + 2
        self._batch_tokens = int(np.clip(3 * self._sizes.sum() ** 0.5, _LEAST_BATCH_TOKENS, BATCH_TOKENS))

        self._token_tags = np.maximum(token_tags(words, placed), 0)
        self._tags = word_tags(placed, len(words.starts))
        # A span that comes from the line before begins again.
        opening = self._tags[self._line_firsts]
        self._tags[self._line_firsts] -= (opening > 0) & (opening % 2 == 0)
        ends = lines.numbers[placed[:, :2]]
        whole = np.flatnonzero(ends[:, 0] == ends[:, 1])
        whole = whole[np.argsort(ends[whole, 0], kind="stable")]
        self._spans = Ragged(placed[whole], np.bincount(ends[whole, 0], minlength=len(lines.lengths)))
        self.n_batches = len(self.batches(np.random.default_rng(0)))

    def batches(self, rng: np.random.Generator) -> list[Batch]:
        everything = np.arange(len(self._sizes))
        if not self._questions:
            batches = [Batch(rows, None) for rows in self._grouped(everything, rng)]
        else:
            batches, owners = [], np.repeat(everything, self._spans.lengths)
            units = self._lines.stretches if self._settings.attention else everything
            for label in range(len(self._questions)):
                chosen = rng.random(len(units)) < _UNANSWERED_SHARE
                chosen[units[owners[self._spans.values[:, 2] == label]]] = True
                batches += [Batch(rows, label) for rows in self._grouped(everything[chosen[units]], rng)]
        return [batches[number] for number in rng.permutation(len(batches))]

    def loss(self, batch: Batch, device: torch.device) -> Tensor:
        lines = self._lines.take(batch.rows)
        members = ranges(self._line_firsts[batch.rows], lines.lengths)
        states, of_exits = self._encode(members, batch.asked, device)
        vectors = self.head.knowledge.label_vectors(*self._labels.read()) if self._labels else None
        outputs = self.head(states, lines, batch.asked, vectors).float()
        tags = torch.from_numpy(self._tags[members]).to(device)
        if self._settings.method == "crf":
            own = crf_loss(outputs, tags, lines, self.head.transitions)
        elif self._settings.method == "softmax":
            own = functional.cross_entropy(outputs, tags, reduction="sum")
        else:
            own = pointer_loss(outputs, self._answers(batch, lines), lines)
        return (own + of_exits) / self._batch_tokens

    def trained_head(self) -> TrainedHead:
        self._store_label_vectors()
        is_crf = self._settings.method == "crf"
        return TrainedHead(self.head.run, self.head.transitions.detach().cpu().numpy() if is_crf else None)

    def save(self, folder: Path) -> None:
        self._store_label_vectors()
        self.network.save(folder)
        save_file(self.head.state_dict(), folder / HEAD_FILE)

    def _store_label_vectors(self) -> None:
        if self._labels:
            self.eval()
            with torch.no_grad():
                self.head.knowledge.vectors.copy_(self.head.knowledge.label_vectors(*self._labels.read()))

    def _grouped(self, rows: Array, rng: np.random.Generator) -> list[Array]:
        """Lines of like length together, or whole stretches where attention needs them."""
        if not len(rows):
            return []
        if self._settings.attention:
            parts = np.split(rows, np.flatnonzero(np.diff(self._lines.stretches[rows])) + 1)
            parts = [parts[number] for number in rng.permutation(len(parts))]
            sizes = np.array([self._sizes[part].sum() for part in parts])
            return [np.concatenate(parts[run]) for run in chunk_by_size(sizes, self._batch_tokens)]
        rows = rows[np.argsort(self._sizes[rows] * rng.uniform(1, 1.2, len(rows)))]
        return [rows[run] for run in chunk_by_size(self._sizes[rows], self._batch_tokens)]

    def _encode(
        self, members: Array, asked: int | None, device: torch.device
    ) -> tuple[Tensor, Tensor | float]:
        """The states of these words, from the windows that hold them, and the loss of the exits."""
        source, heads = self._lessons.tokens, self._heads[members]
        rows, numbers = np.unique(np.searchsorted(source.firsts, heads, "right") - 1, return_inverse=True)
        places, lengths = source.places(rows), source.lengths[rows]
        tokens = Ragged(source.values[places], lengths)
        heads = heads - (source.firsts[rows] - firsts_of(lengths))[numbers]
        if asked is not None:
            tokens, moved = self._lessons.tokeniser.ask(self._questions[asked], tokens)
            heads = moved[heads]
        inputs = tokens.padded(np.arange(len(rows)), multiple=PAD_MULTIPLE, fill=self.network.padding)
        ids, mask = (torch.from_numpy(each).to(device) for each in inputs)
        stages = self.network.stages(ids, mask)
        return stages[-1].outputs[heads], self._exit_loss(stages, mask, places) if stages[:-1] else 0.0

    def _exit_loss(self, stages: list[Stage], mask: Tensor, places: Array) -> Tensor | float:
        wanted = torch.zeros(mask.numel(), dtype=torch.long, device=mask.device)
        wanted[mask.flatten()] = torch.from_numpy(self._token_tags[places]).to(mask.device)
        if self._settings.is_flat:
            return exit_loss(stages, wanted)
        # Tags cannot say what nests in a span, so its tokens share two targets and never leave early.
        inside = (wanted > 0).float()
        return exit_loss(stages, torch.stack([1 - inside, inside / 2, inside / 2], dim=1))

    def _answers(self, batch: Batch, lines: Lines) -> Array:
        """The gold spans, with their words counted within the batch."""
        placed: Array = self._spans.values[self._spans.places(batch.rows)]
        shifts = self._line_firsts[batch.rows] - lines.firsts
        placed[:, :2] -= np.repeat(shifts, self._spans.lengths[batch.rows])[:, None]
        if batch.asked is not None:
            placed = placed[placed[:, 2] == batch.asked]
            placed[:, 2] = 0
        return placed
