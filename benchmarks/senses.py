"""The speed of the sense methods on one core, beside `rce` written plainly in torch and fp32."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import polars as pl
import torch
from transformers import AutoModel, AutoTokenizer

from benchmarks.report import Row
from benchmarks.senses_data import msh_wsd
from medgloss.neural.checkpoint import Checkpoint
from medgloss.senses.concepts import Glossary
from medgloss.senses.instances import Examples
from medgloss.senses.model import load_senses
from medgloss.senses.options import SenseOptions
from medgloss.senses.training import train_senses

_WORK = "Choose senses, MSH WSD"
_EVERY_TERM = 25
_PLAIN_INSTANCES = 64
_PLAIN_BATCH = 16


def plain_rce(examples: Examples, glossary: Glossary, max_tokens: int) -> Callable[[], None]:
    """The encoder's passes over each text and each candidate's query. The head is left out, in its favour."""
    folder = Checkpoint.find(SenseOptions.encoder).folder
    tokenizer, model = AutoTokenizer.from_pretrained(folder), AutoModel.from_pretrained(folder).eval()

    def work() -> None:
        for batch in examples.instances.iter_slices(_PLAIN_BATCH):
            queries = "CUI: " + glossary.describe(batch["candidates"].explode().drop_nulls())["name"]
            for texts in (examples.texts.gather(batch["doc"]), queries):
                inputs = tokenizer(
                    texts.to_list(), padding=True, truncation=True, max_length=max_tokens, return_tensors="pt"
                )
                with torch.inference_mode():
                    model(**inputs)

    return work


def _per_second(work: Callable[[], object], n_instances: int) -> float:
    started = time.process_time()
    work()
    return n_instances / (time.process_time() - started)


def run(data: Path, scratch: Path) -> list[Row]:
    torch.set_num_threads(1)
    sets = msh_wsd(data, scratch, every=_EVERY_TERM)
    test, glossary = sets.test, sets.glossary
    # Speed does not depend on how much a model has learnt, and the development split trains sooner.
    untuned = Examples(test.texts, test.instances.clear(), pl.Series(dtype=pl.String))
    speeds = {}
    for method in ("rce", "combined", "lexical"):
        train_senses(sets.dev, untuned, glossary, SenseOptions(method=method, device="cpu"), scratch / method)
        model = load_senses(scratch / method, device="cpu", threads=1)
        speeds[method] = _per_second(
            partial(model.score, test.texts, test.instances, glossary), len(test.gold)
        )
    rows = [Row(_WORK, f"medgloss, {method}", speed, "instances/s") for method, speed in speeds.items()]

    sample = Examples(test.texts, test.instances.sample(_PLAIN_INSTANCES, seed=0), test.gold)
    for max_tokens, note in (
        (512, "reads the whole abstract"),
        (SenseOptions.context_tokens, "reads as many tokens as medgloss"),
    ):
        speed = _per_second(plain_rce(sample, glossary, max_tokens), _PLAIN_INSTANCES)
        rows.append(Row(_WORK, "plain rce, fp32", speed, "instances/s", speeds["rce"] / speed, note))
    return rows
