"""Training models, and deciding whether each becomes active."""

from pathlib import Path

from medgloss.flows.ingest import build_indexes
from medgloss.flows.preprocess import preprocess_corpora
from medgloss.senses.options import SenseOptions
from medgloss.storage.manifest import Epoch
from medgloss.storage.models import add_model, record_metrics
from medgloss.storage.outcomes import Trained
from medgloss.storage.plan import chosen_corpora, chosen_dataset
from medgloss.storage.writer import Writer, writing
from medgloss.tagging.options import TaggerOptions
from medgloss.tasks.declare import flow
from medgloss.tasks.train import Training, fit_senses, fit_tagger, fit_word2vec
from medgloss.word2vec.options import Word2VecOptions


@flow
def train_word2vec(
    workspace: Path, corpus: str | None = None, options: Word2VecOptions = Word2VecOptions()
) -> Trained:
    with writing(workspace, "train word2vec") as writer:
        corpora = chosen_corpora(writer.manifest, corpus)
        preprocess_corpora(writer, corpora, force=False)
        return _register(writer, fit_word2vec(writer.root, corpora, options))


@flow
def train_tagger(workspace: Path, dataset: str, options: TaggerOptions = TaggerOptions()) -> Trained:
    with writing(workspace, "train tagger") as writer:
        chosen_dataset(writer.manifest, dataset, "train")
        return _register(writer, fit_tagger(writer.root, dataset, options))


@flow
def train_senses(workspace: Path, dataset: str, options: SenseOptions = SenseOptions()) -> Trained:
    with writing(workspace, "train senses") as writer:
        chosen_dataset(writer.manifest, dataset, "train")
        build_indexes(writer)
        return _register(writer, fit_senses(writer.root, dataset, options))


def _register(writer: Writer, training: Training) -> Trained:
    model, report = training
    model.curve = [Epoch(**each) for each in report.get("curve", [])]
    verdict = add_model(writer.manifest, model)
    if model.dataset:
        record_metrics(
            writer.manifest,
            report,
            step=model.step,
            model_id=model.model_id,
            dataset=model.dataset,
            split="dev",
        )
    return Trained(model.model_id, verdict, report)
