from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medgloss.errors import MedglossError
from medgloss.readers import limits
from medgloss.readers.documents.dates import publication_date, readings


@pytest.fixture
def dates(read_content, monkeypatch):
    monkeypatch.setattr(limits, "BATCH_ROWS", 2)

    def dates(*cells, **options):
        content = "id,date,text\n" + "".join(f'{n},"{cell}",Cough.\n' for n, cell in enumerate(cells))
        return read_content(content, **options)

    return dates


def test_forms_that_have_one_reading(dates):
    forms = (
        "2024-02-01|2024/2/1|20240201|2024-02-01T23:30:00-05:00|2024-02-01 9:05 PM|1 Feb 2024|"
        "February 1st, 2024|01-FEB-24|01FEB2024:10:00:00|Thu, 01 Feb 2024 10:00:00 GMT|2024年2月1日|"
        "2024 Feb 1|1706745600000|2024-02|45323|45323.75"
    )
    result = dates(*forms.split("|"))
    assert set(result.documents["date"]) == {date(2024, 2, 1)}
    assert result.rejects == []


@pytest.mark.parametrize(
    ("last", "expected"),
    [("25/12/2024", date(2024, 2, 1)), ("12/25/2024", date(2024, 1, 2)), ("12/25/24 0:00", date(2024, 1, 2))],
)
def test_a_later_batch_decides_the_order(dates, last, expected):
    found = dates(*["01/02/2024"] * 5, last).documents["date"].to_list()
    assert found == [expected] * 5 + [date(2024, 12, 25)]


@pytest.mark.parametrize("cell", ["01/02/2024", "1.2.24", "15-01-24"])
def test_an_ambiguous_order_gets_a_message(dates, cell):
    with pytest.raises(MedglossError, match=r"line 4: .*'date'.*--date-order"):
        dates("2024-01-15", "", cell)


def test_both_orders_in_one_column_get_a_message(dates):
    with pytest.raises(MedglossError, match=r"line 5: .*both day-first and month-first.*--date-order"):
        dates("25/12/2024", "01/02/2024", "", "12/25/2024")


def test_the_order_is_not_asked_for_where_it_changes_nothing(dates):
    assert dates("03/03/2024").rows("date") == [(date(2024, 3, 3),)]


def test_the_option_gives_the_order(dates):
    result = dates("01/02/2024", "2024-03-04", "25/12/2024", date_order="mdy")
    assert result.documents["date"].to_list() == [date(2024, 1, 2), date(2024, 3, 4), None]
    assert len(result.rejects) == 1


def test_an_unreadable_date_is_reported_and_its_document_kept(dates):
    result = dates("2024-02-30", "soon", "", "NULL")
    assert result.rows("date", "source_date") == [
        (None, "2024-02-30"),
        (None, "soon"),
        (None, None),
        (None, "NULL"),
    ]
    assert [place for _, place, _ in result.rejects] == ["line 2", "line 3"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2018 Apr", date(2018, 4, 1)),
        ("2018 04 31", date(2018, 4, 1)),
        ("1998 Dec-1999 Jan", date(1998, 12, 1)),
        ("2000 Spring", date(2000, 1, 1)),
        ("2001 Jul 9-15", date(2001, 7, 9)),
        ("", None),
    ],
)
def test_publication_dates(text, expected):
    assert publication_date(text) == expected


@settings(derandomize=True)
@given(
    st.dates(date(1969, 1, 1), date(2068, 12, 31)),
    st.sampled_from([("%d/%m/%Y", "dmy"), ("%m-%d-%y", "mdy"), ("%y.%m.%d", "ymd"), ("%B %d, %Y", "dmy")]),
)
def test_a_written_date_reads_back(day, form):
    assert readings(day.strftime(form[0]))[form[1]] == day
