"""Learning from the corpus with no labels, and distilling a tagger."""

import time
from dataclasses import asdict
from pathlib import Path

from medgloss.errors import NothingToLearnError
from medgloss.flows.ingest import build_indexes, ensure_terminology
from medgloss.flows.link import build_link_indexes
from medgloss.flows.train import register, train
from medgloss.learning.options import TIME_WAS_UP, DistilOptions, LearnOptions
from medgloss.linking.options import LinkerOptions
from medgloss.neural.checkpoint import Checkpoint
from medgloss.storage.choices import check_learning
from medgloss.storage.jobs import Job
from medgloss.storage.manifest import Model
from medgloss.storage.models import chosen_teacher
from medgloss.storage.outcomes import Learning, Trained
from medgloss.storage.writer import Writer, writing
from medgloss.tagging.options import TaggerOptions
from medgloss.tasks.declare import flow
from medgloss.tasks.learn import fit_student, learn_from_corpus, read_what_labels_teach
from medgloss.tasks.link import fit_linker
from medgloss.tasks.train import fit_tagger

# The rest of the budget is for what follows the tagger's last step.
_TRAINING_SHARE = 0.8
_LEAST_F1 = 0.5


@flow
def learn(workspace: Path, options: LearnOptions = LearnOptions()) -> Learning:
    """Learn senses, a tagger and a linker from the documents and a terminology, and any dataset named."""
    with writing(workspace, "learn") as writer:
        return learn_models(writer, Job("learn", None, options))


@flow
def distil(workspace: Path, options: DistilOptions = DistilOptions()) -> Learning:
    """Train a small student of the active tagger on the documents."""
    with writing(workspace, "distil") as writer:
        return distil_model(writer, Job("distil", None, options))


def learn_models(writer: Writer, job: Job, *, may_activate: bool = True) -> Learning:
    root, options, started = writer.root, job.options, time.time()
    check_learning(writer.manifest, options)
    if options.encoder:
        Checkpoint.find(options.encoder)
    ensure_terminology(writer)
    build_link_indexes(writer)
    deadline = started + 60 * _TRAINING_SHARE * options.minutes
    taught = read_what_labels_teach(root, options) if options.dataset else set()
    is_weak = options.tagger and "tagger" not in taught
    trainings, notes = learn_from_corpus(root, options, deadline if is_weak else None)
    dataset = options.dataset if "linker" in taught else None
    trainings.append(fit_linker(root, dataset, LinkerOptions(seed=options.seed), options.terminology))
    if options.tagger and not is_weak and time.time() >= deadline:
        notes.append(TIME_WAS_UP)
    elif options.tagger and not is_weak:
        given = TaggerOptions(encoder=options.encoder, seed=options.seed, device=options.device)
        trainings.append(fit_tagger(root, options.dataset, given, deadline - time.time()))
    for model, _ in trainings:
        model.made_by, model.options = "learn", asdict(options)
    trained = [
        register(writer, job, model, report, may_activate=may_activate, fault=_too_poor(model))
        for model, report in trainings
    ]
    return Learning(trained, notes, time.time() - started)


def _too_poor(model: Model) -> str | None:
    """A tagger from labels overrules the dictionary, and the budget may have left it no time to learn."""
    if model.step == "tagger" and model.dev_score is not None and model.dev_score < _LEAST_F1:
        return f"its F1 is only {model.dev_score:.2f}, so give more --minutes or more labels"
    return None


def distil_model(writer: Writer, job: Job, *, may_activate: bool = True) -> Learning:
    options, started = job.options, time.time()
    teacher = chosen_teacher(writer.manifest, options.teacher)
    check_learning(writer.manifest, options)
    build_indexes(writer)
    model, report = fit_student(writer.root, teacher, options)
    gap = 1 - report["agreement"]
    fault = f"it is {gap:.3f} from its teacher, and --tolerance is {options.tolerance}"
    trained = register(
        writer,
        job,
        model,
        report,
        may_activate=may_activate,
        fault=fault if gap > options.tolerance else None,
    )
    return Learning([trained], [], time.time() - started)


def run_job(writer: Writer, job: Job, *, may_activate: bool) -> list[Trained]:
    """Any job of the schedule. A corpus that is still too small is a warning."""
    if job.step not in ("learn", "distil"):
        return [train(writer, job, may_activate=may_activate)]
    try:
        make = learn_models if job.step == "learn" else distil_model
        return make(writer, job, may_activate=may_activate).trained
    except NothingToLearnError as error:
        writer.run.warnings.append(str(error))
        return []
