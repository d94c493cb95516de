"""Training models, and deciding whether each becomes active."""

from pathlib import Path
from typing import Any

from medgloss.flows.ingest import build_indexes, ensure_terminology
from medgloss.flows.link import build_link_indexes
from medgloss.flows.preprocess import preprocess_corpora
from medgloss.linking.options import LinkerOptions
from medgloss.senses.options import SenseOptions
from medgloss.storage.choices import chosen_corpora, chosen_dataset
from medgloss.storage.jobs import Job
from medgloss.storage.manifest import Epoch, Model
from medgloss.storage.models import add_model, record_metrics
from medgloss.storage.outcomes import Trained
from medgloss.storage.plan import key_of
from medgloss.storage.writer import Writer, writing
from medgloss.tagging.options import TaggerOptions
from medgloss.tasks.declare import flow
from medgloss.tasks.link import fit_linker
from medgloss.tasks.train import fit_senses, fit_tagger, fit_word2vec
from medgloss.word2vec.options import Word2VecOptions


@flow
def train_word2vec(
    workspace: Path, corpus: str | None = None, options: Word2VecOptions = Word2VecOptions()
) -> Trained:
    with writing(workspace, "train word2vec") as writer:
        preprocess_corpora(writer, chosen_corpora(writer.manifest, corpus), force=False)
        return train(writer, Job("word2vec", None, options, corpus))


@flow
def train_tagger(workspace: Path, dataset: str, options: TaggerOptions = TaggerOptions()) -> Trained:
    with writing(workspace, "train tagger") as writer:
        return train(writer, Job("tagger", dataset, options))


@flow
def train_senses(workspace: Path, dataset: str, options: SenseOptions = SenseOptions()) -> Trained:
    with writing(workspace, "train senses") as writer:
        return train(writer, Job("senses", dataset, options))


@flow
def train_linker(
    workspace: Path, dataset: str | None = None, options: LinkerOptions = LinkerOptions()
) -> Trained:
    """With no dataset, the terminology's synonyms alone teach."""
    with writing(workspace, "train linker") as writer:
        return train(writer, Job("linker", dataset, options))


def train(writer: Writer, job: Job, *, may_activate: bool = True) -> Trained:
    manifest, root, dataset = writer.manifest, writer.root, job.dataset or ""
    if job.dataset is not None:
        chosen_dataset(manifest, dataset, "train")
    match job.step:
        case "word2vec":
            model, report = fit_word2vec(root, chosen_corpora(manifest, job.corpus), job.options)
        case "tagger":
            build_indexes(writer)
            model, report = fit_tagger(root, dataset, job.options)
        case "senses":
            build_indexes(writer)
            model, report = fit_senses(root, dataset, job.options)
        case "linker":
            ensure_terminology(writer)
            build_link_indexes(writer)
            model, report = fit_linker(root, job.dataset, job.options)
    return register(writer, job, model, report, may_activate=may_activate)


def register(
    writer: Writer,
    job: Job,
    model: Model,
    report: dict[str, Any],
    *,
    may_activate: bool,
    fault: str | None = None,
) -> Trained:
    manifest = writer.manifest
    model.trained_from = key_of(job.inputs(manifest, writer.workspace.settings))
    model.curve = [Epoch(**each) for each in report.get("curve", [])]
    verdict = add_model(manifest, model, may_activate=may_activate, fault=fault)
    if model.dataset:
        record_metrics(
            manifest, report, step=model.step, model_id=model.model_id, dataset=model.dataset, split="dev"
        )
    writer.commit()
    if model.active and model.step in ("tagger", "linker"):
        # With these in place, `link` and the Python API can use the model at once.
        build_link_indexes(writer, [model] if model.step == "linker" else [])
    return Trained(model.model_id, verdict, report)
