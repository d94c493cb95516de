"""Training a `generate-rerank` model: its generator, its reranker, and the weights of their evidence."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import polars as pl
import torch

from medgloss.errors import MedglossError
from medgloss.linking.generative.catalogue import Catalogue, spelling
from medgloss.linking.generative.filter import Filter
from medgloss.linking.generative.generator import Generator
from medgloss.linking.generative.generator_training import train_generator
from medgloss.linking.generative.linker import GenerativeLinker, Settings
from medgloss.linking.generative.options import GenerativeOptions
from medgloss.linking.generative.reranker import Reranker
from medgloss.linking.generative.reranker_training import train_reranker
from medgloss.linking.generative.scoring import PRIOR, fit_weights
from medgloss.neural.checkpoint import Checkpoint
from medgloss.terminology.terminology import Terminology
from medgloss.text.language import language

_ENCODERS = {
    "en": "sentence-transformers/all-MiniLM-L6-v2",
    "zh": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
_MOST_HELD = 500


def train_generative(
    train: pl.DataFrame, dev: pl.DataFrame, terminology: Terminology, options: GenerativeOptions, folder: Path
) -> dict[str, Any]:
    """Write a model's folder, and give its curves and sizes.

    An example has a `string` and its `concept_ids`. The terminology's names stand in for an empty split.
    """
    catalogue, train, dev = Catalogue.of(terminology), distinct_examples(train), distinct_examples(dev)
    linked = train.filter(pl.col("concept_ids").list.len() > 0)
    if linked.is_empty() and not options.names_per_epoch:
        raise MedglossError(
            "With no labelled concept and --names-per-epoch 0, the generator has nothing to learn from. "
            "Give a --dataset, or leave that option out."
        )
    if dev.is_empty():
        catalogue, dev = _hold_out_names(catalogue, options.seed)
    dev = _sample(dev, _MOST_HELD, options.seed)
    contrasted = linked if len(linked) else _named(catalogue.names, options.names_per_epoch, options.seed)

    # A wrong encoder is refused before the generator's long training.
    reranker = new_reranker(contrasted, options)
    generator, curve = train_generator(train, dev, catalogue, options)
    filter = Filter(catalogue)
    reranker_curve = train_reranker(reranker, contrasted, dev, filter, options)
    linker = calibrated(generator, filter, reranker, train, dev, options)
    linker.save(folder)
    return {
        "curve": [asdict(point) for point in curve],
        "reranker_curve": [asdict(point) for point in reranker_curve],
        "generator_parameters": sum(model.num_parameters() for model in generator.models),
        "categories": len(generator.vocabulary.categories),
        "weights": linker.settings.weights,
    }


def distinct_examples(examples: pl.DataFrame) -> pl.DataFrame:
    spelt = examples.select(
        spelling(pl.col("string")), pl.col("concept_ids").list.unique(maintain_order=True)
    )
    return spelt.unique(maintain_order=True)


def new_reranker(examples: pl.DataFrame, options: GenerativeOptions) -> Reranker:
    spoken = examples.select(language(pl.col("string")).mode().min()).item()
    checkpoint = Checkpoint.find(options.encoder or _ENCODERS[spoken])
    torch.manual_seed(options.seed)
    return Reranker.new(checkpoint, n_layers=options.reranker_layers, mark_shared=options.mark_shared)


def calibrated(
    generator: Generator,
    filter: Filter,
    reranker: Reranker,
    train: pl.DataFrame,
    dev: pl.DataFrame,
    options: GenerativeOptions,
) -> GenerativeLinker:
    """The linker whose weights fit the candidates of `dev`."""
    uses = dict(filter.catalogue.golds(train)["concept_id"].value_counts().sort("concept_id").iter_rows())
    settings = Settings(
        beams=options.beams, keep=options.keep, min_score=options.min_score, weights=PRIOR, uses=uses
    )
    linker = GenerativeLinker(generator, filter, reranker, settings)
    pseudo_terms = generator.generate(dev["string"], beams=options.beams)
    candidates = linker.weigh(dev["string"], pseudo_terms, keep=options.keep)
    pair = pl.struct("query", "term")
    golds = filter.catalogue.golds(dev).select(pair).to_series()
    right = candidates.select(pair.is_in(golds.implode())).to_series().cast(pl.Float64).to_numpy()
    return replace(linker, settings=replace(settings, weights=fit_weights(candidates, right)))


def _hold_out_names(catalogue: Catalogue, seed: int) -> tuple[Catalogue, pl.DataFrame]:
    """The catalogue less some synonyms. The examples are those and some names that stay: users write both."""
    synonyms = catalogue.names.filter(pl.col("name") != pl.col("term"))
    held = _sample(synonyms, min(len(synonyms) // 10, _MOST_HELD), seed)
    names = catalogue.names.join(held, on=["concept_id", "name"], how="anti", maintain_order="left")
    n_staying = max(len(held) // 4, _MOST_HELD - len(held))
    examples = pl.concat([_named(held, len(held), seed), _named(names, n_staying, seed)])
    return replace(catalogue, names=names), examples


def _named(names: pl.DataFrame, most: int, seed: int) -> pl.DataFrame:
    return _sample(names, most, seed).select(string="name", concept_ids=pl.concat_list("concept_id"))


def _sample(rows: pl.DataFrame, most: int, seed: int) -> pl.DataFrame:
    return rows if len(rows) <= most else rows.sample(most, seed=seed)
