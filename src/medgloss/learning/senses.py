"""A sense model from a survey."""

from pathlib import Path
from typing import Any

from medgloss.evaluation.examples import Labelled
from medgloss.evaluation.senses import score_senses
from medgloss.learning.sense_examples import mine_examples, with_labelled
from medgloss.learning.survey import Survey
from medgloss.senses.lessons import usable
from medgloss.senses.model import load_senses
from medgloss.senses.spreading import spread_senses


def learn_senses(
    survey: Survey, labelled: tuple[Labelled, Labelled] | None, out: Path, *, seed: int
) -> dict[str, Any] | None:
    """Write a model and give its report, unless there is nothing to learn.

    `labelled` has a training and a development split. If they teach senses, the report has an `accuracy`.
    """
    terminology, glossary = survey.terminology, survey.terminology.glossary
    examples, dev = mine_examples(survey), None
    if labelled:
        train, dev = (each.for_senses(terminology) for each in labelled)
        taught = usable(train)[0]
        examples = with_labelled(examples, taught)
        dev = dev if len(taught.gold) and dev.gold.count() else None
    short_forms = survey.adopted.table["spelling"].n_unique()
    if not (len(examples.gold) or short_forms):
        return None
    origins = dict(examples.instances["origin"].value_counts().rows())
    report: dict[str, Any] = {
        "n_ambiguous_terms": spread_senses(examples, survey.adopted, glossary, out, seed=seed),
        "n_short_forms_read_where_undefined": short_forms,
        **{
            f"n_examples_by_{each}": origins.get(each, 0)
            for each in ("definition", "synonym", "context", "label")
        },
    }
    if dev:
        model = load_senses(out)
        scores = model.score(dev.texts, dev.instances, glossary)
        report["accuracy"] = score_senses(
            dev.instances["text"], dev.gold, scores, threshold=model.threshold
        ).accuracy
    return report
