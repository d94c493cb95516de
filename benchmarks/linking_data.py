"""The public sets on which linkers are measured, each as a terminology with three splits."""

import shutil
from pathlib import Path

from benchmarks.workspaces import BC5CDR, MESH
from medgloss.evaluation.examples import Labelled
from medgloss.linking.ngrams import build_ngrams
from medgloss.readers.labels.options import LabelOptions
from medgloss.readers.labels.read import read_labels
from medgloss.readers.terminologies.options import TerminologyOptions
from medgloss.readers.terminologies.read import read_terminologies
from medgloss.terminology.build import build_index
from medgloss.terminology.terminology import Terminology

Corpus = tuple[Terminology, Labelled, Labelled, Labelled]

MEDIC = "terminologies/medic.tsv"


def chip2019(data: Path, scratch: Path) -> Corpus:
    """The published development set is the test set, and a tenth of the training set stands in for it."""
    train, test = (labelled(data / f"labelled/chip2019/{name}.xlsx", scratch) for name in ("train", "val"))
    return indexed(data / "labelled/chip2019/code.txt", scratch), *train.hold_out(), test


def ncbi_disease(data: Path, scratch: Path) -> Corpus:
    files = (
        data / f"labelled/ncbi-disease/NCBI{name}set_corpus.txt" for name in ("train", "develop", "test")
    )
    return indexed(data / MEDIC, scratch), *(labelled(file, scratch) for file in files)


def bc5cdr(data: Path, scratch: Path) -> Corpus:
    files = (data / BC5CDR.format(name) for name in ("Training", "Development", "Test"))
    return indexed(data / MESH, scratch), *(labelled(file, scratch) for file in files)


def labelled(path: Path, scratch: Path) -> Labelled:
    found = read_labels([path], LabelOptions(), scratch)
    return Labelled.of(found.texts, found.labels)


def indexed(path: Path, scratch: Path) -> Terminology:
    """The terminology in a file, with its indexes, which are built on first use."""
    folder = scratch / path.stem
    terminology = Terminology(path.stem, folder / "tables", folder / "index", folder / "ngrams")
    if not (folder / "done").exists():
        shutil.rmtree(folder, ignore_errors=True)
        for name in ("index", "ngrams"):
            (folder / name).mkdir(parents=True)
        (release,) = read_terminologies([path], TerminologyOptions(), folder, folder)
        release.folder.rename(terminology.tables)
        build_index(terminology.tables, terminology.index_folder)
        build_ngrams(terminology.tables, terminology.index, folder / "ngrams")
        (folder / "done").touch()
    return terminology
