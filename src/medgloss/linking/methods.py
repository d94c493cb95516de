"""Training a linker by either method, and scoring it on the development split."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from medgloss.evaluation.examples import Labelled
from medgloss.evaluation.linking import link_gold_spans, score_links
from medgloss.linking.examples import gold_links, resolved, with_gold
from medgloss.linking.links import Linker
from medgloss.linking.model import SEEN, SETTINGS
from medgloss.linking.options import LinkerOptions
from medgloss.linking.training import Course, reliability
from medgloss.linking.vectors import VectorIndex, build_vectors
from medgloss.terminology.terminology import Terminology
from medgloss.text.batch import TextBatch


def train_linker(
    train: Labelled,
    dev: Labelled,
    terminology: Terminology,
    options: LinkerOptions,
    folder: Path,
    scratch: Path,
    *,
    held_out: bool,
) -> dict[str, Any]:
    """Write a model into `folder`. The splits may be empty, and the terminology then teaches alone.

    If `dev` was `held_out` of the training split, the cascade learns its wordings too, once it is scored.
    """
    links, dev_links = (_links(each) for each in (train, dev))
    examples, dev_examples = (resolved(each, terminology) for each in (links, dev_links))

    def scores(linker: Linker) -> dict[str, Any]:
        return score_links(link_gold_spans(dev, linker, terminology), _concepts(examples).to_list())

    if options.uses_transformer:
        from medgloss.linking.generated import Generated
        from medgloss.linking.generative.linker import GenerativeLinker
        from medgloss.linking.generative.training import train_generative

        report = train_generative(examples, dev_examples, terminology, options, folder)
        (folder / SETTINGS).write_text("{}")
        if len(dev_examples):
            report |= scores(
                Generated(
                    GenerativeLinker.load(folder, terminology, device=options.device), terminology.index
                )
            )
    else:
        gold, dev_gold = (with_gold(each, terminology) for each in (links, dev_links))
        everything = pl.concat([gold, dev_gold]) if held_out else gold
        course = Course.of(everything, terminology, seed=options.seed)
        model, report = course.train(gold), {}
        if len(dev_examples):
            model = replace(model, reliability=reliability(model.cascade(terminology), dev_gold))
            build_vectors(terminology.ngrams, model.embeddings, scratch)
            report = scores(model.cascade(terminology, VectorIndex.open(scratch)))
        if held_out:
            model, examples = course.taught(model, everything), pl.concat([examples, dev_examples])
        model.save(folder)
        n_wordings, n_substitutions = model.wordings["key"].n_unique(), len(model.substitutions) // 2
        report |= {
            "n_wordings": n_wordings,
            "n_substitutions": n_substitutions,
            "reranks": bool(model.reranker),
        }
    _concepts(examples).to_frame().write_parquet(folder / SEEN)
    return report


def _links(split: Labelled) -> pl.DataFrame:
    return (
        split.for_linking() if len(split.texts) else gold_links(TextBatch(split.texts["text"]), split.labels)
    )


def _concepts(examples: pl.DataFrame) -> pl.Series:
    return examples["concept_ids"].explode().drop_nulls().unique().sort().alias("concept_id")
