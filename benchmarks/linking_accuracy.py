"""The accuracy of the cascade on public sets: with labels and without, and with concepts missing."""

import tempfile
from pathlib import Path

import polars as pl
import xxhash

from benchmarks import linking_data
from benchmarks.linking_data import MEDIC, indexed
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

UNLABELLED, SYNONYMS, LABELS = "no training", "trained on synonyms", "trained on labels"
_SHOWN = {
    "chip_score": "CHIP2019 score",
    "lenient_accuracy": "lenient",
    "recall_at_10": "recall at 10",
    "unseen_accuracy": "unseen concepts",
    "calibration_error": "calibration error",
}


def run(data: Path, scratch: Path) -> list[Row]:
    return [*chip_rows(data, scratch), *ncbi_rows(data, scratch), *bc5cdr_rows(data, scratch)]


def chip_rows(data: Path, scratch: Path) -> list[Row]:
    terminology, train, dev, test = linking_data.chip2019(data, scratch)
    models = {UNLABELLED: None, LABELS: trained(terminology, train, dev, scratch / "chip", held_out=True)}
    return strict_rows("CHIP2019 dev", terminology, test, models)


def ncbi_rows(data: Path, scratch: Path) -> list[Row]:
    terminology, train, dev, test = linking_data.ncbi_disease(data, scratch)
    nothing = Labelled(train.texts.clear(), train.labels.clear())
    models = {
        UNLABELLED: None,
        SYNONYMS: trained(terminology, nothing, nothing, scratch / "medic-synonyms", held_out=False),
        LABELS: trained(terminology, train, dev, scratch / "ncbi", held_out=False),
    }
    rows = strict_rows("NCBI-disease test", terminology, test, models)
    for system in (UNLABELLED, LABELS):
        found = removal(data / MEDIC, terminology, test, models[system], 10, scratch)
        rows.append(
            removal_row("NCBI-disease test, each tenth removed in turn", system, found, models[system])
        )
    return rows


def bc5cdr_rows(data: Path, scratch: Path) -> list[Row]:
    terminology, train, dev, test = linking_data.bc5cdr(data, scratch)
    models = {UNLABELLED: None, LABELS: trained(terminology, train, dev, scratch / "bc5cdr", held_out=True)}
    rows = strict_rows("BC5CDR test", terminology, test, models)
    for system, model in models.items():
        found = removal(data / MESH, terminology, test, model, 1, scratch)
        rows.append(removal_row("BC5CDR test, a tenth removed", system, found, model))
    return rows


def strict_rows(
    name: str, terminology: Terminology, split: Labelled, models: dict[str, Path | None]
) -> list[Row]:
    rows = []
    for system, model in models.items():
        scores = score_links(link_gold_spans(split, cascade(model, terminology), terminology), _seen(model))
        note = "; ".join(f"{shown} {100 * scores[key]:.1f}" for key, shown in _SHOWN.items())
        rows.append(Row(f"{name}, gold spans, strict", system, 100 * scores["accuracy"], "%", note=note))
    return rows


def removal_row(work: str, system: str, found: pl.DataFrame, model: Path | None) -> Row:
    removed, kept = found.filter("removed"), found.filter("kept")
    unseen = removed.filter(~pl.col("concept_ids").list.first().is_in(_seen(model)))
    note = (
        f"of {len(removed):,} mentions; {unseen['unlinked'].mean():.1%} of the {len(unseen):,} "
        f"in no label; the rest go from {kept['before'].mean():.1%} to {kept['after'].mean():.1%}"
    )
    return Row(work, system, 100 * removed["unlinked"].mean(), "% unlinked", note=note)


def _seen(model: Path | None) -> list[str]:
    return pl.read_parquet(model / SEEN)["concept_id"].to_list() if model else []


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
    """A row for each mention and tenth: whether its concepts are `removed`, and how it is linked."""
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
                "before",
                concept_ids=before["concept_ids"],
                removed=(lost > 0) & (lost == pl.col("gold").list.len()),
                kept=lost == 0,
                after=right,
                unlinked=pl.col("predicted").list.len() == 0,
            )
        )
    return pl.concat(rows)
