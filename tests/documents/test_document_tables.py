import csv
import io
import json
from datetime import date, datetime

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from medgloss import frames
from medgloss.errors import MedglossError
from medgloss.readers import limits
from medgloss.readers.documents.options import DocumentOptions
from medgloss.readers.documents.read import read_documents

CLEAN = [
    ["id", "patient_id", "ward", "text"],
    ["007", "0042", "NA", "Sjögren’s syndrome, stable; no fever."],
    ["008", "0042", "Renal", 'Said "dizzy" twice.\r\nTemperature 37.2 °C. '],
]


def delimited(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue()


def workbook(*sheets):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"default_date_format": "dd/mm/yyyy"}) as book:
        for rows in sheets:
            sheet = book.add_worksheet()
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
    return out.getvalue()


def parquet(frame):
    out = io.BytesIO()
    frame.write_parquet(out)
    return out.getvalue()


RECORDS = [dict(zip(CLEAN[0], row, strict=True)) for row in CLEAN[1:]]
TITLED = [["Notes from March, all wards"], [], *CLEAN[:2], ["", "", "", ""], CLEAN[2], []]
SAVED = {
    "clean.csv": delimited(CLEAN),
    "semicolons.csv": "sep=;\n" + delimited(CLEAN, delimiter=";"),
    "pipes.psv": delimited(CLEAN, delimiter="|", lineterminator="\n"),
    "marked.csv": delimited(CLEAN).encode("utf-8-sig"),
    "unicode text.txt": delimited(CLEAN, delimiter="\t").encode("utf-16"),
    "windows.csv": delimited(CLEAN).encode("cp1252"),
    "header.CSV": delimited([["ID", " Patient ID", "ward", "Text "], *CLEAN[1:]]),
    "titled.csv": delimited(TITLED),
    "padded.csv": delimited([[*row, "", ""] for row in CLEAN]),
    "titled.xlsx": workbook(TITLED),
    "two sheets.xlsx": workbook(CLEAN[:2], [CLEAN[0], CLEAN[2]]),
    "lines.jsonl": "\n\n".join(map(json.dumps, RECORDS)),
    "array.json": json.dumps(RECORDS, indent=1),
    "no suffix": parquet(pl.DataFrame(RECORDS)),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_table_gives_the_same_rows_however_it_was_saved(read_content, name):
    result = read_content(SAVED[name], name)
    assert result.rows("doc_id", "patient_id", "ward", "text") == list(map(tuple, CLEAN[1:]))
    assert result.documents.schema == {**frames.DOCUMENTS, "ward": pl.String, **frames.ORIGIN}
    assert result.rejects == []


def test_gbk(read_content):
    text = "患者发热三天，诊断为肺炎。"
    assert read_content(f"id,text\n1,{text}\n".encode("gbk")).rows("text") == [(text,)]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16-le"])
@pytest.mark.parametrize("stray", ["", "\0", "\x1b[0m"])
def test_a_late_accent_decides_the_encoding(read_content, encoding, stray):
    content = f"id,text\n1,{stray}{'cough ' * 60_000}\n2,naïve café\n"
    assert read_content(content.encode(encoding)).rows("text")[1] == ("naïve café",)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.text('ab é,;"\r\n|\\肺', max_size=12), min_size=2, max_size=8), st.sampled_from(",;\t"))
def test_text_is_stored_exactly_and_sections_are_its_slices(read, tmp_path_factory, cells, separator):
    path = tmp_path_factory.mktemp("table") / "notes.csv"
    pairs = list(zip(cells[::2], cells[1::2], strict=False))
    path.write_bytes(
        delimited([["id", "a", "b"], *(["x", *pair] for pair in pairs)], delimiter=separator).encode()
    )
    result = read(path, text_columns=("a", "b"))
    expected = [
        [(label, cell) for label, cell in zip("ab", pair, strict=True) if cell.strip()] for pair in pairs
    ]
    assert [result.sections(i) for i in range(result.documents.height)] == list(filter(None, expected))


def test_bad_rows_are_rejected_with_their_place_and_the_rest_is_read(read_content, monkeypatch):
    monkeypatch.setattr(limits, "MAX_DOCUMENT_CHARS", 20)
    rows = [
        "id,text",
        "1,fine",
        "2,secret,extra",
        '3,"secret',
        "4,also fine",
        ",secret",
        "6, ",
        f"7,{'x' * 21}",
    ]
    result = read_content("\n".join(rows))
    assert result.rows("doc_id", "_place") == [("1", "line 2"), ("4", "line 5")]
    assert result.rejects == [
        ("notes.csv", "line 3", "the row has 3 cells where the header has 2"),
        ("notes.csv", "line 4", "a quote is not closed, or text follows the closing quote"),
        ("notes.csv", "line 6", "the record has no id"),
        ("notes.csv", "line 7", "the record has no text"),
        ("notes.csv", "line 8", "the text is longer than the limit of 20 characters"),
    ]


