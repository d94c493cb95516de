"""The data sets of the sense benchmarks, and an encoder that keeps its results between runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from xxhash import xxh3_64_intdigest

from medgloss.annotation.ambiguity import candidate_ids
from medgloss.evaluation.splits import assign_splits
from medgloss.neural.encoder import Encoder, States
from medgloss.neural.ragged import Array
from medgloss.readers.labels.options import SPLITS, LabelOptions
from medgloss.readers.labels.read import LabelledSet, read_labels
from medgloss.readers.terminologies.options import TerminologyOptions
from medgloss.readers.terminologies.read import read_terminologies
from medgloss.senses.concepts import Glossary
from medgloss.senses.instances import Examples
from medgloss.senses.options import SubstituteOptions
from medgloss.senses.substitution import substitute
from medgloss.terminology.build import build_index
from medgloss.terminology.terminology import Terminology

_TEXTS_OF_FILE = 500


@dataclass(frozen=True)
class DataSet:
    train: Examples
    dev: Examples
    test: Examples
    glossary: Glossary


def msh_wsd(data: Path, scratch: Path, *, every: int = 1) -> DataSet:
    """The whole set is split, and then `every` n-th term in alphabetical order is kept."""
    labelled = read_labels([data / "senses/msh-wsd"], LabelOptions(), scratch)
    return _split(labelled, _terminology(data / "senses/msh-wsd-senses.tsv", scratch), every)


def medal_style(data: Path, scratch: Path, *, max_examples: int, every: int = 1) -> DataSet:
    """ADAM's 300 commonest ambiguous abbreviations, substituted into the abstracts and MSH WSD's texts."""
    abstracts = pl.concat(
        pl.read_csv(path, infer_schema=False) for path in sorted(data.glob("abstracts/*.csv"))
    )
    abstracts = abstracts.drop_nulls(["pubmedID", "abstract"]).select(
        doc_id="pubmedID", text=pl.concat_str("title", "abstract", separator=" ")
    )
    others = read_labels([data / "senses/msh-wsd"], LabelOptions(), scratch).texts.select(
        "text", doc_id="source_id"
    )
    documents = pl.concat([abstracts, others], how="diagonal").unique("doc_id", keep="first")
    inventory = _terminology(data / "terminologies/sense-inventories/valid_adam.txt", scratch)
    options = SubstituteOptions(max_examples=max_examples)
    return _split(substitute([documents], inventory.scan("names").collect(), options), inventory, every)


def gladis_dev(data: Path, scratch: Path) -> tuple[Examples, Glossary]:
    """The acronyms with two or more long forms in the file, which are their candidates."""
    labelled = read_labels([data / "senses/gladis/dev.json"], LabelOptions(), scratch)
    labels = labelled.labels.with_columns(gold=pl.col("concept_names").list.first().str.to_lowercase())
    offered = labels.group_by("label").agg(candidates=pl.col("gold").unique().sort())
    labels = labels.join(
        offered.filter(pl.col("candidates").list.len() > 1), on="label", maintain_order="left"
    )
    table = scratch / "gladis.tsv"
    senses = labels.group_by(concept_id="gold").agg(synonyms=pl.col("label").unique().sort().str.join("|"))
    senses.with_columns(name="concept_id").write_csv(table, separator="\t")
    return _examples(labelled.texts, labels), _terminology(table, scratch).glossary


def _terminology(path: Path, scratch: Path) -> Terminology:
    (release,) = read_terminologies([path], TerminologyOptions(), scratch / "terminologies", scratch)
    index = release.folder / "index"
    index.mkdir(exist_ok=True)
    build_index(release.folder, index)
    return Terminology(release.name, release.folder, index)


def _split(labelled: LabelledSet, terminology: Terminology, every: int) -> DataSet:
    texts = assign_splits(labelled.texts, labelled.labels, seed=0)
    labels = labelled.labels.filter((pl.col("label").rank("dense") - 1) % every == 0)
    labels = labels.with_columns(
        candidates=candidate_ids(labels["text"], terminology.index), gold=pl.col("concept_ids").list.first()
    )
    train, dev, test = (_examples(texts.filter(split=split), labels) for split in SPLITS)
    return DataSet(train, dev, test, terminology.glossary)


def _examples(texts: pl.DataFrame, labels: pl.DataFrame) -> Examples:
    """`labels` has `candidates` and `gold`."""
    texts = texts.join(labels, on="doc_id", how="semi", maintain_order="left").with_row_index("doc")
    rows = labels.join(texts.select("doc_id", "doc"), on="doc_id", maintain_order="left")
    return Examples(texts["text"], rows.drop("gold", "concept_ids", "concept_names"), rows["gold"])


class KeptEncoder(Encoder):
    """An encoder that writes its states to a folder, so that all variants of a method share one pass."""

    def __init__(self, encoder: Encoder, folder: Path) -> None:
        super().__init__(encoder.tokeniser, encoder.engine, encoder.width)
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._states: dict[int, Array] = {}
        for path in folder.glob("*.npz"):
            with np.load(path) as part:
                self._states.update(zip(part["keys"].tolist(), part["states"], strict=True))

    def embed(self, texts: Sequence[str], starts: Array | None = None, ends: Array | None = None) -> States:
        if starts is None or ends is None:
            starts, ends = np.zeros(len(texts), np.int64), np.fromiter(map(len, texts), np.int64)
        spans = zip(starts, ends, texts, strict=True)
        keys = [xxh3_64_intdigest(f"{start} {end} {text}".encode()) for start, end, text in spans]
        new = list({key: row for row, key in enumerate(keys) if key not in self._states}.values())
        for first in range(0, len(new), _TEXTS_OF_FILE):
            rows = new[first : first + _TEXTS_OF_FILE]
            found = super().embed([texts[row] for row in rows], starts[rows], ends[rows])
            states, names = np.stack([found.cls, found.mean, found.span], 1), [keys[row] for row in rows]
            np.savez(self._folder / f"{names[0]}.npz", keys=np.array(names, np.uint64), states=states)
            self._states.update(zip(names, states, strict=True))
        return States(*np.stack([self._states[key] for key in keys], 1))
