"""A ClinicalTrials.gov study, whichever download it came in, and the document made of it."""

import datetime
import re
from dataclasses import dataclass

import polars as pl

from medgloss.readers.documents.dates import readings
from medgloss.readers.documents.options import registry_code
from medgloss.readers.documents.records import Record, join_sections

FIELDS: dict[str, pl.DataType] = {
    **dict.fromkeys(("status", "study_type", "title", "sponsor"), pl.String()),
    **dict.fromkeys(("phases", "conditions", "interventions"), pl.List(pl.String)),
    "enrollment": pl.Int64(),
    "start_date": pl.Date(),
    "last_updated": pl.Date(),
}
_MARKDOWN_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])")
_COUNT = re.compile(r"\d{1,9}(\.\d*)?([Ee]\+?0?\d)?")
_CRITERIA = re.compile(
    r"^[ *#-]{0,6}(?:(?:key|main|major) )?(inclusion|exclusion) criteria\b", re.IGNORECASE | re.MULTILINE
)


@dataclass(frozen=True)
class Study:
    """Every value is text as the download writes it, and empty where it has none."""

    nct_id: str
    title: str
    official_title: str
    brief_summary: str
    detailed_description: str
    eligibility: str
    conditions: list[str]
    interventions: list[str]
    primary_outcomes: list[str]
    secondary_outcomes: list[str]
    status: str
    study_type: str
    phases: list[str]
    sponsor: str
    enrollment: str
    start_date: str
    first_posted: str
    last_updated: str

    def record(self, place: str) -> Record:
        text, sections = join_sections(
            [
                ("title", self.title),
                ("official_title", None if self.official_title == self.title else self.official_title),
                ("brief_summary", self.brief_summary),
                ("detailed_description", self.detailed_description),
                ("conditions", "\n\n".join(self.conditions)),
                ("interventions", "\n\n".join(self.interventions)),
                ("primary_outcomes", "\n\n".join(self.primary_outcomes)),
                ("secondary_outcomes", "\n\n".join(self.secondary_outcomes)),
                *_criteria(self.eligibility),
            ]
        )
        updated = _date(self.last_updated)
        enrollment = _COUNT.fullmatch(re.sub(r"[,.\s](?=\d{3}\b)", "", self.enrollment))
        fields = (
            registry_code(self.status) or None,
            None if self.study_type in ("", "N/A") else registry_code(self.study_type) or None,
            self.title or None,
            self.sponsor or None,
            [_phase(phase) for phase in self.phases],
            self.conditions,
            self.interventions,
            round(float(enrollment[0])) if enrollment else None,
            _date(self.start_date),
            updated,
        )
        # Of two downloads of a study, the one that the registry updated last wins.
        version = int(f"{updated:%Y%m%d}") if updated else None
        return Record(place, self.nct_id, text, sections, _date(self.first_posted), fields, version)


def unescape(markdown: str) -> str:
    """The registry's Markdown without the backslashes before its punctuation."""
    return _MARKDOWN_ESCAPE.sub(r"\1", markdown)


def _criteria(text: str) -> list[tuple[str, str]]:
    headings = [(f"{match[1].lower()}_criteria", match.start()) for match in _CRITERIA.finditer(text)]
    labels, starts = zip(("eligibility", 0), *headings, strict=True)
    ends = [*starts[1:], len(text)]
    return [(label, text[start:end].strip()) for label, start, end in zip(labels, starts, ends, strict=True)]


def _phase(name: str) -> str:
    return registry_code(name).replace("PHASE_", "PHASE").replace("N_A", "NA")


def _date(text: str) -> datetime.date | None:
    found = set(readings(text).values())
    return found.pop() if len(found) == 1 else None
