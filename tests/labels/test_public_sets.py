"""Every public labelled file, beside a plain parse that shares no code with the readers."""

import csv
import json
import re
import zipfile
from collections import Counter
from xml.etree import ElementTree

import polars as pl
import pytest

from medgloss.evaluation.splits import assign_splits


def text_of(path):
    return path.read_bytes().decode(errors="replace")


def pubtator(path):
    ids = set(re.findall(r"^(\d+)\|t\|", text_of(path), re.MULTILINE))
    return len(ids), len(set(re.findall(r"^\d+\t\d+\t\d+\t.*", text_of(path), re.MULTILINE)))


def bioc_xml(path):
    root = ElementTree.parse(path).getroot()
    whole = [found for found in root.iter("annotation") if "IndividualMention" not in found.itertext()]
    return len({document.findtext("id") for document in root.iter("document")}), len(whole)


def bioc_json(path):
    documents = json.loads(text_of(path))["documents"]
    return len(documents), sum(len(part["annotations"]) for found in documents for part in found["passages"])


def brat(folder):
    files = list(folder.glob("*.ann"))
    spans = set()
    for file in files:
        for label, offsets in re.findall(r"^T\d+\t(\S+) ([\d ;]+)\t", text_of(file), re.MULTILINE):
            edges = list(map(int, re.findall(r"\d+", offsets)))
            spans.add((file, label, min(edges), max(edges)))
    return len(files), len(spans)


def conll(path):
    tags = [line.split()[-1] if line else "O" for line in text_of(path).splitlines()]
    pairs = zip(["O", *tags], tags, strict=False)
    n_spans = sum(tag != "O" and (tag[0] == "B" or before[2:] != tag[2:]) for before, tag in pairs)
    return text_of(path).count("-DOCSTART-"), n_spans


def cmeee_lines(path):
    lines = text_of(path).strip().split("\n")
    return len(lines), sum(len(set(line.strip().split("|||")[1:-1])) for line in lines)


def cmeee_json(path):
    records = json.loads(text_of(path))
    return len(records), sum(len(set(map(str, record["entities"]))) for record in records)


def workbook(path):
    n_rows = zipfile.ZipFile(path).read("xl/worksheets/sheet1.xml").count(b"<row ") - 1
    return n_rows, n_rows


def msh_wsd(folder):
    n_instances = sum(text_of(file).count("<e>") for file in folder.glob("*.arff"))
    return n_instances, n_instances


def gladis(path):
    return (text_of(path).count('"long_term"'),) * 2


def medal(path):
    rows = list(csv.DictReader(text_of(path).splitlines()))
    return len({row["ABSTRACT_ID"] for row in rows}), len(rows)


# The files, their plain parse, and how many of their texts and spans are faulty.
SETS = [
    ("labelled/bc5cdr/*.txt", pubtator, 0, 0),
    ("labelled/bc5cdr/*.xml", bioc_xml, 0, 0),
    ("labelled/ncbi-disease/NCBI[dt]e*", pubtator, 0, 0),
    ("labelled/ncbi-disease/NCBItrain*", pubtator, 0, 1),
    ("labelled/biored/*.PubTator", pubtator, 0, 0),
    ("labelled/biored/*.XML", bioc_xml, 0, 0),
    ("labelled/biored/*.JSON", bioc_json, 0, 0),
    ("labelled/medmentions-sample.txt", pubtator, 0, 0),
    ("labelled/chia", brat, 3, 3),
    ("labelled/covid-trials-pico/*", conll, 0, 0),
    ("labelled/cmeee/*.txt", cmeee_lines, 0, 2),
    ("labelled/cmeee/*.json", cmeee_json, 0, 0),
    ("labelled/chip2019/*.xlsx", workbook, 0, 0),
    ("senses/msh-wsd", msh_wsd, 0, 0),
    ("senses/gladis/*", gladis, 0, 0),
    ("senses/medal-sample.csv", medal, 0, 0),
    ("senses/definitions/*", bioc_xml, 0, 0),
]


@pytest.mark.parametrize(("pattern", "parse", "bad_texts", "bad_spans"), SETS)
def test_counts(read, data, pattern, parse, bad_texts, bad_spans):
    paths = list(data.glob(pattern))
    assert paths
    for path in paths:
        found = read(path)
        assert (found.texts.height + bad_texts, found.labels.height + bad_spans) == parse(path)
        assert found.rejects.height == bad_texts + bad_spans


def test_bc5cdr_keeps_its_splits_and_its_two_forms_agree(read, data):
    found = read(data / "labelled/bc5cdr")
    assert Counter(found.texts["split"]) == {"train": 500, "dev": 500, "test": 500}
    assert found.labels.height == read(*data.glob("labelled/bc5cdr/*.txt")).labels.height


@pytest.mark.parametrize(
    ("labelled", "terminology", "least"),
    [
        ("labelled/bc5cdr", "terminologies/mesh-disease-chemical.tsv", 0.95),
        ("labelled/ncbi-disease", "terminologies/medic.tsv", 0.99),
        ("senses/msh-wsd", "senses/msh-wsd-senses.tsv", 1),
    ],
)
def test_gold_ids_join_their_terminology(read, data, labelled, terminology, least):
    table = pl.read_csv(data / terminology, separator="\t", infer_schema=False, quote_char=None)
    xrefs = "|".join(table["xrefs"].drop_nulls()).split("|") if "xrefs" in table else []
    known = {*table["concept_id"], *xrefs}
    gold = [concept for ids in read(data / labelled).labels["concept_ids"].to_list() for concept in ids]
    assert sum(concept in known for concept in gold) >= least * len(gold)


def test_msh_wsd_is_split_by_pmid_with_every_sense_trained_on(read, data):
    found = read(data / "senses/msh-wsd")
    assert not found.texts["text"].str.contains("Ã[¡-¿]").any()
    texts = assign_splits(found.texts, found.labels, seed=0)
    assert texts.n_unique(["source_id", "split"]) == texts["source_id"].n_unique()
    shares = {split: count / texts.height for split, count in Counter(texts["split"]).items()}
    assert shares == pytest.approx({"train": 0.7, "dev": 0.1, "test": 0.2}, abs=0.002)
    senses = found.labels.join(texts, on="doc_id").group_by("label", "concept_ids").agg("split")
    assert all("train" in splits for splits in senses["split"].to_list() if len(splits) > 1)
