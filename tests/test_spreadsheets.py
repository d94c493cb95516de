import csv
import zipfile
from datetime import date

import polars as pl
import pytest

from medgloss.errors import MedglossError
from medgloss.spreadsheets import write_table

TEXTS = ["00.0100", "=1+1", " @SUM(A1)", "-2+3", "{=A1}", "-5.5", "++", None, "胃炎", "http://a.example"]
TABLE = pl.DataFrame({"=text": TEXTS, "day": date(2020, 1, 2), "long": 2**60 + 1, "list": [[1]] * len(TEXTS)})


def test_csv_disarms_formulas_and_nothing_else(tmp_path):
    write_table([TABLE[:3], TABLE[3:]], tmp_path / "t.csv", bom=True)
    with (tmp_path / "t.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))
    assert rows[:2] == [["'=text", "day", "long", "list"], ["00.0100", "2020-01-02", str(2**60 + 1), "[1]"]]
    assert [row[0] for row in rows[2:-2]] == ["'=1+1", "' @SUM(A1)", "'-2+3", "{=A1}", "-5.5", "++", ""]


def test_a_workbook_holds_text_as_text(tmp_path):
    write_table([TABLE[:3], TABLE[3:]], tmp_path / "t.xlsx")
    assert b"<f" not in zipfile.ZipFile(tmp_path / "t.xlsx").read("xl/worksheets/sheet1.xml")
    read = pl.read_excel(tmp_path / "t.xlsx")
    assert read["=text"].to_list() == TEXTS
    assert read.row(0)[1:] == (date(2020, 1, 2), str(2**60 + 1), "[1]")


def test_parquet_keeps_every_type(tmp_path):
    write_table([TABLE[:3], TABLE[3:]], tmp_path / "t.parquet")
    assert pl.read_parquet(tmp_path / "t.parquet").equals(TABLE)


def test_a_failed_write_keeps_the_old_file(tmp_path):
    (tmp_path / "t.xlsx").write_text("old")
    with pytest.raises(MedglossError, match="longer than Excel's limit"):
        write_table([pl.DataFrame({"text": ["a" * 40_000]})], tmp_path / "t.xlsx")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
