"""What is exported reads back to the same spans, through medgloss and through the `bioc` package."""

import json
import random
import re
from collections import defaultdict
from pathlib import Path
from urllib.parse import unquote

import bioc
import pytest
from bioc import biocjson, biocxml, brat, pubtator

from medgloss.export import batches
from medgloss.readers.labels.options import LabelOptions
from medgloss.readers.labels.read import read_labels
from tests.outputs.notes import Notes, mention

WORDS = [
    *"gout fever 糖尿病 Sjögren 𝛼-blocker 🤒 <b> &amp; ]]> \"q\" 'a' |t| |a| t| a|t|a| \\n % {} $1".split(),
    *["nul\0l", "bell\a", "\x1b[0m", "\x7f", "x\ufffe", "\ufeffmark", "e\u0301", "\u202eback"],
]
GAPS = [" "] * 6 + [
    "\n",
    "\r\n",
    "\r",
    "\t",
    "\n\n",
    " \r\n ",
    "\f",
    "\v",
    "\x1c",
    "\x85",
    "\u2028",
    "\xa0",
    "",
]
IDS = [
    *["7", "007", "../up", "/root", "a/b", "a\\b", ".hidden", "..", "CON", "nul.txt", "Case", "case", "a b"],
    *[
        "a|t|b",
        "a\tb",
        "a\nb",
        "a%2Fb",
        "a~b",
        "病历",
        "<id>&",
        "x\x01y",
        "-rf",
        "n" * 400,
        "n" * 401,
        "病" * 300,
    ],
]
LABELS = [
    "Disease",
    "Sign or Symptom",
    "Sign_or_Symptom",
    "疾病",
    "药物",
    "A, B; <c>|d",
    "score",
    "allergy",
    None,
]
CONCEPTS = [
    "D003924",
    "HP:0001945",
    "A01.0+K77.0*",
    "A1+B2",
    "a,b",
    "x y",
    "c|SUB|G|1|A",
    "50%25",
    "00.01",
    "<&>",
]
PATHS = {"pubtator": "x.txt", "bioc": "x.xml", "bioc-json": "x.json", "brat": "x", "jsonl": "x.jsonl"}


def awkward_note(rng, corpus, doc_id):
    text, edges = rng.choice(["", "", *GAPS]), []
    for _ in range(rng.randint(1, 12)):
        word = rng.choice(WORDS)
        edges.append((len(text), len(text) + len(word)))
        text += word + rng.choice(GAPS)
    places = {tuple(sorted(rng.choices(range(len(edges)), k=2))) for _ in range(rng.randint(0, 5))}
    mentions = [
        mention(text, (edges[first][0], edges[last][1]), concept, concept and f"n\t<{concept}>", **fields)
        for first, last in sorted(places)
        for fields in [
            {"label": rng.choice(LABELS), "negated": rng.random() < 0.3, "allergy": rng.random() < 0.3}
        ]
        for concept in rng.sample(CONCEPTS, rng.randint(0, 3)) or [None]
    ]
    return Notes.note(corpus, doc_id, text, mentions, patient_id=rng.choice(["p<1>", None]))


@pytest.fixture(scope="module")
def notes():
    rng = random.Random(0)
    ids = [*IDS, *(f"n{number}" for number in range(120))]
    return [awkward_note(rng, corpus, doc_id) for corpus in ("one", "two.b") for doc_id in ids]


@pytest.fixture(scope="module")
def root(tmp_path_factory, notes):
    return Notes(tmp_path_factory.mktemp("awkward")).store(notes).root


def plain(text):
    """The text without the differences that a format may force."""
    return re.sub(r"[\0-\x1b\ufffe]", "\ufffd", re.sub(r"\s", " ", text)).replace("¦", "|")


def spans_of(note):
    concepts = defaultdict(set)
    for row in note["mentions"]:
        concepts[row["start_char"], row["end_char"], row["label"] or "Concept"] |= {row["concept_id"]} - {
            None
        }
    return dict(concepts)


def paired(notes, texts):
    """Each note with its id in the export, which is known by its text if it was too long to keep."""
    assert len(texts) == len(notes)
    left = dict(texts)
    for note in notes:
        whole = f"{note['corpus'].replace('.', '%2E')}.{note['doc_id']}"
        (name,) = (
            name
            for name, text in left.items()
            if (
                whole in (name, unquote(name))
                or ("~" in name and whole.startswith(unquote(name.split("~")[0])))
            )
            and plain(text).rstrip() == plain(note["text"]).rstrip()
        )
        del left[name]
        yield note, name


@pytest.mark.parametrize("format", PATHS)
def test_medgloss_reads_back_the_same_spans(medgloss, root, notes, format, tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "_BYTES", 5_000)
    medgloss(root, "export", "--format", format, "--out", PATHS[format])
    found = read_labels([Path(PATHS[format])], LabelOptions(), tmp_path / "scratch")
    assert found.rejects.rows() == []
    assert all("attributes" in note for note in found.notes)
    texts, labels = dict(found.texts.select("doc_id", "text").rows()), defaultdict(dict)
    for doc_id, start, end, _, label, ids, _ in found.labels.rows():
        labels[doc_id][start, end, label] = set(ids)
    for note, name in paired(notes, texts):
        assert labels[name] == spans_of(note)
        assert format not in ("jsonl", "bioc-json") or texts[name] == note["text"]
    assert ("p<1>" in found.texts["source_id"]) == (format not in ("pubtator", "brat"))


