import csv
import gzip
import io
import unicodedata

import polars as pl
import pytest

from medgloss.errors import MedglossError


def saved(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


def rows_of(path):
    separator = "," if path.suffix == ".csv" else "\t"
    return list(csv.reader(path.read_text().splitlines(), delimiter=separator))


def workbook(rows):
    buffer = io.BytesIO()
    pl.DataFrame(rows, orient="row").write_excel(buffer, include_header=False)
    return buffer.getvalue()


AS_SAVED = {
    "semicolons": lambda rows: saved(rows, delimiter=";"),
    "tabs and CRLF": lambda rows: saved(rows, delimiter="\t", lineterminator="\r\n"),
    "all quoted": lambda rows: saved(rows, quoting=csv.QUOTE_ALL),
    "byte-order mark": lambda rows: saved(rows).encode("utf-8-sig"),
    "UTF-16": lambda rows: saved(rows, delimiter="\t").encode("utf-16"),
    "Windows-1252": lambda rows: saved(rows).encode("cp1252"),
    "decomposed accents": lambda rows: unicodedata.normalize("NFD", saved(rows)),
    "no-break spaces": lambda rows: saved(rows, delimiter="\t").replace(" ", "\xa0"),
    "empty rows": lambda rows: saved([rows[0], [], [""] * len(rows[0]), *rows[1:], []]),
    "empty columns": lambda rows: saved([[*row, "", ""] for row in rows]),
    "gzip": lambda rows: gzip.compress(saved(rows).encode()),
    "workbook": workbook,
}


@pytest.mark.parametrize("form", AS_SAVED)
@pytest.mark.parametrize("sample", ["terms.csv", "codes.tsv", "senses.tsv"])
def test_a_table_as_people_save_it_gives_the_clean_rows(load, samples, write, sample, form):
    release = load(write(sample, AS_SAVED[form](rows_of(samples / sample))))
    assert (release.content(), release.rejects) == (load(samples / sample).content(), [])


@pytest.mark.parametrize("sample", ["terms.csv", "senses.tsv"])
def test_a_title_and_a_respelt_header_change_nothing(load, samples, write, sample):
    header, *body = rows_of(samples / sample)
    rows = [["Our terms, 2026"], [], [f" {name.upper().replace('_', ' ')}" for name in header], *body]
    assert load(write(sample, saved(rows))).content() == load(samples / sample).content()


@pytest.mark.parametrize("header", ["编码,名称\n", ""])
def test_gbk(load, write, header):
    text = f"{header}00.0,治疗性超声\n00.01,头和颈部血管治疗性超声\n"
    release = load(write("code.txt", text.encode("gbk")))
    assert [row[:2] for row in release["concepts"]] == [
        ("00.0", "治疗性超声"),
        ("00.01", "头和颈部血管治疗性超声"),
    ]


def test_a_terminology_table(load, samples):
    release = load(samples / "terms.csv")
    assert (release.name, release.version) == ("terms", None)
    assert release["concepts"] == [
        ("00.40", "Ménière's disease", "Disease", ["Disease"], None),
        ("001", "Disorder", "Disease", ["Disease"], None),
        ("002", "Sjögren syndrome", "Disease", ["Disease"], 'Dry eyes, and a "dry" mouth'),
        ("003", "NA", "Chemical", ["Chemical", "Element"], None),
    ]
    assert release.names_of("003") == ["NA", "sodium", "null"]
    assert [(row[0], row[2]) for row in release["relations"]] == [
        ("002", "001"),
        ("00.40", "001"),
        ("00.40", "002"),
    ]
    assert release["codes"] == [("002", "ICD10", "M35.0"), ("002", None, "D012859")]


@pytest.mark.parametrize("kind", ["parquet", "ndjson"])
def test_typed_tables_may_hold_numbers_and_lists(load, tmp_path, kind):
    rows = pl.DataFrame({"concept_id": [7, 8], "name": ["a", "b"], "aliases": [["c", "d"], []]})
    getattr(rows, f"write_{kind}")(path := tmp_path / f"terms.{kind}")
    assert [row[:2] for row in load(path)["names"]] == [("7", "a"), ("7", "c"), ("7", "d"), ("8", "b")]


def test_a_row_for_each_name(load, write):
    text = "cui,name,name_status,lang\nC1,MI,A,en\nC2,gout,,en\nC1,infarctus,P,fr\nC1,infarction,P,en\n"
    assert load(write("a.csv", text), languages=("EN",)).names_of("C1") == ["infarction", "MI"]


def test_an_omop_concept_table_keeps_its_source_codes(load, write):
    text = "concept_id,concept_name,domain_id,vocabulary_id,concept_code\n1,Gout,Condition,ICD9CM,274.0\n"
    release = load(write("CONCEPT.csv", text))
    assert (release["concepts"][0][:3], release["codes"]) == (
        ("1", "Gout", "Condition"),
        [("1", "ICD9CM", "274.0")],
    )


def test_a_type_is_spelt_one_way(load, write):
    text = "id,name,type\n1,a,DISEASE\n2,b,Disease\n3,c,Disease|disease.\n4,d,Ｄｉｓｅａｓｅ\n"
    assert [row[3] for row in load(write("a.csv", text))["concepts"]] == [["Disease"]] * 4


def test_bad_rows_are_rejected_and_the_rest_kept(load, write):
    release = load(write("a.csv", "concept_id,name\n1,gout\n,lost\n2,\n3,a,b\n4,flu\n"))
    assert release.ids == ["1", "4"]
    assert sorted(row[1:] for row in release.rejects) == [
        ("line 3", "the row has no concept id"),
        ("line 4", "the concept has no name"),
        ("line 5", "the row has 3 cells where the header has 2"),
    ]


def test_a_code_list_takes_its_hierarchy_from_prefixes(load, samples, write):
    release = load(samples / "codes.tsv")
    assert release.names_of("A00.0") == ["Cholera, classical"]
    assert [(row[0], row[2]) for row in release["relations"]] == [
        ("A00.0", "A00"),
        ("A00.1", "A00"),
        ("A01.01", "A01"),
    ]
    text = (samples / "codes.tsv").read_text()
    for gap in (" ", "    ", "\xa0"):
        assert load(write("codes.txt", text.replace("\t", gap))).content() == release.content()


@pytest.mark.parametrize("first", ["ICD\tTitle", "2026 edition", 'A02\t"Salmonella', "A03\ta\tb", "A04\t\0"])
def test_a_line_that_is_no_entry_is_rejected(load, samples, write, first):
    release = load(write("codes.tsv", f"{first}\n" + (samples / "codes.tsv").read_text()))
    assert release.content() == load(samples / "codes.tsv").content()
    assert [row[1] for row in release.rejects] == ["line 1"]


def test_serial_numbers_make_no_hierarchy(load, write):
    release = load(write("codes.txt", "1\tgout\n12\tflu\n123\tacne\n"))
    assert (release.ids, release["relations"]) == (["1", "12", "123"], [])


def test_an_inventory_makes_a_concept_of_each_sense(load, samples, write):
    release = load(samples / "senses.tsv")
    assert [release.names_of(concept_id) for concept_id in release.ids] == [
        ["aortic stenosis", "Aortic stenosis", "AS", "A.S.", "AoS"],
        ["sodium", "Na", "NA"],
        ["ankylosing spondylitis", "AS"],
    ]
    assert release.ids[0] == "C9000001"
    assert [row[1:] for row in release["codes"]] == [("UMLS", "C9000002"), ("UMLS", "C9000003")]
    other = load(write("other.csv", "short form,long form\nAS,Ankylosing  spondylitis\nXY,\n"))
    assert (other.ids, [row[1] for row in other.rejects]) == (release.ids[2:], ["line 3"])


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "is empty"),
        ("Some words.\n", {}, "no terminology in a known format. A table needs"),
        ("key,wording\nx,gout\n", {}, "Its first row has: key, wording"),
        ("concept_id,name\n", {}, "holds no usable concept"),
        ("concept_id,name\n,gout\n", {}, "At line 2, the row has no concept id"),
        ("A1,x,gout\nA2,y,flu\n", {}, "more than two columns"),
        ("concept_id,wording\n1,gout\n", {"format": "table"}, "has no name column among concept_id, wording"),
        ("concept_id,name\n1,gout\n", {"format": "mesh"}, "is not MeSH XML"),
        ("concept_id,name\n1,gout\n", {"format": "umls"}, "comes without MRCONSO"),
        ("concept_id,name\n1,gout\n", {"format": "owl"}, "Choose from umls, obo"),
        ("concept_id,name\n1,gout\n", {"languages": ("ENG",)}, "It states none"),
    ],
)
def test_what_cannot_be_read_is_explained(load, write, text, options, message):
    with pytest.raises(MedglossError, match=message):
        load(write("a.csv", text), **options)
