"""The data sets of the tagger's accuracy benchmark."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from benchmarks.workspaces import BC5CDR, MESH
from medgloss.evaluation.examples import Labelled
from medgloss.evaluation.splits import assign_splits
from medgloss.preprocess.options import PreprocessOptions
from medgloss.preprocess.tokens import clean_tokens
from medgloss.readers.documents.options import DocumentOptions
from medgloss.readers.documents.read import read_documents
from medgloss.readers.labels.options import SPLITS, LabelOptions
from medgloss.readers.labels.read import read_labels
from medgloss.readers.terminologies.options import TerminologyOptions
from medgloss.readers.terminologies.read import read_terminologies
from medgloss.terminology.terminology import Terminology
from medgloss.word2vec.options import Word2VecOptions
from medgloss.word2vec.training import train_word2vec

LABEL_FILES = Path(__file__).parents[1] / "docs" / "label-files"


@dataclass(frozen=True)
class DataSet:
    train: Labelled
    dev: Labelled
    test: Labelled
    terminologies: tuple[Terminology, ...] = ()
    word2vec: Path | None = None


def bc5cdr(data: Path, scratch: Path) -> DataSet:
    train = _read(scratch, *(data / BC5CDR.format(part) for part in ("Training", "Development")))
    test = _read(scratch, data / BC5CDR.format("Test"))
    return DataSet(*train.hold_out(), test, _terminologies(data / MESH, scratch))


def ncbi_disease(data: Path, scratch: Path) -> DataSet:
    train, dev, test = (
        _read(scratch, data / f"labelled/ncbi-disease/NCBI{part}set_corpus.txt", rename=("*=Disease",))
        for part in ("train", "develop", "test")
    )
    return DataSet(train, dev, test, _terminologies(data / "terminologies/medic.tsv", scratch))


def cmeee(data: Path, scratch: Path) -> DataSet:
    """CMeEE's test set has no public labels, so its development set stands in."""
    train, test = (
        _read(scratch, data / "labelled/cmeee" / name) for name in ("train_data_all.txt", "CMeEE_dev.json")
    )
    return DataSet(*train.hold_out(), test)


def chia(data: Path, scratch: Path) -> DataSet:
    """The ten clinical labels, in the split that `ingest labels` makes."""
    whole = _read(scratch, data / "labelled/chia", discontinuous="split")
    labels = whole.labels.filter(
        pl.col("label").is_in(pl.read_csv(LABEL_FILES / "trials.csv")["label"].implode())
    )
    texts = assign_splits(whole.texts, labels, seed=0)
    train, dev, test = (Labelled.of(texts.filter(split=split), labels) for split in SPLITS)
    return DataSet(train, dev, test)


def pico(data: Path, scratch: Path) -> DataSet:
    """Word2Vec learns from the COVID-19 studies and the training abstracts."""
    train, dev, test = (_read(scratch, data / f"labelled/covid-trials-pico/{split}.txt") for split in SPLITS)
    vectors = scratch / "word2vec"
    if not vectors.exists():
        studies = read_documents(data / "documents/trials/covid-xml", DocumentOptions(), scratch)
        texts = pl.concat([*(batch.documents["text"] for batch in studies), train.texts["text"]])
        tokens = clean_tokens(texts, PreprocessOptions()).lazy().select("token", doc_key="doc")
        train_word2vec([tokens], Word2VecOptions(workers=1), vectors, scratch)
    return DataSet(train, dev, test, word2vec=vectors)


def subset(whole: DataSet, counts: tuple[int | None, ...], longest: int | None) -> DataSet:
    """From each split, that many texts at even steps among those of `longest` characters at most."""

    def part(split: Labelled, count: int | None) -> Labelled:
        texts = split.texts.filter(pl.col("text").str.len_chars() <= longest) if longest else split.texts
        if count:
            texts = texts.gather_every(max(1, len(texts) // count)).head(count)
        return Labelled.of(texts, split.labels)

    train, dev, test = map(part, (whole.train, whole.dev, whole.test), counts)
    return replace(whole, train=train, dev=dev, test=test)


def _read(scratch: Path, *paths: Path, **options: Any) -> Labelled:
    labelled = read_labels(paths, LabelOptions(**options), scratch)
    return Labelled.of(labelled.texts, labelled.labels)


def _terminologies(path: Path, scratch: Path) -> tuple[Terminology, ...]:
    """A tagger reads only their tables, so they get no index."""
    releases = read_terminologies([path], TerminologyOptions(), scratch / "terminologies", scratch)
    return tuple(Terminology(each.name, each.folder, each.folder) for each in releases)
