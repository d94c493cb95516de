"""The documents a second of spaCy's default CNN for entities, with a process for each core.

Its weights are untrained, which does not change its work. It runs in spaCy's own environment.
Arguments: a JSON list of texts, and the number of processes.
"""

import json
import multiprocessing
import os
import sys
import time
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import spacy


def count_entities(texts: list[str]) -> int:
    return sum(len(doc.ents) for doc in nlp.pipe(texts))


if __name__ == "__main__":
    nlp = spacy.blank("en")
    ner = nlp.add_pipe("ner")
    for label in ("Chemical", "Disease"):
        ner.add_label(label)
    nlp.initialize()
    texts = json.loads(Path(sys.argv[1]).read_bytes())
    rates = []
    with multiprocessing.get_context("fork").Pool(int(sys.argv[2])) as pool:
        for size in (4, 32):
            started = time.perf_counter()
            pool.map(count_entities, [texts[at : at + size] for at in range(0, len(texts), size)])
            rates.append(len(texts) / (time.perf_counter() - started))
    print(max(rates))
