"""Learning from the corpus, and distilling a tagger, into new folders of the store."""

import shutil
import time
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from medgloss.annotation.tagged import tag_spans
from medgloss.errors import MedglossError
from medgloss.frames import TAGGED
from medgloss.learning.options import TIME_WAS_UP, DistilOptions, LearnOptions, check_size, too_small
from medgloss.learning.teaching import steps_taught
from medgloss.neural.checkpoint import Checkpoint
from medgloss.storage import tables
from medgloss.storage.choices import chosen_corpora, chosen_release
from medgloss.storage.datasets import read_split, read_training
from medgloss.storage.linkers import GOLD_LINKS
from medgloss.storage.manifest import Manifest, Model
from medgloss.storage.plan import Recipe
from medgloss.storage.samples import sample_texts
from medgloss.storage.shards import in_shard, read_output
from medgloss.storage.terminologies import open_terminology
from medgloss.storage.workspace import Workspace
from medgloss.tagging.options import ENCODERS
from medgloss.tasks.declare import task
from medgloss.tasks.loading import load_annotator, load_taggers
from medgloss.tasks.train import Training
from medgloss.text.batch import over_batches

if TYPE_CHECKING:
    from medgloss.learning.survey import Survey

# The text that is surveyed for each minute of the budget, and the most that is.
_CHARACTERS_A_MINUTE, _MOST_CHARACTERS = 4_000_000, 100_000_000


@task
def read_what_labels_teach(root: Path, options: LearnOptions) -> set[str]:
    workspace = Workspace(root)
    manifest = workspace.manifest()
    train = read_split(workspace, manifest.datasets[str(options.dataset)], "train")
    return steps_taught(train, open_terminology(workspace, chosen_release(manifest, options.terminology)))


@task
def learn_from_corpus(
    root: Path, options: LearnOptions, deadline: float | None
) -> tuple[list[Training], list[str]]:
    """The sense model, and with a `deadline` the tagger, and a note for each that could not be learnt."""
    from medgloss.learning.senses import learn_senses
    from medgloss.learning.silver import LEAST_MENTIONS, silver_spans
    from medgloss.learning.survey import Survey

    workspace = Workspace(root)
    manifest, settings, dataset = workspace.manifest(), workspace.settings, options.dataset
    sample, language = sample_texts(
        workspace,
        manifest,
        chosen_corpora(manifest, options.corpus),
        characters=min(int(options.minutes * _CHARACTERS_A_MINUTE), _MOST_CHARACTERS),
        seed=options.seed,
    )
    check_size(len(sample), int(sample["text"].str.len_chars().sum()))
    terminology = open_terminology(workspace, chosen_release(manifest, options.terminology))
    annotator = load_annotator(workspace, Recipe.of(manifest, settings, "fast", lambda step: {}))
    survey = Survey.of(sample["text"], terminology, annotator)
    labelled = read_training(workspace, manifest.datasets[dataset]) if dataset else None
    trainings, notes = [], []

    folder = workspace.new_folder("senses")
    if report := learn_senses(survey, labelled, folder, seed=options.seed):
        model = Model(
            step="senses", language=language, method="lexical", folder=folder.name, options=asdict(options)
        )
        if labelled and "accuracy" in report:
            model.dataset, model.dev_set, model.dev_score = dataset, labelled[1].digest(), report["accuracy"]
        trainings.append((model, {"n_documents": len(sample), **report}))
    else:
        notes.append(
            "No senses were learnt: no term is ambiguous, and no two documents define a short form alike."
        )

    if deadline:
        tagger = _weak_tagger(workspace, survey, language, options, deadline)
        if isinstance(tagger, str):
            notes.append(tagger)
        else:
            trainings.append(tagger)
    if not (trainings or dataset) and len(silver_spans(survey)) < LEAST_MENTIONS:
        raise too_small(f"its {len(sample):,} documents have too few of the names of {terminology.name}")
    return trainings, notes


