"""`medgloss train`, and `substitute`, which makes a set to train on."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from medgloss.cli.parameters import DatasetFlag, OneCorpus, WorkspaceFlag, with_options
from medgloss.cli.summaries import show_ingested, show_trained
from medgloss.linking.options import HELP as LINKER_HELP
from medgloss.linking.options import LinkerOptions
from medgloss.readers.terminologies.options import TerminologyOptions
from medgloss.senses.options import METHODS, SenseOptions, SubstituteOptions
from medgloss.storage.choices import chosen_corpora, chosen_dataset
from medgloss.storage.receipts import Ingest
from medgloss.storage.settings import DEFAULT_WORKSPACE
from medgloss.storage.workspace import Workspace
from medgloss.tagging.options import FUSIONS, TaggerOptions
from medgloss.word2vec.options import Word2VecOptions

app = typer.Typer(no_args_is_help=True, help="Train word vectors, a tagger, a sense model or a linker.")

_SEED = "The seed of every random choice."
_NEURAL = {
    "encoder": "A Hugging Face model's name, or a folder.",
    "epochs": "Passes over the training split. By default, chosen to suit it.",
    "seed": _SEED,
    "device": "auto, cpu or cuda.",
}


@app.command()
@with_options(
    Word2VecOptions,
    method="cbow or skipgram.",
    dimensions="The length of a vector.",
    window="Words of context on each side.",
    min_count="Rarer words get no vector.",
    epochs="Passes over the corpus.",
    seed=_SEED,
    workers="Threads; 0 is all cores. Only 1 gives the same vectors on every run.",
)
def word2vec(
    options: Word2VecOptions, corpus: OneCorpus = None, workspace: WorkspaceFlag = DEFAULT_WORKSPACE
) -> None:
    """Train word vectors on the documents, for the `word_vectors` view. Preprocesses them first if needed."""
    chosen_corpora(Workspace(workspace).manifest(), corpus)
    from medgloss.flows.train import train_word2vec

    show_trained(train_word2vec(workspace, corpus, options))


@app.command()
@with_options(
    TaggerOptions,
    method="The head: softmax or crf for flat spans, span or mrc for nested ones. auto suits the dataset.",
    encoder="A Hugging Face model's name, a folder, or word2vec. By default, chosen to suit the language.",
    layers="Keep only this many of the encoder's layers, which makes training and tagging faster.",
    bilstm="Add a BiLSTM over each sentence.",
    attention="Add attention over the document.",
    label_knowledge="Let the encoder read each label's name and definition.",
    label_file="A table of label, name, definition and question. It implies --label-knowledge, but for mrc.",
    fusion=f"How label knowledge meets the words: {', '.join(FUSIONS)}.",
    frozen_labels="Encode the labels once, before training.",
    definitions="Label knowledge reads definitions as well as names.",
    gazetteer="Tell the tagger which words are names in the loaded terminologies.",
    published="Train as the papers do, with none of medgloss's additions.",
    flatten="Of spans that overlap, learn only the longest.",
    shots="Train on a seeded sample of sentences with this many mentions of each label.",
    **{name: _NEURAL[name] for name in ("epochs", "seed", "device")},
    patience="Stop after this many checks on the development split without a better score.",
    learning_rate="The encoder's. By default, chosen to suit it.",
    crf_learning_rate="That of the CRF's transitions.",
)
def tagger(
    dataset: DatasetFlag, options: TaggerOptions, workspace: WorkspaceFlag = DEFAULT_WORKSPACE
) -> None:
    """Train a model that finds entities. Its scores here are on the development split."""
    chosen_dataset(Workspace(workspace).manifest(), dataset, "train")
    from medgloss.flows.train import train_tagger

    if options.label_file:
        options = replace(options, label_file=str(Path(options.label_file).absolute()))
    show_trained(train_tagger(workspace, dataset, options))


@app.command()
@with_options(
    SenseOptions,
    method=f"One of {', '.join(METHODS)}.",
    **_NEURAL,
    threshold="A mention whose best score is lower gets no concept.",
    context_tokens="How much text around a term the encoder reads.",
    dimensions="The length of the word vectors, for the methods that use them.",
    clean_text="Give rce and text the cleaned text in place of the raw.",
    predict="What rce and text predict: type or concept.",
    concept_embedding="A feature of rce.",
    type_embedding="A feature of rce.",
    relation_embedding="A feature of rce.",
    term_embedding="A feature of rce.",
    passage_embedding="A feature of rce.",
)
def senses(dataset: DatasetFlag, options: SenseOptions, workspace: WorkspaceFlag = DEFAULT_WORKSPACE) -> None:
    """Train a model that picks the concept of an ambiguous term or abbreviation from its context."""
    chosen_dataset(Workspace(workspace).manifest(), dataset, "train")
    from medgloss.flows.train import train_senses

    show_trained(train_senses(workspace, dataset, options))


@app.command()
@with_options(LinkerOptions, **LINKER_HELP)
def linker(
    options: LinkerOptions,
    dataset: Annotated[
        str | None, typer.Option(help="A labelled set. Without one, the terminology's synonyms alone teach.")
    ] = None,
    workspace: WorkspaceFlag = DEFAULT_WORKSPACE,
) -> None:
    """Train a model that links terms, however they are worded, to concepts."""
    manifest = Workspace(workspace).manifest()
    if dataset is not None:
        chosen_dataset(manifest, dataset, "train")
    from medgloss.flows.train import train_linker

    show_trained(train_linker(workspace, dataset, options))


@with_options(
    SubstituteOptions,
    abbreviations="Keep this many of the commonest ambiguous abbreviations.",
    min_examples="Leave out a sense with fewer examples.",
    max_examples="Keep at most this many examples of a sense.",
    seed=_SEED,
)
def substitute(
    inventory: Annotated[
        Path, typer.Option(help="Abbreviations and their long forms. It is loaded as a terminology.")
    ],
    dataset: DatasetFlag,
    options: SubstituteOptions,
    corpus: OneCorpus = None,
    workspace: WorkspaceFlag = DEFAULT_WORKSPACE,
) -> None:
    """Make a MeDAL-style labelled set, by abbreviating the long forms in the documents."""
    Ingest("terminology", [inventory], None, TerminologyOptions()).check()
    chosen_corpora(Workspace(workspace).manifest(), corpus)
    from medgloss.flows import substitute as flows

    show_ingested(workspace, *flows.substitute(workspace, inventory, dataset, corpus, options))
