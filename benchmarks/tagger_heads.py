"""A BiLSTM-CRF beside the softmax head, on one base-size encoder with random weights.

Random weights are never sure enough for an early exit, so both run at full depth.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path

from safetensors.torch import save_file

from benchmarks.bert_base import SETTINGS, write_tagger
from benchmarks.engine import read_abstracts, tagging_rate
from benchmarks.report import Row
from medgloss.neural.checkpoint import Checkpoint
from medgloss.tagging.head import Head
from medgloss.tagging.settings import HEAD_FILE, Settings
from medgloss.tagging.tagger import Tagger

_CRF = replace(SETTINGS, method="crf", bilstm=True)


def run(data: Path, scratch: Path) -> list[Row]:
    texts = read_abstracts([data / "abstracts/ADHD.csv"])
    write_tagger(scratch, texts)
    save_file(Head(_CRF, Checkpoint.find(scratch).width).state_dict(), scratch / HEAD_FILE)

    def rate(settings: Settings) -> float:
        settings.write(scratch)
        return tagging_rate(Tagger.load(scratch), texts)

    softmax, crf = rate(SETTINGS), rate(_CRF)
    row = partial(Row, "Tag abstracts with a base-size encoder", unit="documents/s")
    return [row("medgloss, BiLSTM-CRF", crf), row("medgloss, softmax", softmax, ratio=crf / softmax)]