def read_with_bioc(format, path):
    """Each document's id and text, and each annotation's fragments and its copy of their text."""
    if format == "brat":
        for document in brat.listdir(path):
            spans = [(sorted(at[:2] for at in each.locations), each.text) for each in document.entities]
            yield document.id, document.text, spans
        return
    with path.open(encoding="utf-8") as file:
        loaded = {"pubtator": pubtator, "bioc": biocxml, "bioc-json": biocjson}[format].load(file)
    if format == "pubtator":
        for document in loaded:
            yield document.pmid, document.text, [([(a.start, a.end)], a.text) for a in document.annotations]
        return
    bioc.validate(loaded)
    for document in loaded.documents:
        (passage,) = document.passages
        spans = [([(at.offset, at.end) for at in each.locations], each.text) for each in passage.annotations]
        yield document.id, passage.text, spans


@pytest.mark.parametrize("format", ["pubtator", "bioc", "bioc-json", "brat"])
def test_the_bioc_package_reads_back_the_same_spans(medgloss, root, notes, format):
    medgloss(root, "export", "--format", format, "--out", PATHS[format])
    found = {name: rest for name, *rest in read_with_bioc(format, Path(PATHS[format]))}
    for note, name in paired(notes, {name: text for name, (text, _) in found.items()}):
        text, spans = found[name]
        assert sorted((parts[0][0], parts[-1][1]) for parts, _ in spans) == sorted(
            s[:2] for s in spans_of(note)
        )
        assert all(" ".join(text[start:end] for start, end in parts) == quote for parts, quote in spans)


def test_brat_names_are_safe_on_any_system(medgloss, root, tmp_path):
    medgloss(root, "export", "--format", "brat", "--corpus", "one", "--out", "deep/x")
    names = [path.name for path in (tmp_path / "deep/x").iterdir()]
    assert list((tmp_path / "deep").iterdir()) == [tmp_path / "deep/x"]
    assert len({name.lower() for name in names}) == len(names) == 2 * (len(IDS) + 120) + 1
    assert all(re.fullmatch(r"[\w%][\w%~.-]*", name) and len(name.encode()) <= 255 for name in names)
    assert {"7.txt", "007.ann", "病历.txt", "%43ON.txt", "%2E.%2Fup.txt"} <= set(names)


def test_brat_gets_its_types_links_and_attributes(medgloss, clinic):
    medgloss(clinic, "export", "--format", "brat", "--id", "7", "--label", "Sign or Symptom", "--out", "x")
    assert Path("x/7.ann").read_text().splitlines() == [
        "T1\tSign_or_Symptom 42 47\tfever",
        "N1\tReference T1 medgloss:D2\tfever",
        "A1\tNegated T1",
    ]
    assert {"Sign_or_Symptom", "Negated\tArg:<ENTITY>"} <= set(
        Path("x/annotation.conf").read_text().split("\n")
    )


def test_a_corrected_export_comes_back(medgloss, clinic, tmp_path):
    medgloss(clinic, "export", "--format", "brat", "--id", "7", "--out", "x")
    standoff = Path("x/7.ann").read_text().replace("medgloss:-1", "MESH:D000123")
    kept = [line for line in standoff.splitlines() if not re.search(r"\bT2\b", line)]
    Path("x/7.ann").write_bytes("\r\n".join([*kept, "T9\tSign_or_Symptom 0 6\tQuokka"]).encode())
    labels = read_labels([Path("x/7.ann")], LabelOptions(), tmp_path / "scratch").labels
    assert labels.select("text", "label", "concept_ids").rows() == [
        ("Type 2 diabetes mellitus", "Disease", ["D11"]),
        ("fever", "Sign or Symptom", ["D2"]),
        ("Zorbling", "Disease", ["D000123"]),
        ("Quokka", "Sign or Symptom", None),
    ]


def test_a_table_comes_back_as_term_pairs(medgloss, clinic, tmp_path):
    medgloss(clinic, "export", "--id", "8", "--label", "Drug", "--out", "x.csv")
    labels = read_labels([Path("x.csv")], LabelOptions(format="pairs"), tmp_path / "scratch").labels
    assert labels.select("text", "label", "concept_ids").rows() == [("penicillin", "Drug", ["C1"])]


def test_json_lines_hold_flags_and_fields(medgloss, clinic):
    medgloss(clinic, "export", "--concept", "fever", "--until", "2026-01-01", "--out", "x.jsonl")
    record = json.loads(Path("x.jsonl").read_text())
    assert (record["id"], record["patient_id"], record["date"]) == ("7", "PAT-A", "2026-01-01")
    (span,) = record["spans"]
    assert [span[key] for key in ("concept_id", "score", "negated", "cue")] == [["D2"], [1.0], True, "no"]
