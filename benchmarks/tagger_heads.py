"""A BiLSTM-CRF beside the softmax head, on one base-size encoder with random weights.

Random weights are never sure enough for an early exit, so both run at full depth.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path

import torch
from safetensors.torch import save_file
from transformers import AutoTokenizer, BertConfig, BertForTokenClassification

from benchmarks.engine import read_abstracts, tagging_rate
from benchmarks.report import Row
from medgloss.neural.checkpoint import Checkpoint
from medgloss.tagging.head import Head
from medgloss.tagging.options import ENCODERS
from medgloss.tagging.settings import HEAD_FILE, Settings
from medgloss.tagging.tagger import Tagger

_SOFTMAX = Settings(
    labels=["Chemical", "Disease"], max_tokens=128, threshold=0.5, confidence=None, int8_is_accurate=True
)
_CRF = replace(_SOFTMAX, method="crf", bilstm=True)


def run(data: Path, scratch: Path) -> list[Row]:
    if not (scratch / HEAD_FILE).exists():
        torch.manual_seed(0)
        config = BertConfig(num_labels=_SOFTMAX.n_tags)
        BertForTokenClassification(config).save_pretrained(scratch)
        AutoTokenizer.from_pretrained(Checkpoint.find(ENCODERS["en"]).folder).save_pretrained(scratch)
        save_file(Head(_CRF, config.hidden_size).state_dict(), scratch / HEAD_FILE)
    texts = read_abstracts([data / "abstracts/ADHD.csv"])

    def rate(settings: Settings) -> float:
        settings.write(scratch)
        return tagging_rate(Tagger.load(scratch), texts)

    softmax, crf = rate(_SOFTMAX), rate(_CRF)
    row = partial(Row, "Tag abstracts with a base-size encoder", unit="documents/s")
    return [row("medgloss, BiLSTM-CRF", crf), row("medgloss, softmax", softmax, ratio=crf / softmax)]
