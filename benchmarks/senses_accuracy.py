"""The sense tables of docs/benchmarks.md: `python -m benchmarks.senses_accuracy DATA SCRATCH TABLE...`.

Together they take more than an hour on one core. The encoder's states stay in SCRATCH for the next table.
"""

import shutil
import sys
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

from benchmarks.senses_data import DataSet, KeptEncoder, gladis_dev, medal_style, msh_wsd
from medgloss.evaluation.senses import score_senses
from medgloss.neural.encoder import Encoder
from medgloss.senses.bags import dots, unit
from medgloss.senses.concepts import Glossary
from medgloss.senses.course import Course
from medgloss.senses.instances import Examples
from medgloss.senses.model import SenseModel, open_model
from medgloss.senses.options import LINEAR_METHODS, SenseOptions
from medgloss.senses.rewriting import without_definitions
from medgloss.senses.training import train_method

_FIGURES = (
    "accuracy",
    "macro_accuracy",
    "weighted_f1",
    "macro_f1",
    "coverage",
    "answered_accuracy",
    "calibration_error",
)
_RCE_FEATURES = ("concept", "type", "relation", "term", "passage")
ABLATIONS = {
    "text only, frozen": (),
    "text + concept": ("concept",),
    "text + type and relations": ("type", "relation"),
    "the paper's features": ("concept", "type", "relation", "term"),
    "all features": _RCE_FEATURES,
}

Line = tuple[str, list[float]]


class Bench:
    """Trains methods on one data set, and scores them on its test split with and without definitions."""

    def __init__(self, data: DataSet, scratch: Path) -> None:
        self.data, self.scratch = data, scratch
        self.course = Course(data.train, data.dev, data.glossary, seed=0)
        self.blind = without_definitions(data.test)
        sizes = ", ".join(f"{len(each.gold):,}" for each in (data.train, data.dev, data.test))
        print(f"Instances: {sizes}. Terms: {data.test.instances['label'].n_unique()}.", file=sys.stderr)

    def train(self, **settings: Any) -> SenseModel:
        options, folder = SenseOptions(**settings), self.scratch / "model"
        shutil.rmtree(folder, ignore_errors=True)

        def load(folder: Path, max_tokens: int) -> Encoder:
            if options.method == "text":
                return Encoder.load(folder, max_tokens=max_tokens)
            return _frozen_encoder(self.scratch, max_tokens)

        train_method(self.course, options, folder, load)
        return open_model(folder, load)

    def line(self, name: str, **settings: Any) -> Line:
        model = self.train(**settings)
        seen, blind = (_figures(model, each, self.data.glossary) for each in (self.data.test, self.blind))
        return name, [*seen, blind[0]]

    def ablation(self, name: str, **settings: Any) -> Line:
        switches = {f"{feature}_embedding": feature in ABLATIONS[name] for feature in _RCE_FEATURES}
        return self.line(f"{name} {settings or ''}", method="rce", **switches, **settings)


@cache
def _frozen_encoder(scratch: Path, max_tokens: int) -> Encoder:
    return KeptEncoder(
        Encoder.load(SenseOptions.encoder, max_tokens=max_tokens), scratch / f"states-{max_tokens}"
    )


def _figures(model: SenseModel, examples: Examples, glossary: Glossary) -> list[float]:
    scores = model.score(examples.texts, examples.instances, glossary)
    report = score_senses(examples.instances["label"], examples.gold, scores, threshold=model.threshold)
    return [getattr(report, name) for name in _FIGURES]


def _svm_accuracy(train: Examples, tests: list[Examples]) -> list[float]:
    """TF-IDF of the whole text, and a linear SVM for each term."""
    vectoriser = TfidfVectorizer(sublinear_tf=True)
    known = vectoriser.fit_transform(train.texts)[train.instances["doc"].to_numpy()]
    asked = [vectoriser.transform(test.texts)[test.instances["doc"].to_numpy()] for test in tests]
    n_right = np.zeros(len(tests))
    for term in train.instances["label"].unique():
        own = train.instances["label"] == term
        svm = LinearSVC(random_state=0).fit(known[own.to_numpy()], train.gold.filter(own))
        for number, test in enumerate(tests):
            if (own := test.instances["label"] == term).any():
                n_right[number] += sum(
                    svm.predict(asked[number][own.to_numpy()]) == test.gold.filter(own).to_numpy()
                )
    return list(n_right / len(tests[0].gold))