def test_quotes_are_ordinary_characters_in_plain_tsv(read_content):
    result = read_content('id\ttext\n1\t"Dizzy, he said\n2\tHeight 5 ft 9"\n', "notes.tsv")
    assert result.rows("text") == [('"Dizzy, he said',), ('Height 5 ft 9"',)]


def test_bad_json_lines_are_rejected(read_content):
    lines = ['{"id": 1, "text": "a"}', '{"id": 2, "text"', "[3]", "[" * 5000, '{"id": 5, "text": "\\ud800"}']
    result = read_content("\n".join(lines), "notes.jsonl")
    assert result.rows("doc_id") == [("1",)]
    assert [place for _, place, _ in result.rejects] == ["line 2", "line 3", "line 4", "line 5"]


def test_a_columns_type_is_the_same_in_every_batch(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "BATCH_ROWS", 1)
    records = [{"n": 1, "mixed": 1}, {"n": 2.5, "mixed": "high"}, {"late": True}]
    path = tmp_path / "notes.jsonl"
    path.write_text("\n".join(json.dumps({"id": 1, "text": "a", **record}) for record in records))
    batches = read_documents(path, DocumentOptions(), tmp_path)
    types = [batch.documents.select("n", "mixed", "late").dtypes for batch in batches]
    assert types == [[pl.Float64, pl.String, pl.Boolean]] * 3


def test_a_batch_is_bounded_by_its_characters(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "BATCH_CHARS", 1000)
    frame = pl.DataFrame({"id": range(50), "text": [f"{n:03}" * 100 for n in range(50)]})
    for name, write in (("a.csv", frame.write_csv), ("a.parquet", frame.write_parquet)):
        write(tmp_path / name)
        heights = [b.documents.height for b in read_documents(tmp_path / name, DocumentOptions(), tmp_path)]
        assert sum(heights) == 50
        assert max(heights) <= 4


def test_typed_cells_become_text_ids_and_dates(read_content):
    rows = [["id", "mrn", "date", "text"], [7, 12345678901, datetime(2024, 2, 1, 9, 30), "Cough."]]
    floats = pl.DataFrame(rows[1:], rows[0], orient="row").cast({"id": pl.Float64, "mrn": pl.Float64})
    for content in (workbook(rows), parquet(floats)):
        found = read_content(content, "notes").rows("doc_id", "patient_id", "date", "source_date")
        assert found == [("7", "12345678901", date(2024, 2, 1), datetime(2024, 2, 1, 9, 30))]


def test_a_nul_in_a_columns_name(read_content):
    out = io.BytesIO()
    pq.write_table(pa.table({"id": [1], "text": ["Cough."], "\0ward": ["B"]}), out)
    assert read_content(out.getvalue(), "a.parquet").rows("ward") == [("B",)]


def test_another_sheet_is_reported(read_content):
    result = read_content(workbook([["code", "meaning"], ["a", "b"]], CLEAN), "notes.xlsx")
    assert result.documents.height == 2
    assert [place for _, place, _ in result.rejects] == ["sheet Sheet1"]


def test_a_stray_cell_far_out_is_refused(read_content):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, CLEAN[0])
        sheet.write("ZZ200000", "x")
    with pytest.raises(MedglossError, match="row 200,000 and column 702"):
        read_content(out.getvalue(), "notes.xlsx")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", b"", "is empty"),
        ("a.jsonl", b"", "is empty"),
        ("a.csv", bytes(range(256)) * 9, "is not a table"),
        ("a.csv", "id,text\n1,a\n" + '2","b\n' * 500, "quotes are left open"),
        ("a.json", SAVED["array.json"][:-20], "is cut off"),
        ("a.json", '[{"id": 1, "text": "a", "x": ' + "[" * 300 + "]" * 300 + "}]", "nested deeper"),
        ("a.parquet", SAVED["no suffix"][:-20], "cut-off Parquet"),
        ("a.xlsx", SAVED["titled.xlsx"][:-200], "damaged or cut off"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_a_file_that_cannot_be_read_is_an_error(read_content, name, content, cause):
    with pytest.raises(MedglossError, match=f"^{name}[:,] .*{cause}"):
        read_content(content, name)
