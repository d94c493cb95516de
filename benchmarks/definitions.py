"""Abbreviation definitions, scored as distinct pairs of short and long form in each document."""

from pathlib import Path

import polars as pl
from lxml import etree

from benchmarks.dictionary import quality_row
from benchmarks.report import Row
from medgloss.evaluation.scores import score
from medgloss.text.batch import TextBatch

SETS = {"Ab3P": "Ab3P_bioc_gold.xml", "MEDSTRACT": "medstract_bioc_gold.xml"}


def read_gold(path: Path) -> tuple[list[str], list[tuple[int, str, str]]]:
    texts, pairs = [], []
    for doc, document in enumerate(etree.parse(path).iter("document")):
        texts.append("\n\n".join(passage.findtext("text") or "" for passage in document.iter("passage")))
        for passage in document.iter("passage"):
            forms = {each.get("id"): each.findtext("text") for each in passage.iter("annotation")}
            for relation in passage.iter("relation"):
                roles = {node.get("role"): forms[node.get("refid")] for node in relation.iter("node")}
                pairs.append((doc, roles["ShortForm"], roles["LongForm"]))
    return texts, pairs


def run(data: Path, scratch: Path) -> list[Row]:
    rows = []
    for name, file in SETS.items():
        texts, gold = read_gold(data / "senses" / "definitions" / file)
        found = TextBatch(pl.Series(texts)).definitions.select("doc", "short_form", "long_form").rows()
        rows.append(
            quality_row(f"Abbreviation definitions, {name}", "medgloss", score(found, gold).as_dict())
        )
    return rows
