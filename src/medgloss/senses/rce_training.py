"""Training the head of `rce`. Every candidate is fed, so the answer is in no feature."""

from collections.abc import Callable

import numpy as np
import polars as pl
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from medgloss.neural.encoder import Encoder
from medgloss.neural.ragged import Array
from medgloss.neural.training import Schedule, fit
from medgloss.senses.classes import Questions, sense_logits
from medgloss.senses.cleaned import cleaned_tokens
from medgloss.senses.options import SenseOptions
from medgloss.senses.rce import RceHead
from medgloss.word2vec.vectors import UNKNOWN, WordVectors

_HIDDEN_WIDTH = 512
_DROPOUT = 0.1
_INPUT_DROPOUT = 0.4
_BATCH_EXAMPLES = 256
_FEWEST_BATCHES = 16
_LEARNING_RATE = 1.5e-3
_WEIGHT_DECAY = 0.1
_SMOOTHING = 0.1
# Louder sense features switch on different hidden units for different terms.
_SENSE_GAIN = 4.0
# The encoder's states have three times the columns of the topics, and would drown them.
_TOPIC_GAIN = 2.5


def sense_features(
    senses: pl.DataFrame, encoder: Encoder, word_vectors: Callable[[], WordVectors], options: SenseOptions
) -> Array:
    """`h_cui`, `e_s` and `e_rel` for each sense, given its term and its concept's description."""
    parts = [np.zeros((senses.height, 1), np.float32)]
    if options.concept_embedding:
        queries, rows = np.unique(("CUI: " + senses["name"].fill_null("")).to_numpy(), return_inverse=True)
        parts.append(encoder.embed(queries.tolist()).cls[rows])
    if options.type_embedding:
        parts.append(_mean_vectors(senses["semantic_type"], word_vectors()))
    if options.relation_embedding:
        relations = pl.concat_list("relations", "related").list.join(" ").str.join(" ").over("term")
        parts.append(_mean_vectors(senses.select(relations).to_series(), word_vectors()))
    return np.hstack(parts)


def _mean_vectors(texts: pl.Series, vectors: WordVectors) -> Array:
    tokens = cleaned_tokens(texts)
    rows = vectors.rows(tokens["token"])
    docs, rows = tokens["doc"].to_numpy()[rows != UNKNOWN], rows[rows != UNKNOWN]
    weights = (1 / np.bincount(docs)[docs]).astype(np.float32)
    means: Array = (
        sparse.csr_array((weights, (docs, rows)), shape=(len(texts), len(vectors.words))) @ vectors.matrix
    )
    return means


class _Network(nn.Module):
    def __init__(self, context_width: int, sense_width: int, n_classes: int) -> None:
        super().__init__()
        self.of_context = nn.Linear(context_width, _HIDDEN_WIDTH, bias=False)
        self.of_sense = nn.Linear(sense_width, _HIDDEN_WIDTH)
        self.to_classes = nn.Linear(_HIDDEN_WIDTH, n_classes)
        self.to_score = nn.Linear(_HIDDEN_WIDTH, 1, bias=False)

    def forward(self, contexts: Tensor, of_senses: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Each row's logits over the classes, and each of its candidates' score."""
        # One layer over the concatenation is the sum of a layer over each part.
        hidden = (self.of_context(self._drop(contexts, _INPUT_DROPOUT))[:, None] + of_senses).relu()
        hidden = hidden * self._drop(torch.ones_like(hidden[:, :1]), _DROPOUT) * mask[..., None]
        pooled = hidden.sum(1) / mask.sum(1, keepdim=True)
        return self.to_classes(pooled), self.to_score(hidden)[..., 0]

    def _drop(self, values: Tensor, share: float) -> Tensor:
        return nn.functional.dropout(values, share, self.training)


def train_rce(
    splits: list[tuple[Questions, Array]],
    features: Array,
    classes: Array,
    options: SenseOptions,
    *,
    encoder_width: int,
) -> RceHead:
    """`splits` holds train and dev, with their contexts. `features` and `classes` have a row a sense."""
    centre, spread = splits[0][1].mean(axis=0), splits[0][1].std(axis=0) + 1e-3
    spread[encoder_width * (1 + options.term_embedding) :] /= _TOPIC_GAIN
    sides = [(questions, torch.from_numpy((contexts - centre) / spread)) for questions, contexts in splits]
    of_senses = _SENSE_GAIN * torch.from_numpy(
        (features - features.mean(axis=0)) / (features.std(axis=0) + 1e-3)
    )
    torch.manual_seed(options.seed)
    network = _Network(len(centre), features.shape[1], int(classes.max()) + 1)

    def ask(side: int, examples: Array, device: torch.device) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        questions, contexts = sides[side]
        senses, mask, answers = questions.batch(examples, device)
        distinct, places = senses.unique(return_inverse=True)
        projected = nn.functional.embedding(places, network.of_sense(of_senses[distinct.cpu()].to(device)))
        of_classes, scores = network(contexts[questions.of_examples[examples]].to(device), projected, mask)
        rival_classes = torch.from_numpy(classes).to(device)[senses]
        return of_classes, sense_logits(of_classes, scores, rival_classes, mask), mask, answers

    def batches(rng: np.random.Generator) -> list[Array]:
        n = len(splits[0][0].answers)
        return np.array_split(rng.permutation(n), min(n, max(_FEWEST_BATCHES, n // _BATCH_EXAMPLES)))

    def loss(examples: Array, device: torch.device) -> Tensor:
        _, logits, mask, answers = ask(0, examples, device)
        evenly = -(logits.log_softmax(-1) * mask).sum(-1) / mask.sum(-1)
        return torch.lerp(cross_entropy(logits, answers), evenly.mean(), _SMOOTHING)

    def dev_accuracy(device: torch.device) -> float:
        n = len(sides[1][0].answers)
        asked = (ask(1, part, device) for part in np.array_split(np.arange(n), n // _BATCH_EXAMPLES + 1))
        return sum(int((logits.argmax(-1) == answers).sum()) for _, logits, _, answers in asked) / n

    schedule = Schedule(
        epochs=options.n_epochs,
        learning_rate=_LEARNING_RATE,
        weight_decay=_WEIGHT_DECAY,
        seed=options.seed,
        device=options.device,
    )
    fit(network, batches, loss, dev_accuracy, schedule)
    network.requires_grad_(False)
    of_context = network.of_context.weight.numpy().T / spread[:, None]
    return RceHead(
        of_context=of_context,
        of_senses=network.of_sense(of_senses).numpy() - centre @ of_context,
        classes=classes,
        to_classes=network.to_classes.weight.numpy(),
        class_biases=network.to_classes.bias.numpy(),
        to_score=network.to_score.weight.numpy()[0],
    )
