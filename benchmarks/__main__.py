"""Run medgloss beside its peers, and print each figure with its ratio. See docs/benchmarks.md."""

import argparse
import importlib
import os
import sys
from pathlib import Path

from benchmarks.report import markdown

BENCHMARKS = (
    "startup",
    "dictionary",
    "definitions",
    "memory",
    "workers",
    "survey",
    "tagger",
    "bert_base",
    "tagger_heads",
    "tagger_training",
    "learn",
    "distil",
    "linking",
    "linking_accuracy",
    "assertion",
    "cookbook",
    "outputs",
    "incremental",
    "nights",
    "commits",
    "endurance",
    "pubmed",
    "preprocess",
    "umls_tables",
    "umls_index",
    "linking_umls",
    "senses",
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help=f"any of {', '.join(BENCHMARKS)}; by default all"
    )
    parser.add_argument(
        "--data", type=Path, default=os.environ.get("MEDGLOSS_DATA"), help="the public data sets"
    )
    parser.add_argument(
        "--scratch", type=Path, default=Path(".benchmarks"), help="keeps generated inputs and trained models"
    )
    arguments = parser.parse_args()
    if not arguments.data:
        parser.error("set MEDGLOSS_DATA, or give --data")
    if unknown := set(arguments.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {unknown.pop()}")
    for name in arguments.names or BENCHMARKS:
        print(f"Running {name}", file=sys.stderr)
        scratch = (arguments.scratch / name).absolute()
        scratch.mkdir(parents=True, exist_ok=True)
        rows = importlib.import_module(f"benchmarks.{name}").run(arguments.data.absolute(), scratch)
        print(f"\n{markdown(rows)}", flush=True)


main()
