"""Encoders as torch modules, from padded token ids to a row of states or logits for each token."""

from pathlib import Path
from typing import Any, NamedTuple, cast

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn import functional
from transformers import AutoModel, AutoModelForTokenClassification

from medgloss.neural.attention import Attention
from medgloss.neural.bert import Confidence, bert_name, distance_buckets, is_bert
from medgloss.neural.checkpoint import Checkpoint

# transformers ignores these files, and `Checkpoint.weights` reads them with the rest.
_EXITS_FILE, _HINTS_FILE = "model.exits.safetensors", "model.hints.safetensors"
# In training, this share of the sequences gets no hints, so the saved model also works without them.
_UNHINTED_SHARE = 0.1
# In training, this share of the sequences takes no exit, so the saved model is also right without its exits.
_FULL_DEPTH_SHARE = 0.1
# The CPU's bf16 kernels are cached by shape, so free numbers of rows make memory grow.
_BF16_ROW_MULTIPLE = 32


class Stage(NamedTuple):
    """The outputs at one depth for the tokens that came so far, and their places in the flattened batch."""

    places: Tensor
    outputs: Tensor


def deepest(stages: list[Stage]) -> Tensor:
    """Each real token's deepest output."""
    real, outputs = stages[0]
    if len(stages[-1].places) == len(real):
        return stages[-1].outputs
    for places, deeper in stages[1:]:
        outputs = outputs.index_copy(0, torch.searchsorted(real, places), deeper)
    return outputs


class Network(torch.nn.Module):
    """Any Hugging Face model, run by its own code.

    With hints, `ids` has a third axis: a token's id, then rows of a table whose vectors add to its embedding.
    """

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        self.hints: torch.nn.Embedding | None = None

    @property
    def padding(self) -> int:
        return self.model.config.pad_token_id or 0

    def add_hints(self, n_rows: int) -> None:
        """The new table says nothing until it is trained, and its row 0 never does."""
        width = self.model.get_input_embeddings().embedding_dim
        self.hints = torch.nn.Embedding(n_rows, width, padding_idx=0, _weight=torch.zeros(n_rows, width))

    def stages(self, ids: Tensor, mask: Tensor) -> list[Stage]:
        places = mask.flatten().nonzero()[:, 0]
        inputs = {"input_ids": ids} if self.hints is None else {"inputs_embeds": self._words(ids)}
        return [Stage(places, self.model(**inputs, attention_mask=mask.long())[0].flatten(0, 1)[places])]

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        return deepest(self.stages(ids, mask))

    def save(self, folder: Path) -> None:
        self.model.save_pretrained(folder)
        if self.hints is not None:
            save_file(self.hints.state_dict(prefix="hints."), folder / _HINTS_FILE)

    def _words(self, ids: Tensor) -> Tensor:
        table = self.model.get_input_embeddings()
        if self.hints is None:
            return cast(Tensor, table(ids))
        hints = ids[..., 1:]
        if self.training:
            hints = hints * (torch.rand(len(ids), 1, 1, device=ids.device) >= _UNHINTED_SHARE)
        return cast(Tensor, table(ids[..., 0]) + self.hints(hints).sum(2))


