"""A small file for each that the manual names."""

import gzip
import json
import random
import re
import sqlite3
from contextlib import closing
from itertools import pairwise

import polars as pl

from medgloss.spreadsheets import write_table
from tests.archives import zipped
from tests.flows.test_learn import LISTED, LONG_FORMS, SYLLABLES, about, corpus, dosed
from tests.flows.test_training import FRAMES, example
from tests.manual.pages import ROOT, commands
from tests.tiny_encoders import write_encoder

TESTS = ROOT / "tests"
CONCEPTS = [
    ("D003920", "diabetes mellitus", "diabetes", "Disease"),
    ("D009103", "multiple sclerosis", "MS", "Disease"),
    ("D008946", "mitral stenosis", "MS", "Disease"),
    *((f"R{number}", name, None, "Drug") for number, name in enumerate(LISTED)),
]
_SENSES = {"D3": "D009103", "D4": "D008946"}


def write_files(folder):
    def write(name, content):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)

    for name, content in (_terminologies() | _documents() | _labels()).items():
        if isinstance(content, pl.DataFrame):
            write_table([content], folder / name)
        else:
            write(name, content)
    with closing(sqlite3.connect(folder / "ehr.db")) as database, database:
        database.execute("CREATE TABLE note (note_id, person_id, note_date, note_text, updated_at)")
        database.execute("INSERT INTO note VALUES (1, 2, '2026-03-04', 'She has diabetes.', 1)")
    write_encoder(folder / "encoder", [" ".join([*SYLLABLES, *FRAMES, "She took daily"])])


def _sample(path):
    return (TESTS / path).read_bytes()


def _terminologies():
    terms = pl.DataFrame(CONCEPTS, ["concept_id", "name", "synonyms", "semantic_type"], orient="row")
    umls = TESTS / "terminologies/samples/umls"
    return {
        **dict.fromkeys(("terms.tsv", "mesh.tsv", "senses.tsv", "our-terms.xlsx"), terms),
        "icd.txt": terms.select("concept_id", "name").write_csv(separator="\t", include_header=False),
        "abbreviations.tsv": "abbreviation\tsense\n" + "".join(f"MS\t{x}\n" for x in LONG_FORMS.values()),
        "umls-2026AA-full.zip": zipped({str(x.relative_to(umls)): x.read_bytes() for x in umls.glob("*/*")}),
        "mondo.obo": _sample("terminologies/samples/terms.obo"),
        **{
            f"{x}2026.gz": gzip.compress(_sample(f"terminologies/samples/{x}2026.xml"))
            for x in ("desc", "supp")
        },
        **{f"vocabularies/{path.name}": path.read_bytes() for path in (TESTS / "outputs/athena").iterdir()},
    }


def _documents():
    texts, number = [f"{text} She has diabetes." for text in corpus()], pl.col("id")
    notes = pl.DataFrame({"text": texts}).with_row_index("id", 1000)
    notes = notes.with_columns(patient_id="P" + (number % 100).cast(pl.String), date=pl.date(2026, 3, 2))
    study = _sample("documents/samples/study.json")
    return {
        **dict.fromkeys(("notes.csv", "export.csv"), notes),
        "abstracts/part.csv": notes.write_csv(),
        "reports.xlsx": notes.select(Accession=number, Findings="text", Impression=pl.lit("No change.")),
        "diagnoses.xlsx": pl.DataFrame({"Diagnosis": ["Diabetes", "mitral stenoses"]}),
        "opt-outs.csv": "patient_id\nP5\n",
        **dict.fromkeys(("baseline/1.xml", "updatefiles/2.xml"), _sample("documents/samples/pubmed.xml")),
        "ctg-studies.json.zip": zipped({"1.json": study.replace(b"ACTIVE_NOT_", b"")}),
        "studies/1.json": study.replace(b"ACTIVE_NOT_RECRUITING", b"COMPLETED"),
    }


def _labels():
    rng = random.Random(0)

    def dose(number):
        text = f"Day {number}. {dosed(rng, LISTED)}"
        drug = re.search(r"\w+mycin", text)[0]
        return example(number, text, drug, "Drug", f"R{LISTED.index(drug)}")

    def lines(records):
        return "\n".join(map(json.dumps, records))

    def pubtator(records):
        span = "{id}\t{start}\t{end}\t{word}\t{label}\t{concept_id}\n\n"
        return "".join(
            f"{each['id']}|t|{each['text']}\n{each['id']}|a|\n"
            + span.format(id=each["id"], word=each["text"][first["start"] : first["end"]], **first)
            for each in records
            for first in each["spans"]
        )

    doses, held = [dose(number) for number in range(120)], [dose(number) for number in range(200, 220)]
    senses = [
        example(n, f"Case {n}. {about(rng, x, 'MS')}", "MS", "MS", _SENSES[x])
        for n, x in enumerate([*_SENSES] * 20)
    ]
    dropped = [
        word
        for words in commands(ROOT / "docs/trials.md")
        for flag, word in pairwise(words)
        if flag == "--drop"
    ]
    brat = {}
    for each, other in zip(doses, dropped * 2, strict=False):
        text, [span] = each["text"], each["spans"]
        drug = f"T1\tDrug {span['start']} {span['end']}\t{text[span['start'] : span['end']]}"
        brat |= {f"chia/{each['id']}.txt": text, f"chia/{each['id']}.ann": f"{drug}\nT2\t{other} 0 3\tDay\n"}
    return brat | {
        **dict.fromkeys(("labelled.jsonl", "notes.jsonl"), lines(doses)),
        "held-out.jsonl": lines(held),
        "labelled/senses.jsonl": lines(senses),
        **dict.fromkeys(
            ("train.txt", "bc5cdr/TrainingSet.txt", "ncbi-disease/trainset.txt"), pubtator(doses)
        ),
        **dict.fromkeys(("test.txt", "bc5cdr/TestSet.txt"), pubtator(held)),
        "pairs.csv": pl.DataFrame(
            [(f"{x[1]} tablets", x[0]) for x in CONCEPTS], ["term", "concept_id"], orient="row"
        ),
    }
