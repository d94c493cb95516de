"""The encoder's vectors for the labels' names and definitions."""

import numpy as np
import torch
from torch import Tensor

from medgloss.neural.networks import Network
from medgloss.neural.pieces import Tokeniser
from medgloss.neural.ragged import Ragged
from medgloss.neural.training import PAD_MULTIPLE
from medgloss.tagging.lessons import Meanings

_Windows = tuple[Ragged, Tensor]


class LabelReader:
    def __init__(self, network: Network, tokeniser: Tokeniser, meanings: Meanings) -> None:
        self._network, self._tokeniser = network, tokeniser
        self._names = self._windows(meanings.tag_names, by_summary=False)
        self._definitions = (
            self._windows(meanings.definitions, by_summary=meanings.by_summary)
            if meanings.definitions
            else None
        )
        self._frozen = None
        if meanings.frozen:
            network.eval()
            with torch.no_grad():
                self._frozen = self.read()

    def read(self) -> tuple[Tensor, Tensor | None]:
        if self._frozen is None:
            return self._pooled(self._names), self._pooled(self._definitions) if self._definitions else None
        device, (names, definitions) = self._network.model.device, self._frozen
        return names.to(device), None if definitions is None else definitions.to(device)

    def _windows(self, texts: list[str], *, by_summary: bool) -> _Windows:
        """The texts' windows, and each token's weight in each text's vector. A long text has several."""
        pieces = self._tokeniser.split(texts)
        windows = self._tokeniser.cover(pieces)
        tokens, places = windows.tokens, windows.places
        if by_summary:
            own = np.searchsorted(tokens.firsts, places, "right") - 1
            places = tokens.firsts[own] + self._tokeniser.summary_token % tokens.lengths[own]
        weights = np.zeros((len(texts), len(tokens.values)), np.float32)
        np.add.at(weights, (pieces.text_numbers, places), 1 / pieces.counts[pieces.text_numbers])
        if self._network.hints is not None:
            tokens = Ragged(np.column_stack([tokens.values, np.zeros_like(tokens.values)]), tokens.lengths)
        return tokens, torch.from_numpy(weights)

    def _pooled(self, windows: _Windows) -> Tensor:
        (tokens, weights), device = windows, self._network.model.device
        inputs = tokens.padded(
            np.arange(len(tokens.lengths)), multiple=PAD_MULTIPLE, fill=self._network.padding
        )
        states: Tensor = self._network(*(torch.from_numpy(each).to(device) for each in inputs))
        return weights.to(device) @ states
