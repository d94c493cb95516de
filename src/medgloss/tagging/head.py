"""The layers between an encoder and a decoder: a BiLSTM, attention, label knowledge, and the outputs."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence

from medgloss.neural.ragged import Array, Ragged
from medgloss.tagging.knowledge import Knowledge
from medgloss.tagging.lines import Lines
from medgloss.tagging.pointers import N_MARKS, N_OUTPUTS
from medgloss.tagging.settings import Settings

_LSTM_UNITS, _ATTENTION_WIDTH = 128, 64
_DROPOUT = 0.3
# Most words are in no span of a given label.
_OUTSIDE_LOGIT = 3.0


class Head(nn.Module):
    """From a state for each word to a row of tag logits or of pointers."""

    def __init__(self, settings: Settings, encoder_width: int) -> None:
        super().__init__()
        self._settings = settings
        width = 2 * _LSTM_UNITS if settings.bilstm else encoder_width
        self.drop = nn.Dropout(_DROPOUT if settings.has_layers or settings.published else 0.1)
        if settings.bilstm:
            self.lstm = nn.LSTM(encoder_width, _LSTM_UNITS, bidirectional=True)
        if settings.attention:
            self.likeness, self.merge = nn.Linear(width, _ATTENTION_WIDTH), nn.Linear(2 * width, width)
        self.output = nn.Linear(width, settings.n_outputs)
        if settings.is_flat:
            self.output.bias.data[0] += _OUTSIDE_LOGIT
        else:
            self.output.bias.data.view(-1, N_OUTPUTS)[:, :N_MARKS] -= _OUTSIDE_LOGIT
        if settings.method == "crf":
            self.transitions = nn.Parameter(torch.zeros(settings.n_tags + 1, settings.n_tags))
        if settings.fusion:
            self.knowledge = Knowledge(
                fusion=settings.fusion,
                n_tags=settings.n_tags,
                n_readouts=1 if settings.is_flat else N_MARKS,
                encoder_width=encoder_width,
                width=width,
            )

    def forward(
        self, states: Tensor, lines: Lines, asked: int | None, vectors: Tensor | None = None
    ) -> Tensor:
        """`asked` is the label of MRC's question. `vectors` replaces the stored label vectors in training."""
        settings, states = self._settings, self.drop(states)
        if settings.bilstm:
            states = self.drop(self._along_lines(states, lines))
        if settings.attention:
            states = self.drop(self._across_stretches(states, lines))
        if not settings.fusion:
            outputs: Tensor = self.output(states)
            return outputs
        vectors = self.knowledge.vectors if vectors is None else vectors
        if settings.is_flat:
            outputs = self.knowledge(states, vectors, torch.zeros(len(vectors), dtype=torch.long))
            return torch.add(outputs, self.output.bias)
        # A start is read with a label's first tag, and the other marks with its second.
        labels = torch.arange(len(settings.labels)) if asked is None else torch.tensor([asked])
        tags = (2 * labels[:, None] + torch.tensor([1, 2, 2])).flatten()
        marks = self.knowledge(states, vectors[tags], torch.arange(N_MARKS).repeat(len(labels)))
        marks = marks.view(len(states), -1, N_MARKS) + self.output.bias.view(-1, N_OUTPUTS)[:, :N_MARKS]
        pairing = self.output(states).view(len(states), -1, N_OUTPUTS)[:, :, N_MARKS:]
        return torch.cat([marks, pairing], dim=2).flatten(1)

    def run(self, states: Array, lines: Lines, asked: int | None) -> Array:
        with torch.inference_mode():
            outputs = self(torch.from_numpy(states).to(self.output.weight.device), lines, asked)
        result: Array = outputs.cpu().numpy()
        return result

    def _along_lines(self, states: Tensor, lines: Lines) -> Tensor:
        places, _ = padded_places(lines)
        order = pack_padded_sequence(places, lines.lengths.tolist(), batch_first=True, enforce_sorted=False)
        rows = order.data.to(states.device)
        # Not every device has a recurrent layer in half precision.
        with torch.autocast(states.device.type, enabled=False):
            read: Tensor = self.lstm(PackedSequence(states[rows].float(), order.batch_sizes))[0].data
        return read[rows.argsort()]

    def _across_stretches(self, states: Tensor, lines: Lines) -> Tensor:
        """Each word joins its state with those of the words that are like it, such as its own other uses."""
        sizes = lines.stretch_lengths.tolist()
        pairs = zip(self.likeness(states).split(sizes), states.split(sizes), strict=True)
        gathered = [(keys @ keys.T / _ATTENTION_WIDTH**0.5).softmax(1) @ values for keys, values in pairs]
        return states + torch.tanh(self.merge(torch.cat([states, torch.cat(gathered)], dim=1)))


def padded_places(lines: Lines) -> tuple[Tensor, Tensor]:
    """A row for each line with the numbers of its words, and the mask of the real ones."""
    words = Ragged(np.arange(lines.lengths.sum()), lines.lengths)
    places, mask = words.padded(np.arange(len(lines.lengths)), multiple=1, fill=0)
    return torch.from_numpy(places), torch.from_numpy(mask)
