"""Training the text-only baseline, which fine-tunes the encoder and knows nothing of the candidates."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoModel

from medgloss.errors import MedglossError
from medgloss.neural.batches import batch_by_length
from medgloss.neural.checkpoint import Checkpoint
from medgloss.neural.pieces import Tokeniser
from medgloss.neural.ragged import Array, Ragged
from medgloss.neural.training import PAD_MULTIPLE, Schedule, fit
from medgloss.senses.classes import Questions, sense_logits
from medgloss.senses.encoding import excerpts
from medgloss.senses.options import SenseOptions
from medgloss.senses.rce import TextHead, read_contexts

_BATCH_TOKENS = 2048
_ENCODER_RATE = 1e-4
_HEAD_RATE = 3e-3


def train_text(
    train: Questions, dev: Questions, classes: Array, options: SenseOptions, encoder: Path
) -> TextHead:
    """Fine-tune the encoder and write it over the copy in this folder. `classes` has each sense's class."""
    if classes.max() == 0:
        raise MedglossError("All senses have the same semantic type, or none. Add --predict concept.")
    checkpoint = Checkpoint.find(options.encoder)
    tokeniser = checkpoint.tokeniser(max_tokens=options.context_tokens)
    torch.manual_seed(options.seed)
    # The fused attention's backward pass is slow on the CPU in bf16.
    body = checkpoint.torch_model(AutoModel, attn_implementation="eager")
    head = nn.Linear(checkpoint.width, int(classes.max()) + 1)
    sides = [(questions, _windows(questions, tokeniser, options)) for questions in (train, dev)]

    def batches(side: int, rng: np.random.Generator | None) -> list[Array]:
        questions, windows = sides[side]
        lengths = windows.lengths[questions.of_examples]
        return batch_by_length(lengths, max_tokens=_BATCH_TOKENS, multiple=PAD_MULTIPLE, rng=rng)

    def ask(side: int, examples: Array, device: torch.device) -> tuple[Tensor, Tensor]:
        questions, windows = sides[side]
        cases = questions.of_examples[examples]
        ids, real = windows.padded(cases, multiple=PAD_MULTIPLE, fill=body.config.pad_token_id or 0)
        states = body(
            input_ids=torch.from_numpy(ids).to(device),
            attention_mask=torch.from_numpy(real).long().to(device),
        )[0]
        of_classes = head(states[np.arange(len(cases)), tokeniser.summary_token % windows.lengths[cases]])
        senses, mask, answers = questions.batch(examples, device)
        rival_classes = torch.from_numpy(classes).to(device)[senses]
        return sense_logits(of_classes, torch.zeros(mask.shape, device=device), rival_classes, mask), answers

    def dev_accuracy(device: torch.device) -> float:
        asked = (ask(1, examples, device) for examples in batches(1, None))
        return sum(int((logits.argmax(-1) == answers).sum()) for logits, answers in asked) / len(
            sides[1][0].answers
        )

    schedule = Schedule(
        epochs=options.n_epochs,
        learning_rate=_ENCODER_RATE * min(1, 384 / checkpoint.width),
        rates=(("head.", _HEAD_RATE),),
        seed=options.seed,
        device=options.device,
    )
    fit(
        nn.ModuleDict({"body": body, "head": head}),
        lambda rng: batches(0, rng),
        lambda examples, device: nn.functional.cross_entropy(*ask(0, examples, device)),
        dev_accuracy,
        schedule,
    )
    body.save_pretrained(encoder)
    return TextHead(classes, head.weight.detach().numpy(), head.bias.detach().numpy())


def _windows(questions: Questions, tokeniser: Tokeniser, options: SenseOptions) -> Ragged:
    texts, starts, _ = excerpts(*read_contexts(questions.cases, options), max_tokens=options.context_tokens)
    pieces = tokeniser.split(texts)
    numbers = pieces.text_numbers
    return tokeniser.centre(
        pieces, np.bincount(numbers[pieces.ends <= starts[numbers]], minlength=len(texts))
    ).tokens
