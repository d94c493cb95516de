"""A base-size tagger at full depth, as a share of the rate at which this device multiplies matrices.

Its weights are random, so it needs no download. On a GPU host, give it tables of titles and abstracts.
With none it repeats the demo's few documents, which are quicker to tokenise:

    make gpu TEXTS="abstracts/*.csv"
"""

import json
import sys
import time
import timeit
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from transformers import BertConfig, BertForTokenClassification, BertTokenizer

from benchmarks.engine import compare, read_abstracts, tag_texts
from benchmarks.report import Row, markdown
from medgloss.neural.graph import Graph, exact_integer_type
from medgloss.neural.hardware import choose_device, usable_cores
from medgloss.tagging.settings import Settings
from medgloss.tagging.tagger import Tagger
from medgloss.tagging.tags import tag_names

SETTINGS = Settings(
    labels=["Chemical", "Disease"], max_tokens=128, threshold=0.5, confidence=None, int8_is_accurate=True
)
_CONFIG = BertConfig(id2label=dict(enumerate(tag_names(SETTINGS.labels))))
_WIDTH, _WIDE = _CONFIG.hidden_size, _CONFIG.intermediate_size
# Only the linear layers count. Attention, tokenising and decoding are overhead.
_OPERATIONS_A_TOKEN = 2 * _CONFIG.num_hidden_layers * _WIDTH * (4 * _WIDTH + 2 * _WIDE)
_N_TEXTS = {"cpu": 40, "cuda": 50_000}


def run(data: Path, scratch: Path) -> list[Row]:
    return measure(read_abstracts([data / "abstracts/ADHD.csv"]), scratch)


def measure(texts: Sequence[str], folder: Path) -> list[Row]:
    write_tagger(folder, texts)
    tagger, counts = Tagger.load(folder), []
    engine = tagger.engine
    sample = [texts[number % len(texts)] for number in range(_N_TEXTS[engine.device])]

    def counting(tokens):
        counts.append(len(tokens.values))
        return engine.run(tokens)

    tag_texts(tagger, sample[: len(sample) // 10])
    started = time.perf_counter()
    tag_texts(replace(tagger, engine=replace(engine, run=counting)), sample)
    ours = sum(counts) * _OPERATIONS_A_TOKEN / (time.perf_counter() - started)
    limit = _bf16_rate() if engine.device == "cuda" else _int8_rate()
    work = f"BERT-base's linear layers on the {engine.device}"
    return [
        Row(work, f"medgloss, {engine.precision}", ours / 1e9, "GFLOP/s"),
        Row(work, "Bare matrix products", limit / 1e9, "GFLOP/s", ours / limit),
        *compare(folder, sample if engine.device == "cuda" else texts),
    ]


def write_tagger(folder: Path, texts: Sequence[str]) -> None:
    """Its vocabulary is learnt from the texts. It finds nothing, where random tags would swamp a decoder."""
    torch.manual_seed(0)
    model = BertForTokenClassification(_CONFIG)
    model.classifier.bias.data[0] = 10
    model.save_pretrained(folder)
    BertTokenizer(model_max_length=_CONFIG.max_position_embeddings).train_new_from_iterator(
        texts, _CONFIG.vocab_size, show_progress=False
    ).save_pretrained(folder)
    SETTINGS.write(folder)


def _int8_rate() -> float:
    graph, rows = Graph(np.float32), np.ones((1024, _WIDTH), np.uint8)
    product = graph.add("MatMulInteger", "rows", np.ones((_WIDTH, _WIDE), exact_integer_type()))
    session, n_products = graph.session({"rows": np.uint8}, product), 10 * usable_cores()
    with ThreadPoolExecutor(usable_cores()) as pool:
        seconds = _least_seconds(
            lambda: list(pool.map(session.run, [None] * n_products, [{"rows": rows}] * n_products))
        )
    return 2 * n_products * rows.size * _WIDE / seconds


def _bf16_rate() -> float:
    matrix, n_products = torch.randn(8192, 8192, dtype=torch.bfloat16, device="cuda"), 50

    def multiply() -> None:
        for _ in range(n_products):
            matrix @ matrix
        torch.cuda.synchronize()

    return 2 * n_products * len(matrix) ** 3 / _least_seconds(multiply)


def _least_seconds(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, number=1, repeat=4))


if __name__ == "__main__":
    if choose_device("auto") != "cuda":
        print("Skipped: torch finds no GPU. `make benchmarks ONLY=bert_base` measures the CPU.")
    else:
        lines = (files("medgloss.demo") / "documents.jsonl").read_text("utf-8").splitlines()
        given = read_abstracts([Path(each) for each in sys.argv[1:]])
        with TemporaryDirectory() as scratch:
            print(markdown(measure(given or [json.loads(line)["text"] for line in lines], Path(scratch))))
