"""Train and score every row of the tagger's tables in docs/benchmarks.md.

Finished rows are kept in the scratch folder, and a row that was stopped goes on where it was.
"""

import argparse
import hashlib
import json
import os
import shutil
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from statistics import mean, stdev
from typing import Any

from benchmarks.tagger_data import DataSet, subset
from benchmarks.tagger_rows import TABLES, Options, Table
from medgloss.errors import MedglossError
from medgloss.tagging.options import WORD2VEC, TaggerOptions
from medgloss.tagging.tagger import Tagger
from medgloss.tagging.tags import span_keys
from medgloss.tagging.training import train_tagger
from medgloss.tagging.tuning import span_scores

Result = dict[str, Any]


def measure(data_set: DataSet, options: TaggerOptions, folder: Path) -> Result:
    started = time.process_time()
    train, dev, test = (split.for_tagger() for split in (data_set.train, data_set.dev, data_set.test))
    if options.shots:
        # Choosing an epoch by development labels would use many more than K, so the last epoch is kept.
        dev = replace(dev, sentences=dev.sentences[:1], spans=dev.spans[:0])
    shutil.rmtree(model := folder / "model", ignore_errors=True)
    report = train_tagger(
        train,
        dev,
        options,
        model,
        terminologies=data_set.terminologies,
        word2vec=data_set.word2vec,
        resume=folder,
    )
    scores = span_scores(span_keys(Tagger.load(model).tag(test.texts, test.sentences)), span_keys(test.spans))
    return scores | {"training": report, "cpu_seconds": time.process_time() - started}


def kept_result(load: Callable[[], DataSet], options: Options, folder: Path, *, keep_model: bool) -> Result:
    """The result with these options, which is measured only the first time."""
    folder /= hashlib.sha256(json.dumps(options, sort_keys=True).encode()).hexdigest()[:12]
    if not (path := folder / "result.json").exists():
        result = measure(load(), TaggerOptions(**options), folder) | {"options": options}
        path.with_suffix(".partial").write_text(json.dumps(result, indent=1), encoding="utf-8")
        path.with_suffix(".partial").replace(path)
        if not keep_model:
            shutil.rmtree(folder / "model")
    return dict(json.loads(path.read_bytes()))


def summary(results: list[Result]) -> str:
    def percent(key: str) -> str:
        values = [100 * each[key] for each in results]
        return f"{mean(values):.1f}" + (f" ± {stdev(values):.1f}" if len(values) > 1 else "")

    labels = results[0]["by_label"]
    by_label = (
        f"{name} {100 * mean(each['by_label'][name]['f1'] for each in results):.1f}" for name in labels
    )
    return " | ".join([*map(percent, ("precision", "recall", "f1")), ", ".join(by_label)])


def show(name: str, table: Table, arguments: argparse.Namespace) -> None:
    reduction = table.reduction if arguments.reduced else None
    size = "reduced" if reduction and reduction.options else "full"

    @cache
    def load() -> DataSet:
        whole = table.data_set(arguments.data, arguments.scratch)
        return subset(whole, reduction.counts, reduction.longest) if reduction else whole

    kept = partial(
        kept_result, load, folder=arguments.scratch / size / name, keep_model=arguments.keep_models
    )
    print(f"\n| {name}, {size} | Precision | Recall | F1 | F1 by label |\n|---|---|---|---|---|")
    for row, options in table.rows.items():
        if arguments.row and row not in arguments.row:
            continue
        changes = reduction.options if reduction else {}
        if options.get("encoder") == WORD2VEC:
            changes = {key: value for key, value in changes.items() if key == "epochs"}
        try:
            line = summary([kept(options | changes | {"seed": seed}) for seed in table.seeds])
        except MedglossError as error:
            print(error, file=sys.stderr)
            line = " | | not run | "
        print(f"| {row} | {line} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.tagger_accuracy", description=__doc__)
    parser.add_argument(
        "tables", nargs="*", metavar="TABLE", help=f"any of {', '.join(TABLES)}; by default all"
    )
    parser.add_argument("--row", action="append", help="only the rows of this name; repeatable")
    parser.add_argument("--reduced", action="store_true", help="fewer layers, epochs and texts, for a CPU")
    parser.add_argument(
        "--keep-models", action="store_true", help="leave each row's tagger beside its result"
    )
    parser.add_argument(
        "--data", type=Path, default=os.environ.get("MEDGLOSS_DATA"), help="the public data sets"
    )
    parser.add_argument("--scratch", type=Path, default=Path(".benchmarks/tagger_accuracy"))
    arguments = parser.parse_args()
    if not arguments.data:
        parser.error("set MEDGLOSS_DATA, or give --data")
    if unknown := set(arguments.tables) - set(TABLES):
        parser.error(f"there is no table {unknown.pop()}")
    arguments.scratch.mkdir(parents=True, exist_ok=True)
    for name in arguments.tables or TABLES:
        show(name, TABLES[name], arguments)


if __name__ == "__main__":
    main()
