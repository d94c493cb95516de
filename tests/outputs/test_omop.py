"""NOTE_NLP. The Athena files here have its layout, with invented ids and codes."""

import csv
import shutil
import stat
from pathlib import Path

import duckdb
import pytest

from medgloss.errors import MedglossError
from medgloss.export import numbering
from tests.outputs.notes import Notes, mention

ATHENA = Path(__file__).parent / "athena"

# DuckDB ignores a VARCHAR's length, so each is a check.
NOTE_NLP = """
CREATE TABLE concept (concept_id INTEGER PRIMARY KEY);
INSERT INTO concept SELECT concept_id FROM read_csv(getvariable('concepts'), delim = '\t', quote = '');
CREATE TABLE note_nlp (
    note_nlp_id INTEGER NOT NULL PRIMARY KEY,
    note_id INTEGER NOT NULL,
    section_concept_id INTEGER REFERENCES concept,
    snippet VARCHAR CHECK (length(snippet) <= 250),
    "offset" VARCHAR CHECK (length("offset") <= 50),
    lexical_variant VARCHAR NOT NULL CHECK (length(lexical_variant) <= 250),
    note_nlp_concept_id INTEGER REFERENCES concept,
    note_nlp_source_concept_id INTEGER REFERENCES concept,
    nlp_system VARCHAR CHECK (length(nlp_system) <= 250),
    nlp_date DATE NOT NULL,
    nlp_datetime TIMESTAMP,
    term_exists VARCHAR CHECK (length(term_exists) <= 1),
    term_temporal VARCHAR CHECK (length(term_temporal) <= 50),
    term_modifiers VARCHAR CHECK (length(term_modifiers) <= 2000)
)"""


@pytest.fixture
def notes(tmp_path, terms, clinic_notes):
    return Notes(tmp_path / "workspace").store(clinic_notes, terms)


@pytest.fixture
def load(medgloss):
    """Export, load the file into the CDM's table, and give that and the summary."""

    def export_and_load(root, *words, out="note_nlp.csv"):
        summary = medgloss(root, "export", "--format", "omop", "--out", out, "--force", *words)
        with duckdb.connect() as database:
            database.execute("SET VARIABLE concepts = ?", [str(ATHENA / "CONCEPT.csv")])
            database.execute(NOTE_NLP)
            database.execute(f"COPY note_nlp FROM '{out}'")
            table = database.sql("FROM note_nlp").pl()
            assert table.columns == database.sql(f"FROM '{out}'").columns
        return table, summary

    return export_and_load


def concepts(table):
    return sorted(table.select("lexical_variant", "note_nlp_source_concept_id", "note_nlp_concept_id").rows())


def test_concepts_map_through_athena(load, clinic):
    table, summary = load(clinic, "--athena", ATHENA)
    assert concepts(table) == [
        ("=Fever", 301, 103),
        ("Type 2 diabetes mellitus", 102, 102),
        ("Zorbling", 0, 0),
        ("diabetes", 101, 101),
        ("diabetes mellitus", 101, 101),
        ("diabetic retinopathy", 202, 101),
        ("diabetic retinopathy", 202, 104),
        ("fever", 301, 103),
        ("penicillin", 0, 0),
        ("rash", 302, 0),
    ]
    assert "6 of 8 linked mentions (75.0%), 4 of 6 concepts (66.7%)" in summary
    assert load(clinic, "--athena", ATHENA / "CONCEPT.csv", out="x.parquet")[0].equals(table)
    assert ("penicillin", 401, 401) in concepts(load(clinic, "--athena", ATHENA, "--vocabulary", "rxnorm")[0])


def test_athena_as_a_zip_or_saved_again(load, clinic, tmp_path):
    (tmp_path / "saved").mkdir()
    for path in ATHENA.iterdir():
        header, *rows = (line.split("\t") for line in path.read_text().splitlines())
        with (tmp_path / "saved" / path.name.lower()).open("w", encoding="utf-16", newline="") as file:
            csv.writer(file, delimiter=";").writerows([map(str.upper, header), [], *rows])
    expected = concepts(load(clinic, "--athena", ATHENA)[0])
    for athena in (shutil.make_archive("athena", "zip", ATHENA), "saved"):
        assert concepts(load(clinic, "--athena", athena)[0]) == expected


