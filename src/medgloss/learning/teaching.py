"""Which models a labelled set can teach."""

import polars as pl

from medgloss.evaluation.examples import Labelled
from medgloss.linking.examples import fitting_terminology
from medgloss.terminology.terminology import Terminology


def steps_taught(train: Labelled, terminology: Terminology) -> set[str]:
    """Of `tagger` and `linker`.

    A set of senses marks one ambiguous term and leaves a text's other names unmarked, so it teaches neither.
    In a set of terms, each is a whole text, which teaches no tagger.
    """
    labels = train.labels.with_columns(
        train.for_senses(terminology).instances["candidates"],
        whole=train.texts["text"].gather(train.labels["doc"]),
    )
    text = pl.col("text")
    is_sense = (pl.col("candidates").list.len() > 1) | (
        pl.col("label").str.to_lowercase() == text.str.to_lowercase()
    )
    of_senses, of_terms = labels.select(senses=is_sense.mean(), terms=(text == pl.col("whole")).mean()).row(0)
    if labels.is_empty() or of_senses > 0.5:
        return set()
    has_concepts = fitting_terminology(labels.with_columns(wording="text"), [terminology]) is not None
    return {step for step, taught in (("tagger", of_terms < 0.5), ("linker", has_concepts)) if taught}
