"""The size of the report, and the speed and memory of exports, on a million generated notes."""

import datetime
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import workspaces as ws
from benchmarks.given import store_annotated
from benchmarks.report import Row
from medgloss.assertion.options import FLAGS

CORPORA = {"tenth": 100_000, "rest": 900_000}
N_CONCEPTS = 20_000
N_TEMPLATES = 5_000
LABELS = ("Disease", "Sign or Symptom", "Drug", "Procedure")
SENTENCES = {
    "The patient was seen again on the ward today for {}.": None,
    "Examination and tests are in keeping with {}.": None,
    "There is no sign of {} at present.": "negated",
    "She has a long history of {}.": "historical",
}


def templates() -> tuple[pl.Series, pl.DataFrame]:
    """Notes of 2 to 12 sentences, each with one mention. A few concepts are common, as in real text."""
    rng, texts, rows = np.random.default_rng(0), [], []
    for template in range(N_TEMPLATES):
        text = ""
        for _ in range(rng.integers(2, 13)):
            sentence, flag = list(SENTENCES.items())[rng.integers(len(SENTENCES))]
            concept = int(N_CONCEPTS ** rng.random())
            name, start = f"condition {concept}", len(text) + sentence.index("{}")
            text += sentence.format(name) + " "
            rows.append(
                {"template": template, "start_char": start, "end_char": start + len(name), "text": name}
                | {
                    "concept_id": f"C{concept:07}",
                    "concept_name": name,
                    "label": LABELS[concept % len(LABELS)],
                }
                | {"score": 1.0, "method": "name", "terminology": "generated", "affirmed": flag != "negated"}
                | {each: each == flag for each in FLAGS}
            )
        texts.append(text)
    return pl.Series(texts), pl.DataFrame(rows)


def generate(root: Path) -> None:
    texts, mentions = templates()

    def documents(first: int, count: int) -> Iterator[pl.DataFrame]:
        for start in range(first, first + count, 50_000):
            number = pl.int_range(start, start + 50_000)
            yield pl.select(
                doc_id=number.cast(pl.String),
                text=pl.format("{}End of note {}.", pl.lit(texts).gather(number % N_TEMPLATES), number),
                patient_id=pl.format("P{}", number // 10),
                date=datetime.date(2024, 1, 1) + pl.duration(days=number % 1000),
            )

    def mentions_of(stored: pl.DataFrame) -> pl.DataFrame:
        own = stored.select(
            doc=pl.int_range(pl.len()), template=pl.col("doc_id").cast(pl.Int64) % N_TEMPLATES
        )
        return own.join(mentions, on="template").drop("template").sort("doc", "start_char")

    firsts = np.cumsum([0, *CORPORA.values()]).tolist()
    corpora = {
        name: documents(first, count) for (name, count), first in zip(CORPORA.items(), firsts, strict=False)
    }
    store_annotated(root, corpora, mentions_of)


def run(data: Path, scratch: Path) -> list[Row]:
    root, out, made = scratch / "workspace", ws.fresh(scratch / "out"), scratch / "made"
    if not made.exists():
        generate(ws.fresh(root))
        made.touch()
    usage = ws.medgloss(root, "report", "--with-text", "--out", out / "report.html")
    sampled = re.search(r"sample of [\d,]+ of the [\d,]+ documents", (out / "report.html").read_text("utf-8"))
    note = f"a {sampled[0]}; {usage.seconds:.0f} s; peak {usage.peak:,.0f} MB"
    rows = [
        Row("`report --with-text`", "medgloss", (out / "report.html").stat().st_size / 1e6, "MB", note=note)
    ]

    tenth = [
        (format, "--corpus", "tenth") for format in ("omop", "pubtator", "bioc", "jsonl", "csv", "parquet")
    ]
    for format, *filters in (*tenth, ("brat", "--sample", "10000"), ("pubtator",)):
        shutil.rmtree(root / "medgloss-store" / "omop-ids", ignore_errors=True)
        usage = ws.medgloss(root, "export", "--format", format, "--out", ws.fresh(out) / "export", *filters)
        mentions, documents = re.search(r"([\d,]+) mentions in ([\d,]+)", usage.output).groups()
        rate = int(mentions.replace(",", "")) / usage.seconds
        note = f"{usage.seconds:.1f} s with start-up; peak {usage.peak:,.0f} MB"
        rows.append(
            Row(
                f"`export --format {format}`, {documents} documents",
                "medgloss",
                rate,
                "mentions/s",
                note=note,
            )
        )
    ws.fresh(out)
    return rows
