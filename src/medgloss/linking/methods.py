"""Training a linker by either method."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from medgloss.evaluation.examples import Labelled
from medgloss.linking.examples import resolved, with_gold
from medgloss.linking.links import Linker
from medgloss.linking.model import SETTINGS
from medgloss.linking.options import LinkerOptions
from medgloss.linking.training import reliability, train_cascade
from medgloss.linking.vectors import VectorIndex, build_vectors
from medgloss.terminology.terminology import Terminology


def train_linker(
    train: Labelled,
    dev: Labelled,
    terminology: Terminology,
    options: LinkerOptions,
    folder: Path,
    scratch: Path,
) -> tuple[Linker, dict[str, Any]]:
    """Write a model into `folder`. Gives the model at work, with its vectors in `scratch`, and a report.

    The splits may be empty, and the terminology then teaches alone.
    """
    links, dev_links = (each.for_linking() if len(each.texts) else _no_links(each) for each in (train, dev))
    if options.uses_transformer:
        from medgloss.linking.generated import Generated
        from medgloss.linking.generative.linker import GenerativeLinker
        from medgloss.linking.generative.training import train_generative

        report = train_generative(
            resolved(links, terminology), resolved(dev_links, terminology), terminology, options, folder
        )
        (folder / SETTINGS).write_text("{}")
        return Generated(
            GenerativeLinker.load(folder, terminology, device=options.device), terminology.index
        ), report
    model = train_cascade(with_gold(links, terminology), terminology, seed=options.seed)
    model = replace(
        model, reliability=reliability(model.cascade(terminology), with_gold(dev_links, terminology))
    )
    model.save(folder)
    build_vectors(terminology.ngrams, model.embeddings, scratch)
    report = {
        "n_wordings": model.wordings["key"].n_unique(),
        "n_substitutions": len(model.substitutions) // 2,
        "reranks": model.reranker is not None,
    }
    return model.cascade(terminology, VectorIndex.open(scratch)), report


def _no_links(empty: Labelled) -> pl.DataFrame:
    return empty.labels.with_columns(wording="text")
