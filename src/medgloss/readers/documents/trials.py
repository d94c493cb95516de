"""ClinicalTrials.gov's downloads: v2 JSON, legacy XML and CSV."""

import re
from collections.abc import Iterator
from typing import Any

from medgloss.readers.batches import Reject
from medgloss.readers.documents.records import Record
from medgloss.readers.documents.studies import Study
from medgloss.readers.headers import column_key
from medgloss.readers.jsonl import json_items
from medgloss.readers.sources import Source
from medgloss.readers.tables import as_text, read_table
from medgloss.readers.xml import Element, iter_records, place_of, root_tag, text_of

_JSON_START = re.compile(r"\s*[\[{]\s*[\"{]")
_PAGE = re.compile(r'\s*(\[\s*)?\{[^\[{]*"studies"\s*:\s*\[\s*([\]{])')
_CSV_HEADER = re.compile(
    r'(?:.*[\r\n]+){0,5}?.*\bNCT[ _]Number[" ]*[,;\t|].*\bStudy[ _]Title\b', re.IGNORECASE
)
_MARKDOWN_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])")


def is_trials(source: Source) -> bool:
    head = source.head()
    if _JSON_START.match(head):
        page = _PAGE.match(head)
        return '"protocolSection"' in head or '"derivedSection"' in head or bool(page and page[2] == "]")
    return root_tag(source) == "clinical_study" or (
        "nct" in head.lower() and bool(_CSV_HEADER.match(head[:2000]))
    )


def read_trials(source: Source) -> Iterator[Record | Reject]:
    if root_tag(source):
        return (_from_xml(study).record(place_of(study)) for study in iter_records(source, "clinical_study"))
    return _read_json(source) if source.head().lstrip().startswith(("[", "{")) else _read_csv(source)


def _read_json(source: Source) -> Iterator[Record | Reject]:
    """One study, a page of the API, or an array or a line each of either."""
    head = source.head()
    steps = ["item"] * head.lstrip().startswith("[") + ["studies", "item"] * bool(_PAGE.match(head))
    for number, study in enumerate(json_items(source, ".".join(steps)), 1):
        yield _from_json(study).record(f"study {number}")


def _from_json(study: Any) -> Study:
    def values(path: str) -> list[str]:
        found = [study]
        for key in ("protocolSection", *path.split(".")):
            found = [value[key] for value in found if isinstance(value, dict) and key in value]
            found = [item for value in found for item in (value if isinstance(value, list) else [value])]
        return [str(value).strip() for value in found if isinstance(value, str | int)]

    def value(path: str) -> str:
        return "".join(values(path)[:1])

    return Study(
        nct_id=value("identificationModule.nctId"),
        title=value("identificationModule.briefTitle"),
        official_title=value("identificationModule.officialTitle"),
        brief_summary=_unescape(value("descriptionModule.briefSummary")),
        detailed_description=_unescape(value("descriptionModule.detailedDescription")),
        eligibility=_unescape(value("eligibilityModule.eligibilityCriteria")),
        conditions=values("conditionsModule.conditions"),
        interventions=values("armsInterventionsModule.interventions.name"),
        primary_outcomes=values("outcomesModule.primaryOutcomes.measure"),
        secondary_outcomes=values("outcomesModule.secondaryOutcomes.measure"),
        status=value("statusModule.overallStatus"),
        study_type=value("designModule.studyType"),
        phases=values("designModule.phases"),
        sponsor=value("sponsorCollaboratorsModule.leadSponsor.name"),
        enrollment=value("designModule.enrollmentInfo.count"),
        start_date=value("statusModule.startDateStruct.date"),
        first_posted=value("statusModule.studyFirstPostDateStruct.date"),
        last_updated=value("statusModule.lastUpdatePostDateStruct.date"),
    )


def _from_xml(study: Element) -> Study:
    def values(path: str) -> list[str]:
        return [_unwrap(text_of(element)) for element in study.iterfind(path)]

    def value(path: str) -> str:
        return "".join(values(path)[:1])

    return Study(
        nct_id=value("id_info/nct_id"),
        title=value("brief_title"),
        official_title=value("official_title"),
        brief_summary=value("brief_summary"),
        detailed_description=value("detailed_description"),
        eligibility=value("eligibility/criteria"),
        conditions=values("condition"),
        interventions=values("intervention/intervention_name"),
        primary_outcomes=values("primary_outcome/measure"),
        secondary_outcomes=values("secondary_outcome/measure"),
        status=value("overall_status"),
        study_type=value("study_type"),
        phases=[phase for phase in re.split("/(?=Phase)", value("phase")) if phase],
        sponsor=value("sponsors/lead_sponsor/agency"),
        enrollment=value("enrollment"),
        start_date=value("start_date"),
        first_posted=value("study_first_posted"),
        last_updated=value("last_update_posted"),
    )


def _read_csv(source: Source) -> Iterator[Record | Reject]:
    for batch in read_table(source, expected=("NCT Number", "Study Title")):
        yield from map(Reject, batch.rejects["place"], batch.rejects["reason"])
        keys = [column_key(name) for name in batch.rows.columns]
        columns = [as_text(column).fill_null("").str.strip_chars().to_list() for column in batch.rows]
        for place, *cells in zip(batch.places, *columns, strict=True):
            yield _from_csv(dict(zip(keys, cells, strict=True))).record(place)


def _from_csv(row: dict[str, str]) -> Study:
    def value(name: str) -> str:
        return row.get(column_key(name), "")

    def values(name: str) -> list[str]:
        return [item.strip() for item in value(name).split("|") if item.strip()]

    return Study(
        nct_id=value("NCT Number"),
        title=value("Study Title"),
        official_title="",
        brief_summary=_unescape(value("Brief Summary")),
        detailed_description="",
        eligibility="",
        conditions=values("Conditions"),
        interventions=[re.sub("^[A-Z_]+: ", "", name) for name in values("Interventions")],
        primary_outcomes=list(map(_unescape, values("Primary Outcome Measures"))),
        secondary_outcomes=list(map(_unescape, values("Secondary Outcome Measures"))),
        status=value("Study Status"),
        study_type=value("Study Type"),
        phases=values("Phases"),
        sponsor=value("Sponsor"),
        enrollment=value("Enrollment"),
        start_date=value("Start Date"),
        first_posted=value("First Posted"),
        last_updated=value("Last Update Posted"),
    )


def _unescape(markdown: str) -> str:
    return _MARKDOWN_ESCAPE.sub(r"\1", markdown)


def _unwrap(text: str) -> str:
    """Legacy XML wraps and indents its lines, and leaves a blank one between paragraphs and list items."""
    paragraphs = re.split(r"\n[^\S\n]*\n", text)
    return "\n\n".join(filter(None, (" ".join(paragraph.split()) for paragraph in paragraphs)))
