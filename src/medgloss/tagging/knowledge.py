"""Label knowledge: a tag's score comes from fusing a word's vector with the vector of the tag's meaning."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_CONCAT_WIDTH = 128


class Knowledge(nn.Module):
    """`vectors` holds each tag's vector for inference, so that no label is encoded then.

    A pointer head reads several scores from one fused vector, each with a readout of its own.
    """

    vectors: Tensor

    def __init__(self, *, fusion: str, n_tags: int, n_readouts: int, encoder_width: int, width: int) -> None:
        super().__init__()
        self.define = nn.Linear(encoder_width, encoder_width)
        self.join = nn.Linear(2 * encoder_width, width, bias=False)
        self.register_buffer("vectors", torch.zeros(n_tags, width))
        if width == encoder_width:
            # A product then begins as the likeness of a word to a label, which the encoder already knows.
            nn.init.eye_(self.define.weight)
            self.join.weight.data = torch.eye(width).repeat(1, 2) * torch.tensor([1, 0.5]).repeat_interleave(
                width
            )
        self.is_gated, self.is_product = fusion.startswith("gated"), fusion.endswith("product")
        if self.is_gated:
            self.word_gate, self.label_gate = nn.Linear(width, 1), nn.Linear(width, 1)
        if self.is_product:
            self.readouts = nn.Parameter(torch.ones(n_readouts, width))
        else:
            self.of_word, self.of_label = nn.Linear(width, _CONCAT_WIDTH), nn.Linear(width, _CONCAT_WIDTH)
            self.readouts = nn.Parameter(torch.randn(n_readouts, _CONCAT_WIDTH))

    def label_vectors(self, names: Tensor, definitions: Tensor | None) -> Tensor:
        """From the encoder's vector for each tag's name, and for each label's definition."""
        defined = torch.zeros_like(names)
        if definitions is not None:
            defined[1:] = torch.tanh(self.define(_contrasted(definitions))).repeat_interleave(2, dim=0)
        joined: Tensor = self.join(torch.cat([_contrasted(names), defined], dim=1))
        return joined

    def forward(self, words: Tensor, labels: Tensor, readouts: Tensor) -> Tensor:
        """A score for each word and each row of `labels`, which is read with that row of `readouts`."""
        weights = self.readouts[readouts] / self.readouts.shape[1] ** 0.5
        share = torch.full((1, 1), 0.5, device=words.device)
        if self.is_gated:
            # The word's gate over the sum of both gates, in a form that cannot divide by zero.
            gates = (
                functional.logsigmoid(self.word_gate(words)),
                functional.logsigmoid(self.label_gate(labels)),
            )
            share = torch.sigmoid(gates[0] - gates[1].T)
        if self.is_product:
            return torch.mul(words @ (labels * weights).T, 4 * share * (1 - share))
        # A linear layer on the concatenation is the sum of one on each part.
        mixed = share[..., None] * self.of_word(words)[:, None] + (1 - share[..., None]) * self.of_label(
            labels
        )
        return torch.sum(functional.gelu(2 * mixed) * weights, dim=2)


def _contrasted(vectors: Tensor) -> Tensor:
    """An encoder's vectors for like phrases are nearly the same, so only their differences are kept."""
    apart = vectors - vectors.mean(0) if len(vectors) > 1 else vectors
    return functional.layer_norm(apart, vectors.shape[1:])
