from datetime import date

import duckdb
import pytest

from medgloss.errors import MedglossError
from medgloss.readers import limits
from medgloss.readers.documents.options import DocumentOptions


def test_omop_note_table(read_content):
    result = read_content(
        "NOTE_ID,PERSON_ID,NOTE_DATE,NOTE_DATETIME,NOTE_TITLE,NOTE_TEXT,VISIT_OCCURRENCE_ID\n"
        "1,20,2024-02-01,2024-02-01 09:00:00,Discharge summary of the ward,No fever.,300\n",
        "NOTE.csv",
    )
    assert result.corpora == {"NOTE"}
    assert result.rows("doc_id", "patient_id", "encounter_id", "date", "text", "NOTE_TITLE") == [
        ("1", "20", "300", date(2024, 2, 1), "No fever.", "Discharge summary of the ward")
    ]


def test_title_and_abstract_become_sections(read_content):
    result = read_content("record_id,pubmedID,Title,Abstract\n1,90,Gout.,It hurts.\n2,91,Asthma.,\n")
    assert result.rows("doc_id", "text") == [("90", "Gout.\n\nIt hurts."), ("91", "Asthma.")]
    assert result.sections(0) == [("title", "Gout."), ("abstract", "It hurts.")]
    assert result.sections(1) == [("title", "Asthma.")]


def test_options_name_the_columns(read_content):
    result = read_content(
        "Key,Who,Stay,Seen,Findings,Impression,id\nk,p,s,2024-01-02,Clear lungs,Normal study,9\n",
        id_column="key",
        text_columns=("Impression", "Findings"),
        patient_column="Who",
        encounter_column="Stay",
        date_column="Seen",
    )
    assert result.rows("doc_id", "patient_id", "encounter_id", "date", "id") == [
        ("k", "p", "s", date(2024, 1, 2), "9")
    ]
    assert result.sections() == [("Impression", "Normal study"), ("Findings", "Clear lungs")]


def test_the_only_column_of_prose_is_the_text(read_content):
    assert read_content("id,ward,remark\n1,B2,Slept well\n").rows("text") == [("Slept well",)]


@pytest.mark.parametrize("header", ["id,findings,impression", "id,note,report_text", "id,notes,history"])
def test_an_ambiguous_text_column_gets_the_columns_and_the_option(read_content, header):
    with pytest.raises(MedglossError, match=f"--text-column.*{header.replace(',', ', ')}"):
        read_content(f"{header}\n1,Clear lungs,No acute disease is seen\n")


def test_a_missing_column_gets_the_columns_and_the_option(read_content):
    with pytest.raises(MedglossError, match=r"no column 'key'\. Give --id-column one of: id, text"):
        read_content("id,text\n1,a\n", id_column="key")


@pytest.mark.parametrize(
    "content",
    ["1,has HIV\n2,is well", "n1,has HIV\nn2,is well", "has HIV and a cough.\nis well", "a,has HIV"],
)
def test_a_first_row_of_data_is_neither_lost_nor_shown(read_content, content):
    with pytest.raises(MedglossError, match="header row") as error:
        read_content(content)
    assert "HIV" not in str(error.value)


def test_other_columns_keep_clear_of_ours_and_each_other(read_content):
    header = "id,text,Corpus,doc_key,sections,_file,Ward,WARD,source_corpus,*"
    frame = read_content(f"{header}\n1,t,a,b,c,d,e,f,g,h\n").documents
    others = frame.columns[6:-4]
    assert dict(zip(others, frame.select(others).row(0), strict=True)) == {
        "source_source_Corpus": "a",
        "source_doc_key": "b",
        "source_sections": "c",
        "source__file": "d",
        "Ward": "e",
        "source_WARD": "f",
        "source_corpus": "g",
        "source_*": "h",
    }
    assert duckdb.from_arrow(frame.to_arrow()).columns == frame.columns


def test_ids_from_content_survive_reordering_and_renumbering(read_content):
    first = read_content(",patient_id,bed,text\n0,A,1,Stable.\n1,B,1,Stable.\n2,B,2,Stable.\n3,B,2,Worse.\n")
    second = read_content(",TEXT,bed,patient_id\n0,Worse.,2,B\n1,Stable.,2,B\n2,Stable.,1,A\n3,Stable.,1,B\n")
    columns = ("doc_id", "patient_id", "bed", "text")
    assert sorted(first.rows(*columns)) == sorted(second.rows(*columns))
    assert first.documents["doc_id"].n_unique() == 4


def test_identical_rows_stay_apart_whatever_the_batch_size(read_content, monkeypatch):
    content = "text\n" + "Stable.\nWorse.\nStable.\n" * 7
    whole = read_content(content).documents["doc_id"]
    monkeypatch.setattr(limits, "BATCH_ROWS", 2)
    assert read_content(content).documents["doc_id"].to_list() == whole.to_list()
    assert whole.n_unique() == 21


@pytest.mark.parametrize(
    ("options", "option"),
    [
        ({"format": "pdf"}, "--format"),
        ({"date_order": "uk"}, "--date-order"),
        ({"statuses": ["done"]}, "--status"),
    ],
)
def test_a_wrong_option_lists_the_choices(options, option):
    with pytest.raises(MedglossError, match=f"{option} cannot be .* Choose from"):
        DocumentOptions(**options)