def defaults(data: Path, scratch: Path) -> Iterator[Line]:
    """The default methods on MSH WSD, and on GLADIS's acronyms with what they learnt from MSH WSD."""
    bench = Bench(msh_wsd(data, scratch), scratch)
    yield (
        "linear SVM, with and without definitions",
        _svm_accuracy(bench.data.train, [bench.data.test, bench.blind]),
    )
    gladis, glossary = gladis_dev(data, scratch)
    for method in ("lexical", "combined"):
        model = bench.train(method=method)
        seen, blind = (_figures(model, each, bench.data.glossary) for each in (bench.data.test, bench.blind))
        yield method, [*seen, blind[0]]
        # Some of the acronyms are also terms of MSH WSD, but no id is, so every candidate is unseen.
        yield f"GLADIS, {method}", _figures(model, gladis, glossary)

    pairs = gladis.instances.with_columns(gold=gladis.gold).with_row_index("instance").explode("candidates")
    encoder = _frozen_encoder(scratch, 256)
    contexts, names = (
        unit(encoder.embed(each.to_list()).mean) for each in (gladis.texts, pairs["candidates"])
    )
    pairs = pairs.with_columns(cosine=dots(contexts, pairs["doc"].to_numpy(), names, np.arange(pairs.height)))
    right = pl.col("candidates") == pl.col("gold")
    baselines = pairs.group_by("instance").agg(
        random=right.mean(), cosine=right.get(pl.col("cosine").arg_max())
    )
    yield "GLADIS, random", [baselines.select(pl.mean("random")).item()]
    yield "GLADIS, name cosine", [baselines.select(pl.mean("cosine")).item()]


def rce(data: Path, scratch: Path) -> Iterator[Line]:
    bench = Bench(msh_wsd(data, scratch), scratch)
    yield from map(bench.ablation, ABLATIONS)
    yield bench.ablation("all features", predict="concept")


def fine_tuned(data: Path, scratch: Path) -> Iterator[Line]:
    """The rows that cannot share the frozen encoder's states, on every 50th term."""
    bench = Bench(msh_wsd(data, scratch, every=50), scratch)
    yield bench.line("text only, fine-tuned", method="text")
    yield bench.ablation("all features")
    yield bench.ablation("all features", clean_text=True)


def medal(data: Path, scratch: Path) -> Iterator[Line]:
    """The inventory has no semantic types, so the heads predict concepts."""
    bench = Bench(medal_style(data, scratch, max_examples=20, every=20), scratch)
    for method in ("combined", "lexical"):
        yield bench.line(method, method=method)
    yield from (bench.ablation(name, predict="concept") for name in ABLATIONS)
    yield bench.line("text only, fine-tuned", method="text", predict="concept")


def medal_whole(data: Path, scratch: Path) -> Iterator[Line]:
    yield Bench(medal_style(data, scratch, max_examples=20), scratch).line("lexical", method="lexical")


def vectors(data: Path, scratch: Path) -> Iterator[Line]:
    bench = Bench(msh_wsd(data, scratch), scratch)
    for dimensions in (200, 50):
        for method in (*LINEAR_METHODS, "bilstm"):
            yield bench.line(f"{method}, {dimensions}", method=method, dimensions=dimensions)


TABLES: dict[str, Callable[[Path, Path], Iterator[Line]]] = {
    table.__name__: table for table in (defaults, rce, fine_tuned, medal, medal_whole, vectors)
}


def show(line: Line) -> None:
    print(line[0], *(f"{100 * figure:.2f}" for figure in line[1]), sep="\t", flush=True)


if __name__ == "__main__":
    folder = Path(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    print("system", *_FIGURES, "accuracy without definitions", sep="\t")
    for table in sys.argv[3:]:
        for line in TABLES[table](Path(sys.argv[1]), folder):
            show(line)
