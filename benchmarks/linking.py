"""Linking distinct strings with no reranker, and building the indexes, beside scispaCy, in CPU seconds.

scispaCy needs about twenty minutes to index all of MEDIC, so both systems get every eighth concept.
"""

import json
import shutil
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import polars as pl

from benchmarks.linking_data import MEDIC, indexed, ncbi_disease
from benchmarks.peers import peer_python
from benchmarks.report import Row
from medgloss.linking.links import as_queries
from medgloss.linking.model import CascadeModel
from medgloss.linking.ngrams import build_ngrams
from medgloss.terminology.build import build_index
from medgloss.terminology.terminology import Terminology

LINK, BUILD = "Link distinct strings, no reranker", "Index for linking"
EVERY = 8


def run(data: Path, scratch: Path) -> list[Row]:
    medic, *splits = ncbi_disease(data, scratch)
    strings = pl.concat(split.labels["text"] for split in splits).unique().sort()
    (timed := scratch / "strings.json").write_text(json.dumps(strings.to_list()))
    header, *lines = (data / MEDIC).read_text(encoding="utf-8").splitlines(keepends=True)
    (table := scratch / "part.tsv").write_text("".join([header, *lines[::EVERY]]), encoding="utf-8")
    part = indexed(table, scratch)

    python = peer_python("scispacy", "scispacy==0.6.2", "numpy<2", "scipy<1.11", base="python3.11")
    command = [python, Path(__file__).with_name("scispacy_peer.py"), table, scratch / "scispacy", timed]
    peer = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    rate, build = link_rate(part, strings), _least_seconds(lambda: _build(part, scratch / "timed"))
    size = f"{len(lines[::EVERY]):,} concepts of MEDIC"
    return [
        Row(
            LINK, "medgloss", rate, "strings/CPU s", note=f"{len(strings):,} strings of NCBI-disease; {size}"
        ),
        Row(LINK, "scispaCy", peer["rate"], "strings/CPU s", rate / peer["rate"], "candidates only"),
        Row(LINK, "medgloss, all of MEDIC", link_rate(medic, strings), "strings/CPU s"),
        Row(BUILD, "medgloss", build, "CPU s", note=f"the name and n-gram indexes; {size}"),
        Row(BUILD, "scispaCy", peer["build_seconds"], "CPU s", peer["build_seconds"] / build),
    ]


def link_rate(terminology: Terminology, strings: pl.Series) -> float:
    cascade = CascadeModel().cascade(terminology)
    return len(strings) / _least_seconds(lambda: cascade.rank(as_queries(strings)))


def _build(terminology: Terminology, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    build_index(terminology.tables, folder)
    build_ngrams(terminology.tables, terminology.index, folder)


def _least_seconds(work: Callable[[], object]) -> float:
    seconds = []
    for _ in range(3):
        started = time.process_time()
        work()
        seconds.append(time.process_time() - started)
    return min(seconds)
