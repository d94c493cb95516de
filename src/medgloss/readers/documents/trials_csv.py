"""ClinicalTrials.gov's CSV export, which people often save again from a spreadsheet."""

import re
from collections.abc import Iterator
from functools import partial

from medgloss.readers.batches import Reject
from medgloss.readers.documents.dates import NO_DATE, DateColumn, DateReader
from medgloss.readers.documents.studies import Study, unescape
from medgloss.readers.headers import column_key, find_column
from medgloss.readers.sources import Source
from medgloss.readers.tables import as_text, read_table

_NAMES = ("NCT Number", "Study Title")
_DATES = ("Start Date", "First Posted", "Last Update Posted")


def is_trials_csv(source: Source) -> bool:
    head = source.head()[:2000].casefold()
    if not re.search(r"nct[\s_-]*number", head):
        return False
    rows = (set(map(column_key, re.split(r'[",;\t|]', line))) for line in head.splitlines())
    return any(row.issuperset(map(column_key, _NAMES)) for row in rows)


def read_trials_csv(source: Source, date_order: str | None) -> Iterator[tuple[str, Study] | Reject]:
    def date_columns() -> Iterator[DateColumn]:
        for batch in read_table(source, expected=_NAMES):
            columns = filter(None, map(partial(find_column, batch.rows.columns), _DATES))
            yield from ((batch.rows[column], batch.places) for column in columns)

    dates = DateReader(source.name, date_order, date_columns)
    for batch in read_table(source, expected=_NAMES):
        yield from map(Reject, batch.rejects["place"], batch.rejects["reason"])
        cells = {column_key(column.name): column for column in batch.rows}
        for key in filter(cells.__contains__, map(column_key, _DATES)):
            cells[key], unread = dates.read(cells[key], batch.places)
            yield from (Reject(place, NO_DATE) for place in batch.places.filter(unread))
        texts = [as_text(column).fill_null("").str.strip_chars().to_list() for column in cells.values()]
        for place, *row in zip(batch.places, *texts, strict=True):
            yield place, _study(dict(zip(cells, row, strict=True)))


def _study(row: dict[str, str]) -> Study:
    def value(name: str) -> str:
        return row.get(column_key(name), "")

    def values(name: str) -> list[str]:
        return [item.strip() for item in value(name).split("|") if item.strip()]

    return Study(
        nct_id=value("NCT Number"),
        title=value("Study Title"),
        official_title="",
        brief_summary=unescape(value("Brief Summary")),
        detailed_description="",
        eligibility="",
        conditions=values("Conditions"),
        interventions=[re.sub("^[A-Z_]+: ", "", name) for name in values("Interventions")],
        primary_outcomes=list(map(unescape, values("Primary Outcome Measures"))),
        secondary_outcomes=list(map(unescape, values("Secondary Outcome Measures"))),
        status=value("Study Status"),
        study_type=value("Study Type"),
        phases=values("Phases"),
        sponsor=value("Sponsor"),
        enrollment=value("Enrollment"),
        start_date=value("Start Date"),
        first_posted=value("First Posted"),
        last_updated=value("Last Update Posted"),
    )
