"""The accuracy of the cascade on public sets: with labels and without, end to end, and with concepts missing."""

import tempfile
from pathlib import Path

import polars as pl
import xxhash

from benchmarks import linking_data
from benchmarks.linking_data import MEDIC, Corpus, indexed
from benchmarks.report import Row
from benchmarks.workspaces import MESH
from medgloss.evaluation.examples import Labelled
from medgloss.evaluation.linking import link_gold_spans, score_links
from medgloss.linking.cascade import Cascade
from medgloss.linking.methods import train_linker
from medgloss.linking.model import SEEN, CascadeModel
from medgloss.linking.options import LinkerOptions
from medgloss.linking.vectors import VectorIndex, build_vectors
from medgloss.terminology.terminology import Terminology


def trained(
    terminology: Terminology, train: Labelled, dev: Labelled, folder: Path, *, held_out: bool
) -> Path:
    """The model's folder, which is kept from an earlier run."""
    if not (folder / SEEN).exists():
        folder.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory() as scratch:
            train_linker(train, dev, terminology, LinkerOptions(), folder, Path(scratch), held_out=held_out)
    return folder


def cascade(folder: Path | None, terminology: Terminology) -> Cascade:
    if folder is None:
        return CascadeModel().cascade(terminology)
    model, vectors = CascadeModel.load(folder), folder / f"vectors-{terminology.name}"
    if not (vectors / "rows.npy").exists():
        vectors.mkdir(exist_ok=True)
        build_vectors(terminology.ngrams, model.embeddings, vectors)
    return model.cascade(terminology, VectorIndex.open(vectors))


def without_a_tenth(table: Path, concept_ids: pl.Series, tenth: int, scratch: Path) -> Terminology:
    """The terminology in a table, less one of the ten parts into which these ids are dealt."""
    removed = set(
        sorted(concept_ids.unique(), key=lambda each: xxhash.xxh3_64_intdigest(each.encode()))[tenth::10]
    )
    lines = table.read_text(encoding="utf-8").splitlines(keepends=True)
    reduced = scratch / f"{table.stem}-{xxhash.xxh32_hexdigest(' '.join(sorted(removed)).encode())}.tsv"
    reduced.write_text(
        "".join(line for line in lines if line.split("\t")[0] not in removed), encoding="utf-8"
    )
    return indexed(reduced, scratch)


def removal(
    table: Path, whole: Terminology, split: Labelled, model: Path | None, n_tenths: int, scratch: Path
) -> pl.DataFrame:
    """Each mention once for each tenth: whether its concepts are `removed`, and its links before and after."""
    right = pl.col("gold").list.sort() == pl.col("predicted").list.sort()
    before = link_gold_spans(split, cascade(model, whole), whole)
    present = before.select(
        pl.col("concept_ids").list.set_difference("absent").explode().drop_nulls()
    ).to_series()
    rows = []
    for tenth in range(n_tenths):
        reduced = without_a_tenth(table, present, tenth, scratch)
        after = link_gold_spans(split, cascade(model, reduced), reduced)
        lost = pl.col("absent").list.len() - before["absent"].list.len()
        rows.append(
            after.with_columns(before=before.select(right).to_series()).select(
                "text",
                "predicted",
                "before",
                concept_ids=before["concept_ids"],
                removed=(lost > 0) & (lost == pl.col("gold").list.len()),
                kept=lost == 0,
                after=right,
                unlinked=pl.col("predicted").list.len() == 0,
            )
        )
    return pl.concat(rows)
