"""Inputs that nothing was tuned on. Each is written at any multiple of its small size, under new ids."""

import re
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path

import polars as pl

from benchmarks.engine import read_abstracts
from benchmarks.workspaces import MESH

# A document path, and the terminology for it.
Input = tuple[Path, Path]


def articles(data: Path, out: Path, times: int) -> Input:
    _copy_renumbered(
        data / "documents/jats", "*.nxml", r'(?<=pub-id-type="pmc">)[^<]+', "{}", 400 * times, out
    )
    return out, data / MESH


def trials(data: Path, out: Path, times: int) -> Input:
    studies = data / "documents/trials/covid-xml"
    _copy_renumbered(studies, "*.xml", "(?<=<nct_id>)[^<]+", "NCT{:08}", 4_000 * times, out)
    return out, data / MESH


def notes(data: Path, out: Path, times: int) -> Input:
    texts = pl.read_csv(data / "documents/mtsamples.csv")["text"].drop_nulls().to_list()
    return _write_table(texts, 7_000 * times, out), data / MESH


def chinese(data: Path, out: Path, times: int) -> Input:
    """Ten lines of CMeEE to a document, with its entities as the terminology."""
    lines = (data / "labelled/cmeee/train_data_all.txt").read_text("utf-8").splitlines()
    rows = [line.split("|||")[:-1] for line in lines]
    spans = ((text, *span.split()) for text, *spans in filter(None, rows) for span in spans)
    names = sorted({text[int(first) : int(last) + 1] for text, first, last, _ in spans})
    pl.DataFrame({"name": names}).with_row_index("concept_id").write_csv(out / "terms.csv")
    texts = ["\n".join(row[0] for row in rows[at : at + 10] if row) for at in range(0, len(rows), 10)]
    return _write_table(texts, 6_000 * times, out), out / "terms.csv"


def tiny_files(data: Path, out: Path, times: int) -> Input:
    titles = [text.partition("\n")[0] for text in _abstracts(data)]
    for number, title in enumerate(islice(cycle(titles), 10_000 * times)):
        (out / f"{number}.txt").write_text(title, "utf-8")
    return out, data / MESH


def one_document(data: Path, out: Path, times: int) -> Input:
    (out / "book.txt").write_text("\n\n".join(_abstracts(data))[: 1_000_000 * times], "utf-8")
    return out, data / MESH


INPUTS: dict[str, Callable[[Path, Path, int], Input]] = {
    each.__name__: each for each in (articles, notes, trials, chinese, tiny_files, one_document)
}


def _abstracts(data: Path) -> list[str]:
    return read_abstracts(sorted(data.glob("abstracts/*.csv")))


def _copy_renumbered(folder: Path, files: str, old_id: str, new_id: str, count: int, out: Path) -> None:
    records = [path.read_text("utf-8") for path in sorted(folder.rglob(files))]
    for number, record in enumerate(islice(cycle(records), count), 1):
        (out / f"{number}.xml").write_text(re.sub(old_id, new_id.format(number), record, count=1), "utf-8")


def _write_table(texts: list[str], count: int, out: Path) -> Path:
    number = pl.col("id")
    table = pl.DataFrame({"text": list(islice(cycle(texts), count))}).with_row_index("id")
    dated = table.with_columns(
        patient_id=number // 10, date=pl.date(2025, 1, 1) + pl.duration(days=number % 730)
    )
    dated.write_csv(out / "documents.csv")
    return out / "documents.csv"
