"""The tagger alone beside `transformers.pipeline`, with the same weights, cores and device.

It needs only torch, transformers, tokenizers, numpy and pyarrow on a GPU host:

    PYTHONPATH=src python -m benchmarks.engine TAGGER_FOLDER abstracts/ADHD.csv
"""

import re
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from benchmarks.report import Row, markdown
from medgloss.neural.hardware import choose_device
from medgloss.tagging.tagger import Tagger

_SECONDS = 20
_BATCH_SIZES = {"cpu": (1, 8), "cuda": (16, 64, 256)}
_PRECISIONS = {"cpu": ("fp32", "bf16"), "cuda": ("fp32", "bf16", "fp16")}
# medgloss's own splitter needs Polars, which a GPU host may lack.
_SENTENCE = re.compile(r"\S[^.?!]*+(?:[.?!](?!\s+[A-Z])[^.?!]*+)*+[.?!]?")

Work = Callable[[Sequence[str]], object]


def compare(folder: Path, texts: Sequence[str]) -> list[Row]:
    tagger = Tagger.load(folder)
    work, ours = f"Tag abstracts on the {tagger.engine.device}", tagging_rate(tagger, texts)
    rows = [Row(work, f"medgloss, {tagger.engine.precision}", ours, "documents/s")]
    for precision in _PRECISIONS[tagger.engine.device]:
        theirs = pipeline_rate(folder, texts, precision)
        rows.append(Row(work, f"transformers.pipeline, {precision}", theirs, "documents/s", ours / theirs))
    return rows


def tagging_rate(tagger: Tagger, texts: Sequence[str]) -> float:
    return _rate(partial(tag_texts, tagger), texts)


def pipeline_rate(folder: Path, texts: Sequence[str], precision: str) -> float:
    """Documents a second, with texts sorted by length, at the fastest batch size."""
    from transformers import pipeline

    from medgloss.neural.torch_runner import DTYPES

    device = choose_device("auto")
    # Without a stride, the pipeline drops the end of a long text.
    classify = pipeline(
        "token-classification",
        str(folder),
        device=device,
        dtype=DTYPES[precision],
        aggregation_strategy="first",
        stride=32,
    )

    def in_batches_of(size: int) -> Work:
        return lambda sample: classify(sorted(sample, key=len), batch_size=size)

    classify(texts[0])
    trial = _spread(texts, 2 * _BATCH_SIZES[device][-1])
    return _rate(min(map(in_batches_of, _BATCH_SIZES[device]), key=lambda work: _seconds(work, trial)), texts)


def read_abstracts(paths: Sequence[Path]) -> list[str]:
    options = pyarrow.csv.ParseOptions(newlines_in_values=True)
    rows = (row for path in paths for row in pyarrow.csv.read_csv(path, parse_options=options).to_pylist())
    return list(dict.fromkeys(f"{row['title']}\n{row['abstract']}" for row in rows if row["abstract"]))


def tag_texts(tagger: Tagger, texts: Sequence[str]) -> pa.Table:
    rows = ((doc, *each.span()) for doc, text in enumerate(texts) for each in _SENTENCE.finditer(text))
    columns = np.fromiter(chain.from_iterable(rows), np.int32).reshape(-1, 3).T
    return tagger.tag(texts, pa.table(list(columns), ["doc", "start_char", "end_char"]))


def _rate(work: Work, texts: Sequence[str]) -> float:
    """Documents a second on a sample that takes a while, scaled to the mean length of all the texts."""
    sample = _spread(texts, 8)
    while (seconds := _seconds(work, sample)) < _SECONDS / 2 and len(sample) < len(texts):
        sample = _spread(texts, int(len(sample) * _SECONDS / seconds))
    return sum(map(len, sample)) / seconds * len(texts) / sum(map(len, texts))


def _spread(texts: Sequence[str], count: int) -> Sequence[str]:
    return texts[:: max(1, len(texts) // count)][:count]


def _seconds(work: Work, texts: Sequence[str]) -> float:
    started = time.perf_counter()
    work(texts)
    return time.perf_counter() - started


if __name__ == "__main__":
    print(markdown(compare(Path(sys.argv[1]), read_abstracts([Path(each) for each in sys.argv[2:]]))))