def _weak_tagger(
    workspace: Workspace, survey: "Survey", language: str, options: LearnOptions, deadline: float
) -> Training | str:
    """The tagger, or why there is none. A host with no network can still learn senses and a linker."""
    try:
        Checkpoint.find(options.encoder or ENCODERS[language])
    except MedglossError as error:
        return f"No tagger was learnt. {error}"
    if time.time() >= deadline:
        return TIME_WAS_UP
    from medgloss.learning.silver import LEAST_MENTIONS
    from medgloss.learning.tagger import learn_tagger

    folder = workspace.new_folder("tagger")
    given = replace(options, device=workspace.settings.device_or(options.device))
    learnt = learn_tagger(survey, language, given, folder, seconds=deadline - time.time())
    if not learnt:
        return f"No tagger was learnt: it needs {LEAST_MENTIONS} mentions of many different names."
    report, links = learnt
    tables.write(links, folder, GOLD_LINKS)
    model = Model(
        step="tagger",
        language=language,
        method="softmax",
        folder=folder.name,
        options=asdict(options),
        uses_transformer=True,
        supplements=True,
    )
    return model, report


@task
def fit_student(root: Path, teacher: Model, options: DistilOptions) -> Training:
    from medgloss.learning.student import Teacher, distil

    workspace = Workspace(root)
    manifest, settings = workspace.manifest(), workspace.settings
    sample, language = sample_texts(
        workspace,
        manifest,
        chosen_corpora(manifest, options.corpus),
        characters=options.characters,
        seed=options.seed,
        in_language=teacher.language,
    )
    check_size(len(sample), int(sample["text"].str.len_chars().sum()))
    dataset = manifest.datasets.get(teacher.dataset or "")
    labelled = read_training(workspace, dataset) if dataset and "train" in dataset.n_texts else None
    source, folder = workspace.data / teacher.folder, workspace.new_folder("tagger")
    # Hints would teach the student of a supplementing tagger to copy the dictionary.
    releases = [] if teacher.supplements else manifest.terminologies.values()
    report = distil(
        Teacher(source, load_taggers(workspace, {language: teacher})[language], language, labelled),
        sample["text"],
        _teachers_spans(workspace, manifest, teacher, sample),
        [open_terminology(workspace, release) for release in releases],
        replace(options, device=settings.device_or(options.device)),
        folder,
    )
    shutil.copyfile(*(workspace.table(each, GOLD_LINKS) for each in (teacher.folder, folder.name)))
    model = Model(
        step="tagger",
        language=language,
        method=report["method"],
        dataset=teacher.dataset,
        folder=folder.name,
        options=asdict(options),
        dev_set=labelled[1].digest() if labelled else teacher.dev_set,
        dev_score=report.get("f1"),
        uses_transformer=True,
        supplements=teacher.supplements,
        made_by="distil",
        teacher=teacher.model_id,
    )
    return model, report


def _teachers_spans(
    workspace: Workspace, manifest: Manifest, teacher: Model, sample: pl.DataFrame
) -> pl.DataFrame:
    """Those that `annotate` has stored are not worked out again."""
    recipes = (Recipe.for_corpus(manifest, workspace.settings, "standard", each) for each in manifest.corpora)
    keys = {each.spans_key for each in recipes if each.taggers.get(teacher.language) == teacher}
    rest, parts = sample.with_columns(row=pl.int_range(pl.len(), dtype=pl.Int32)), [TAGGED.to_frame()]

    def renumbered(spans: pl.DataFrame, texts: pl.DataFrame) -> pl.DataFrame:
        return spans.with_columns(doc=texts["row"].gather(spans["doc"]))

    for shard in manifest.shards:
        stored = shard.outputs.get("spans")
        if stored and stored.key in keys and len(texts := rest.filter(in_shard(shard))):
            parts.append(renumbered(read_output(workspace, stored, "spans", texts), texts))
            rest = rest.filter(~in_shard(shard))
    if len(rest):
        tag = partial(tag_spans, taggers=load_taggers(workspace, {teacher.language: teacher}))
        parts.append(renumbered(over_batches(rest["text"], tag, "Asking the teacher"), rest))
    return pl.concat(parts)
