import json
from datetime import date

import pytest

from medgloss.errors import MedglossError

DOWNLOADS = ["study.json", "study.xml", "studies.csv"]


@pytest.mark.parametrize("name", DOWNLOADS)
def test_every_download_gives_the_same_study(read, samples, name):
    result = read(samples / name)
    assert result.corpora == {"clinicaltrials"}
    assert result.rows(
        "doc_id", "date", "status", "study_type", "phases", "enrollment", "start_date", "_version"
    )[0] == (
        "NCT00000001",
        date(2020, 5, 4),
        "ACTIVE_NOT_RECRUITING",
        "INTERVENTIONAL",
        ["PHASE1", "PHASE2"],
        40,
        date(2020, 6, 1),
        20210201,
    )
    criteria = [
        ("inclusion_criteria", "Inclusion Criteria:\n\n- Two flares in the last year"),
        ("exclusion_criteria", "Exclusion Criteria:\n\n- Renal failure"),
    ]
    assert result.sections() == [
        ("title", "Colchicine for Gout"),
        ("brief_summary", "Adults with urate > 400 µmol/L take a daily tablet."),
        ("conditions", "Gout\n\nHyperuricemia"),
        ("interventions", "Colchicine"),
        ("primary_outcomes", "Flares"),
        *([] if name.endswith("csv") else criteria),
    ]


@pytest.mark.parametrize("name", DOWNLOADS)
@pytest.mark.parametrize(
    ("filters", "kept"),
    [
        ({"statuses": ("Active, not recruiting", "withdrawn")}, True),
        ({"statuses": ("RECRUITING",)}, False),
        ({"study_types": ("interventional",)}, True),
        ({"statuses": ("active-not-recruiting",), "study_types": ("Observational",)}, False),
    ],
)
def test_filters_work_the_same_for_every_download(read, samples, name, filters, kept):
    result = read(samples / name, **filters)
    assert result.rows("doc_id") == [("NCT00000001",)] * kept
    assert result.rejects == []


@pytest.mark.parametrize(
    "shape", ["[S, S]", '{"totalCount": 2, "studies": [S, S], "nextPageToken": "x"}', "S\nS"]
)
def test_the_shapes_of_json(read, read_content, samples, shape):
    study = json.dumps(json.loads((samples / "study.json").read_text()))
    assert (
        read_content(shape.replace("S", study), "a.json").content()
        == read(samples / "study.json").content() * 2
    )


def test_an_empty_page(read_content):
    result = read_content('{"studies": []}', "page.json")
    assert (result.corpora, result.documents.height) == ({"clinicaltrials"}, 0)


def test_bad_studies_are_rejected(read_content):
    study = {"protocolSection": {"identificationModule": {"nctId": "NCT1", "briefTitle": "Gout"}}}
    content = json.dumps([study, {"protocolSection": 5}, None])
    assert [place for _, place, _ in read_content(content, "a.json").rejects] == ["study 2", "study 3"]
    assert "filter" in read_content(content, "a.json", statuses=("COMPLETED",)).rejects[0][2]


def test_csv_saved_from_a_spreadsheet(read_content):
    content = "Study Title;First Posted;NCT Number;Last Update Posted\nGout;04/05/2020;NCT1;{}\n"
    assert read_content(content.format("25/05/2020")).rows("doc_id", "date") == [("NCT1", date(2020, 5, 4))]
    assert read_content(content.format(""), date_order="mdy").rows("date") == [(date(2020, 4, 5),)]
    with pytest.raises(MedglossError, match="--date-order"):
        read_content(content.format(""))


@pytest.mark.parametrize("count", ["1200", "1,200", "1.200", "1 200", "1200.0", "1.20E+03"])
def test_enrollment_as_a_spreadsheet_writes_it(read_content, count):
    assert read_content(f"NCT Number;Study Title;Enrollment\nNCT1;Gout;{count}\n").rows("enrollment") == [
        (1200,)
    ]


def test_chosen_text_columns_make_the_csv_a_plain_table(read, samples):
    result = read(samples / "studies.csv", text_columns=("Conditions",))
    assert result.rows("doc_id", "text")[1] == ("NCT00000002", "Asthma")