def test_wrong_athena_files_are_named(load, clinic, write):
    cut = write("cut/CONCEPT.csv", (ATHENA / "CONCEPT.csv").read_text()[:-30])
    for words, message in (
        ([cut], "CONCEPT.csv, line 12: the row has"),
        ([write("other/CONCEPT.csv", "a,b\n1,2\n")], "has no column concept_id"),
        ([write("notes.csv", "a,b\n")], "holds no CONCEPT.csv"),
        ([ATHENA, "--vocabulary", "Read"], "no vocabulary 'Read'.* MeSH"),
    ):
        with pytest.raises(MedglossError, match=message):
            load(clinic, "--athena", *words)


def test_assertion_and_context(load, clinic):
    table, summary = load(clinic)
    rows = {row["lexical_variant"]: row for row in table.iter_rows(named=True)}
    assert {name for name, row in rows.items() if row["term_exists"] == "N"} == {
        "fever",
        "diabetes",
        "penicillin",
    }
    assert {name for name, row in rows.items() if row["term_temporal"] == "past"} == {"diabetic retinopathy"}
    fever = rows["fever"]
    assert (fever["note_id"], fever["offset"]) == (7, "42")
    assert fever["snippet"] == "Quokka ward. Type 2 diabetes mellitus, no fever. Zorbling noted."
    assert {"negated=true", "family=false", "cue=no", "concept=D2"} <= set(fever["term_modifiers"].split(","))
    assert rows["=Fever"]["term_modifiers"].endswith("corpus=clinic,doc_id=visit-x9")
    assert "(0.0%)" in summary and "--athena" in summary and "by medgloss: 1 document" in summary


def test_long_and_awkward_values_fit(load, tmp_path):
    text = '病"\0,\r\n' * 200
    unknown = {"negated": None, "historical": None}
    mentions = [mention(text, (6, 900), "a,b=c" * 500, label=label, **unknown) for label in "AB"]
    table, _ = load(Notes(tmp_path / "w").store([Notes.note("c", "=," * 500, text, mentions)]).root)
    assert table.select("term_exists", "term_temporal").rows() == [(None, None)]
    assert table["lexical_variant"][0].startswith('病"\ufffd,  病')
    assert len(Path("note_nlp.csv").read_text().splitlines()) == 2


def test_ids_stay_and_are_never_given_twice(load, notes, clinic_notes):
    def ids(*words):
        table = load(notes.root, *words)[0]
        return {(note, at, text): id_ for id_, note, at, text in table[:, [0, 1, 4, 5]].rows()}

    part = ids("--id", "visit-x9")
    first = ids()
    assert part.items() <= first.items() and ids() == first

    seventh, eighth, *_ = clinic_notes
    notes.store(
        [
            seventh | {"mentions": [mention(seventh["text"], "Quokka", "D9"), *seventh["mentions"]]},
            eighth | {"text": "Rewritten: gout.", "mentions": [mention("Rewritten: gout.", "gout", "D8")]},
            Notes.note("clinic", "1", "Gout.", [mention("Gout.", "Gout", "D8")]),
            Notes.note("clinic", "a-visit", "Gout.", [mention("Gout.", "Gout", "D8")]),
        ]
    )
    second = ids("--athena", ATHENA)
    assert {key: second[key] for key in first if key[0] != 8}.items() <= first.items()
    new = {key: id_ for key, id_ in second.items() if key not in first}
    assert len(new) == 4 and min(new.values()) > max(first.values())
    assert {note for note, *_ in second} == {1, 7, 8, 2_000_000_000, 2_000_000_001}
    assert not any(stat.S_IMODE(path.stat().st_mode) & 0o077 for path in notes.root.rglob("*"))


def test_two_documents_never_share_a_note_id(load, notes):
    notes.store([Notes.note("letters", "7", "Gout.", [mention("Gout.", "Gout", "D8")])])
    with pytest.raises(MedglossError, match="same note_id"):
        load(notes.root)
    assert load(notes.root, "--corpus", "letters")[0]["note_id"].to_list() == [7]
    assert load(notes.root, "--number-notes")[0]["note_id"].n_unique() == 4
    with pytest.raises(MedglossError, match="not a 32-bit integer in 1 of"):
        load(notes.root, "--note-id-column", "note")
    table, _ = load(notes.root, "--note-id-column", "Note", "--corpus", "clinic")
    assert set(table["note_id"]) == {10, 30, 40}


def test_ids_do_not_overflow(tmp_path):
    def number(n_keys):
        rows = f"(SELECT md5(range::VARCHAR)::UUID AS key FROM range({n_keys}))"
        numbering.number(database, tmp_path, "ids", rows, order="key", first=numbering.LARGEST - 1)

    with duckdb.connect() as database:
        number(2)
        assert database.sql("SELECT max(id) FROM ids").fetchall() == [(2**31 - 1,)]
        with pytest.raises(MedglossError, match="used up"):
            number(3)
