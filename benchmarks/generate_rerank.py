"""The tables of docs/benchmarks.md: `python -m benchmarks.generate_rerank DATA SCRATCH [--paper]`.

The trained models stay in SCRATCH for the next run. `--paper` takes the paper's sizes, which need a GPU.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.linking_data import chip2019
from benchmarks.report import Row, markdown
from medgloss.evaluation.linking import set_scores
from medgloss.linking.examples import resolved
from medgloss.linking.generative.candidates import KEPT, nearest_to_pseudo_terms, nearest_to_strings
from medgloss.linking.generative.catalogue import spelling
from medgloss.linking.generative.generator import Generator
from medgloss.linking.generative.generator_training import train_generator
from medgloss.linking.generative.linker import GenerativeLinker
from medgloss.linking.generative.options import GenerativeOptions
from medgloss.linking.generative.scoring import choose
from medgloss.linking.generative.training import distinct_examples, train_generative
from medgloss.linking.generative.vocabulary import GRANULARITIES
from medgloss.neural.hardware import choose_device
from medgloss.terminology.terminology import Terminology

PAPER = GenerativeOptions(
    encoder="google-bert/bert-base-chinese",
    generator_layers=6,
    generator_width=512,
    generator_feedforward=2048,
    generator_heads=8,
    generator_dropout=0.3,
    generator_epochs=150,
    generator_learning_rate=3e-4,
    generator_batch_tokens=2048,
    shared_generator=False,
    names_per_epoch=9867,
    lexicon_words=2700,
    reranker_layers=12,
    reranker_epochs=30,
    reranker_negatives=10,
    reranker_learning_rate=5e-5,
    mark_shared=False,
)


class Bench:
    """A linker and the test strings. Concepts are compared by name."""

    def __init__(self, linker: GenerativeLinker, test: pl.DataFrame, terminology: Terminology) -> None:
        self.linker, self.test = linker, test
        self.strings = test.select(spelling(pl.col("string"))).to_series()
        self.names = terminology.scan("concepts").select("concept_id", "name").collect()
        self.gold = linker.filter.catalogue.golds(test).join(self.names, on="concept_id")
        self.pseudo_terms = linker.generator.generate(self.strings, beams=linker.settings.beams)

    def sets(self, rows: pl.DataFrame, column: str) -> list[list[str]]:
        found = dict(rows.group_by("query").agg(column).iter_rows())
        return [found.get(query, []) for query in range(len(self.strings))]

    def agreement(self, rows: pl.DataFrame, column: str) -> dict[str, float]:
        return set_scores(self.sets(rows, column), self.sets(self.gold, column))

    def scored(self, work: str, system: str, rows: pl.DataFrame) -> Row:
        """Rows give concepts or, if they come straight from the generator, pseudo terms."""
        if "concept_id" in rows:
            scores = self.agreement(rows.join(self.names, on="concept_id"), "name")
        else:
            scores = self.agreement(rows.rename({"pseudo_term": "term"}), "term")
        return _share(work, system, scores["accuracy"], f"chip_score {100 * scores['chip_score']:.1f}")

    def reranked(self, keep: int) -> pl.DataFrame:
        """The paper's choice: the pseudo terms' candidates, in the order of the reranker alone."""
        candidates = self.linker.weigh(self.strings, self.pseudo_terms, keep=keep)
        pooled = candidates.filter(pl.max_horizontal(KEPT) > 0).with_columns(score="logit")
        return choose(pooled, min_score=-np.inf)

    def ablation(self, without_terminology: Generator) -> Iterator[Row]:
        first, filter = self.pseudo_terms.filter(granularity=0), self.linker.filter
        nearest = nearest_to_strings(self.strings, filter, keep=1)
        filtered = nearest_to_pseudo_terms(first, filter, keep=1)
        steps = {
            "LCS alone": nearest.unique("probe", keep="first"),
            "+ generator": without_terminology.generate_at(self.strings, 0, beams=self.linker.settings.beams),
            "+ terminology as training data": first,
            "+ LCS filter": filtered.unique("probe", keep="first"),
            "+ reranker": self.reranked(1).filter("chosen"),
        }
        yield from (self.scored("ablation", name, rows) for name, rows in steps.items())

    def granularities(self) -> Iterator[Row]:
        counts = [len(each) for each in self.sets(self.gold, "name")]
        for number, units in enumerate(GRANULARITIES):
            name, own = " to ".join(units), self.pseudo_terms.filter(granularity=number)
            written = [len(each) for each in self.sets(own, "category")]
            yield _share("categories", name, self.agreement(own, "category")["accuracy"])
            yield _share("count", name, np.equal(written, counts).mean())
            yield self.scored("pseudo terms", name, own)

    def recall(self) -> Iterator[Row]:
        for keep in (1, 10, 20):
            nearest = nearest_to_pseudo_terms(self.pseudo_terms, self.linker.filter, keep=keep)
            pooled = nearest.join(self.names, on="concept_id").unique(["query", "name"])
            found = self.gold.join(pooled, on=["query", "name"], how="semi")
            size = f"{len(pooled) / len(self.strings):.1f} candidates a string"
            yield _share("candidate recall", f"top {keep}", len(found) / len(self.gold), size)

    def wider_filter(self) -> Iterator[Row]:
        for keep in (1, 10):
            work = f"after the reranker, on {len(self.strings)} strings"
            yield self.scored(work, f"top {keep}", self.reranked(keep).filter("chosen"))

    def product(self) -> Iterator[Row]:
        chosen = self.linker.rank(self.test["string"]).filter("chosen")
        yield self.scored("as `link` runs it", "all evidence", chosen)
        marked = chosen.join(self.names, on="concept_id").join(
            self.gold.select("query", "name", right=1.0), on=["query", "name"], how="left"
        )
        gaps = marked.group_by((pl.col("score") * 10).floor().clip(0, 9).alias("bin")).agg(
            gap=(pl.col("score") - pl.col("right").fill_null(0)).sum().abs()
        )
        yield _share("calibration error", "ten bins", gaps["gap"].sum() / len(marked))


def _share(work: str, system: str, share: float, note: str = "") -> Row:
    return Row(work, system, 100 * share, "%", note=note)


def run(data: Path, scratch: Path, options: GenerativeOptions | None = None) -> list[Row]:
    options = options or GenerativeOptions()
    terminology, *splits = chip2019(data, scratch)
    train, dev, test = (resolved(each.for_linking(), terminology) for each in splits)
    model, ablated = scratch / "model", scratch / "without-terminology"
    if not model.exists():
        train_generative(train, dev, terminology, options, model)
    linker = GenerativeLinker.load(model, terminology)
    if not ablated.exists():
        examples = distinct_examples(train), distinct_examples(dev)
        train_generator(*examples, linker.filter.catalogue, replace(options, names_per_epoch=0))[0].save(
            ablated
        )
    bench = Bench(linker, test, terminology)
    return [
        *bench.ablation(Generator.load(ablated, choose_device("auto"))),
        *bench.product(),
        *bench.granularities(),
        *bench.recall(),
        *Bench(linker, test.gather_every(5), terminology).wider_filter(),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.generate_rerank", description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--paper", action="store_true")
    arguments = parser.parse_args()
    folder = arguments.scratch / ("paper" if arguments.paper else "default")
    folder.mkdir(parents=True, exist_ok=True)
    print(markdown(run(arguments.data, folder, PAPER if arguments.paper else None)))
