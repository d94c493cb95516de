"""Each public terminology against a plain parse that shares no code with the readers."""

import csv
import re
from xml.etree import ElementTree

import pytest

from medgloss.errors import MedglossError


def tab_rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def pairs(release, table, column):
    return set(release.tables[table].select("concept_id", column).rows())


def spaced(text):
    return " ".join(text.split())


@pytest.mark.parametrize(
    ("file", "n_concepts"),
    [
        ("terminologies/mesh-disease-chemical.tsv", 271_280),
        ("terminologies/mesh-descriptors.tsv", 30_764),
        ("terminologies/medic.tsv", 11_915),
        ("senses/msh-wsd-senses.tsv", 924),
    ],
)
def test_tables(load, data, file, n_concepts):
    release, rows = load(data / file), tab_rows(data / file)

    def listed(*columns):
        cells = ((row["concept_id"], row.get(column, "")) for row in rows for column in columns)
        return {(key, spaced(item)) for key, cell in cells for item in cell.split("|") if item.strip()}

    assert (len(release.ids), len(rows), release.rejects) == (n_concepts, n_concepts, [])
    assert pairs(release, "names", "name") == listed("name", "synonyms")
    assert pairs(release, "relations", "related_id") == listed("parents")
    assert len(release["codes"]) == len(listed("xrefs"))


def test_rrf_sample(load, data):
    folder = data / "terminologies/rrf-sample"

    def rows(table):
        return [line.split("|") for line in (folder / f"META/{table}.RRF").read_text().split("\n") if line]

    release = load(folder)
    atoms = [row for row in rows("MRCONSO") if row[16] == "N" and row[1] == "ENG"]
    ids = {row[0] for row in atoms}
    links = {(r[0], r[4]) for r in rows("MRREL") if r[14] == "N" and r[0] in ids and r[0] != r[4]}
    assert (set(release.ids), release.rejects) == (ids, [])
    assert pairs(release, "names", "name") == {(row[0], row[14]) for row in atoms}
    assert pairs(release, "concepts", "name") >= {
        (r[0], r[14]) for r in atoms if r[2:7:2] == ["P", "PF", "Y"]
    }
    assert set(release["codes"]) == {(row[0], row[11], row[13]) for row in atoms if row[13] != "NOCODE"}
    assert pairs(release, "relations", "related_id") == links
    assert {(row[0], kind) for row in release["concepts"] for kind in row[3]} == {
        (row[0], row[3]) for row in rows("MRSTY") if row[0] in ids
    }
    assert {row[0] for row in release["concepts"] if row[4]} == ids & {
        r[0] for r in rows("MRDEF") if r[6] == "N"
    }
    assert {row[0] for row in release["retired"]} == {row[0] for row in rows("MRCUI")} - ids
    assert release.tables["semantic_types"]["semantic_group"].count() == 127


@pytest.mark.parametrize("file", ["HumanDO.obo", "DO_cancer_slim.obo"])
def test_obo(load, data, file):
    path = data / "terminologies/obo" / file
    stanzas = [
        s for s in path.read_text().split("\n\n") if s.startswith("[Term]") and "is_obsolete: true" not in s
    ]
    terms = {re.search(r"^id: (\S+)", stanza, re.M)[1]: stanza for stanza in stanzas}

    def found(pattern):
        values = ((term, value) for term, s in terms.items() for value in re.findall(pattern, s, re.M))
        return {(term, value.replace("\\", "").strip()) for term, value in values}

    release = load(path)
    assert (set(release.ids), release.rejects) == (set(terms), [])
    assert pairs(release, "names", "name") == found(r"^name: (.*)") | found(r'^synonym: "(.*)" EXACT')
    assert pairs(release, "relations", "related_id") == found(r"^(?:is_a:|relationship: \S+) (\S+)")


def test_the_truncated_mesh_file_is_refused_and_its_whole_records_are_read(load, data, write):
    path = data / "terminologies/mesh-descriptors-truncated.xml"
    with pytest.raises(MedglossError, match=r"mesh-descriptors-truncated.xml, line 1001: is cut off"):
        load(path)
    whole = "".join(path.read_text().rpartition("</DescriptorRecord>")[:2]) + "</DescriptorRecordSet>"
    records = ElementTree.fromstring(whole)
    release = load(write("desc.xml", whole))
    assert (release.version, len(release.ids)) == ("2015", 2)
    assert pairs(release, "names", "name") == {
        (record.findtext("DescriptorUI"), term.findtext("String"))
        for record in records
        for term in record.iter("Term")
    }


@pytest.mark.parametrize(
    "file", ["valid_adam.txt", "vanderbilt_clinic_notes.txt", "vanderbilt_discharge_sums.txt"]
)
def test_inventories(load, data, file):
    path = data / "terminologies/sense-inventories" / file
    release, names = load(path), {}
    for concept_id, name in pairs(release, "names", "name"):
        names.setdefault(name, set()).add(concept_id)
    assert release.rejects == []
    for row in tab_rows(path):
        concepts = names[spaced(row.get("sense") or row["EXPANSION"])]
        for variant in (row.get("variation") or row["VARIANT_AB"]).split("|"):
            assert concepts & names[spaced(re.sub(r"[_:]\d+$", "", variant))]


def test_code_list(load, data):
    path = data / "labelled/chip2019/code.txt"
    lines = {tuple(map(spaced, line.split("\t"))) for line in path.read_text().splitlines()}
    release = load(path)
    assert (len(release.ids), pairs(release, "names", "name"), release.rejects) == (9867, lines, [])
    assert ("00.0100", "00.0") in pairs(release, "relations", "related_id")