class Bert(Network):
    """A relative of BERT, whose layers work only on the tokens that need them. Padding never does.

    With a `confidence`, there is an exit before each layer: a small head of its own. A token whose likeliest
    tag there is likelier than that leaves, and its state stays as context for the rest. A classifier gives
    the logits with which each token left, and a plain encoder the state.
    """

    def __init__(self, model: Any, checkpoint: Checkpoint, confidence: Confidence | None) -> None:
        super().__init__(model)
        self.confidence = confidence
        self._first_position = checkpoint.first_position
        self._parts = {bert_name(name): module for name, module in model.named_modules()}
        config = model.config
        self.exits = torch.nn.ModuleList(
            torch.nn.Linear(config.hidden_size, config.num_labels)
            for _ in range(config.num_hidden_layers if confidence else 0)
        )

    def stages(self, ids: Tensor, mask: Tensor) -> list[Stage]:
        attention = Attention(mask, n_heads=self.model.config.num_attention_heads, bias=self._bias(mask))
        real = places = attention.places
        states = rows = self._embed(ids).index_select(0, real)
        stays = torch.zeros_like(mask)
        # The first token is where idle attention rests, and it leaves no layer without work.
        stays[:, 0] = True
        if self.training:
            stays[torch.rand(len(ids), device=ids.device) < _FULL_DEPTH_SHARE] = True
        stages = []
        for number in range(self.model.config.num_hidden_layers):
            if self.confidence:
                least = self.confidence[number] if isinstance(self.confidence, list) else self.confidence
                logits = self.exits[number](self._drop(rows))
                stages.append(Stage(places, logits))
                unsure = logits.float().softmax(1).amax(1) <= least
                going = (unsure | stays.flatten()[places]).nonzero()[:, 0]
                places, rows = places[going], rows.index_select(0, going)
            rows = self._layer(f"encoder.layer.{number}", states, places, rows, attention)
            states = states.index_copy(0, torch.searchsorted(real, places), rows) if self.confidence else rows
        if head := self._parts.get("classifier"):
            return [*stages, Stage(places, head(self._drop(rows)))]
        return [*stages, Stage(real, states)]

    def save(self, folder: Path) -> None:
        super().save(folder)
        if self.confidence:
            save_file(self.exits.state_dict(prefix="exits."), folder / _EXITS_FILE)

    def _embed(self, ids: Tensor) -> Tensor:
        positions = self._parts["embeddings.position_embeddings"].weight[self._first_position :]
        # Padding may reach past the last position.
        steps = torch.arange(ids.shape[1], device=ids.device).clamp(max=len(positions) - 1)
        embedded = self._words(ids) + positions[steps]
        if types := self._parts.get("embeddings.token_type_embeddings"):
            embedded = embedded + types.weight[0]
        return self._drop(self._parts["embeddings.LayerNorm"](embedded)).flatten(0, 1)

    def _bias(self, mask: Tensor) -> Tensor | None:
        if table := self._parts.get("encoder.relative_attention_bias"):
            buckets = torch.from_numpy(distance_buckets(mask.shape[1])).to(mask.device)
            return cast(Tensor, table(buckets).permute(2, 0, 1).contiguous())
        return None

    def _layer(self, layer: str, states: Tensor, places: Tensor, rows: Tensor, attend: Attention) -> Tensor:
        """The next states of the `rows`, which are those of the `states` that have these `places`."""

        def linear(name: str, inputs: Tensor) -> Tensor:
            return _linear(self._parts[f"{layer}.{name}"], inputs)

        def norm(name: str, change: Tensor, inputs: Tensor) -> Tensor:
            normed: Tensor = self._parts[f"{layer}.{name}.LayerNorm"](self._drop(change) + inputs)
            return normed

        keys, values = linear("attention.self.key", states), linear("attention.self.value", states)
        attended = attend(linear("attention.self.query", rows), keys, values, places)
        rows = norm("attention.output", linear("attention.output.dense", attended), rows)
        return norm(
            "output", linear("output.dense", functional.gelu(linear("intermediate.dense", rows))), rows
        )

    def _drop(self, rows: Tensor) -> Tensor:
        dropped: Tensor = self._parts["embeddings.dropout"](rows)
        return dropped


def make_network(model: Any, checkpoint: Checkpoint, confidence: Confidence | None = None) -> Network:
    """The fastest form of the checkpoint's model. Any exits are new."""
    return Bert(model, checkpoint, confidence) if is_bert(checkpoint.config) else Network(model)


def load_network(
    checkpoint: Checkpoint, *, classifies: bool, confidence: Confidence | None, hinted: bool = False
) -> Network:
    model = checkpoint.torch_model(AutoModelForTokenClassification if classifies else AutoModel)
    network = make_network(model, checkpoint, confidence)
    try:
        if confidence and isinstance(network, Bert):
            weights = load_file(checkpoint.folder / _EXITS_FILE)
            network.exits.load_state_dict(
                {name.removeprefix("exits."): each for name, each in weights.items()}
            )
        if hinted:
            table = load_file(checkpoint.folder / _HINTS_FILE)["hints.weight"]
            network.hints = torch.nn.Embedding(len(table), table.shape[1], _weight=table)
    except (OSError, RuntimeError, SafetensorError) as error:
        raise checkpoint.unreadable("weights", error) from error
    return network


def _linear(layer: Any, rows: Tensor) -> Tensor:
    if rows.is_cpu and (rows.dtype == torch.bfloat16 or torch.is_autocast_enabled("cpu")):
        return cast(Tensor, layer(functional.pad(rows, (0, 0, 0, -len(rows) % _BF16_ROW_MULTIPLE))))[
            : len(rows)
        ]
    return cast(Tensor, layer(rows))
