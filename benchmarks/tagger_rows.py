"""The rows of the tagger's accuracy tables, and how each table is reduced to fit a CPU."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks import tagger_data as sets
from medgloss.tagging.options import FUSIONS, METHODS

MPNET, BERT, XLNET = (
    "sentence-transformers/all-mpnet-base-v2",
    "google-bert/bert-base-cased",
    "xlnet/xlnet-base-cased",
)

Options = dict[str, Any]


@dataclass(frozen=True)
class Reduction:
    """Options for every row, the number of texts in each split, and the length of the longest."""

    options: Options
    counts: tuple[int | None, ...] = (None, None, None)
    longest: int | None = None


@dataclass(frozen=True)
class Table:
    """`rows` gives each row's name and options, and each row runs once for each seed."""

    data_set: Callable[[Path, Path], sets.DataSet]
    rows: dict[str, Options]
    reduction: Reduction = field(default_factory=lambda: Reduction({}))
    seeds: tuple[int, ...] = (0,)


_BILSTM_CRF = {"published": True, "method": "crf", "bilstm": True}
_HOSTS = {
    "softmax": {"published": True, "method": "softmax", "flatten": True},
    "BiLSTM-CRF": _BILSTM_CRF | {"flatten": True},
    "MRC": {"published": True, "method": "mrc", "label_file": str(sets.LABEL_FILES / "cmeee.csv")},
}
_KNOWLEDGE = {"label_knowledge": True, "label_file": str(sets.LABEL_FILES / "cmeee.csv")}
_ABLATIONS = {
    **{fusion: {"fusion": fusion} for fusion in FUSIONS[1:]},
    "frozen labels": {"frozen_labels": True},
    "no definitions": {"definitions": False},
}
# By the number of shots.
_EPOCHS = {1: 12, 5: 6, 20: 3, 50: 2}


def _short_texts(*, epochs: int, n_train: int | None = None) -> Reduction:
    return Reduction({"layers": 1, "epochs": epochs, "learning_rate": 5e-4}, (n_train, 1, 200), longest=40)


def _hosts(**options: Any) -> Iterator[tuple[str, Options]]:
    for name, host in _HOSTS.items():
        yield name, host | options
        yield f"{name} + label knowledge", host | _KNOWLEDGE | options


def _ablations() -> Iterator[tuple[str, Options]]:
    for name, change in _ABLATIONS.items():
        yield f"softmax + label knowledge, {name}", _HOSTS["softmax"] | _KNOWLEDGE | change


_ENGLISH = {"default": {}, "MPNet": {"encoder": MPNET, "epochs": 1, "learning_rate": 8e-5}}

TABLES = {
    "bc5cdr": Table(sets.bc5cdr, _ENGLISH),
    "ncbi-disease": Table(sets.ncbi_disease, _ENGLISH),
    "cmeee": Table(
        sets.cmeee,
        {"default": {}},
        Reduction({"layers": 2, "epochs": 1, "learning_rate": 2e-4}, (6750, 200, None)),
    ),
    "chia": Table(
        sets.chia,
        {"default": {}, "label knowledge": {"label_file": str(sets.LABEL_FILES / "trials.csv")}},
        Reduction({"layers": 3, "epochs": 2}),
    ),
    "trial-ner": Table(
        sets.pico,
        {
            "Word2Vec-BiLSTM-CRF": _BILSTM_CRF | {"encoder": "word2vec"},
            "with attention": _BILSTM_CRF | {"encoder": "word2vec", "attention": True},
            "BERT-BiLSTM-CRF": _BILSTM_CRF | {"encoder": BERT},
            "XLNet-BiLSTM-CRF": _BILSTM_CRF | {"encoder": XLNET},
            "MPNet-BiLSTM-CRF": _BILSTM_CRF | {"encoder": MPNET},
        },
        Reduction({"layers": 1, "epochs": 5, "learning_rate": 2e-4}),
    ),
    "trial-heads": Table(
        sets.pico,
        {method: {"method": method} for method in METHODS[1:]},
        Reduction({"layers": 2, "epochs": 3}),
    ),
    **{
        f"{shots}-shot": Table(
            sets.cmeee,
            dict(_hosts(shots=shots)),
            _short_texts(epochs=epochs),
            seeds=(0, 1, 2) if shots == 5 else (0,),
        )
        for shots, epochs in _EPOCHS.items()
    },
    "label-knowledge": Table(
        sets.cmeee, dict([*_hosts(), *_ablations()]), _short_texts(epochs=1, n_train=1000)
    ),
}
