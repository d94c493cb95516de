"""ClinicalTrials.gov's downloads: v2 JSON, legacy XML and CSV."""

import re
from collections.abc import Iterator
from typing import Any

from medgloss.readers.batches import Reject
from medgloss.readers.documents.options import DocumentOptions, registry_code
from medgloss.readers.documents.records import Record
from medgloss.readers.documents.studies import Study, unescape
from medgloss.readers.documents.trials_csv import is_trials_csv, read_trials_csv
from medgloss.readers.jsonl import json_items
from medgloss.readers.sources import Source
from medgloss.readers.xml import Element, iter_records, place_of, root_tag, text_of

_JSON_START = re.compile(r"\s*[\[{]\s*[\"{]")
_PAGE = re.compile(r'\s*(\[\s*)?\{[^\[{]*"studies"\s*:\s*\[\s*([\]{])')


def is_trials(source: Source) -> bool:
    head = source.head()
    if _JSON_START.match(head):
        page = _PAGE.match(head)
        return '"protocolSection"' in head or '"derivedSection"' in head or bool(page and page[2] == "]")
    return root_tag(source) == "clinical_study" or is_trials_csv(source)


def read_trials(source: Source, options: DocumentOptions) -> Iterator[Record | Reject]:
    """The studies that pass the filters for status and study type."""
    for found in _studies(source, options):
        if isinstance(found, Reject):
            yield found
            continue
        place, study = found
        filters = ((options.statuses, study.status), (options.study_types, study.study_type))
        if all(not wanted or registry_code(value) in wanted for wanted, value in filters if value):
            if any(wanted and not value for wanted, value in filters):
                yield Reject(place, "the study lacks the status or the study type that the filter tests")
            else:
                yield study.record(place)


def _studies(source: Source, options: DocumentOptions) -> Iterator[tuple[str, Study] | Reject]:
    head = source.head()
    if root_tag(source):
        return ((place_of(study), _from_xml(study)) for study in iter_records(source, "clinical_study"))
    if not head.lstrip().startswith(("[", "{")):
        return read_trials_csv(source, options.date_order)
    # One study, a page of the API, or an array or a line each of either.
    steps = ["item"] * head.lstrip().startswith("[") + ["studies", "item"] * bool(_PAGE.match(head))
    studies = json_items(source, ".".join(steps))
    return ((f"study {number}", _from_json(study)) for number, study in enumerate(studies, 1))


def _from_json(study: Any) -> Study:
    def values(path: str) -> list[str]:
        found = [study]
        for key in ("protocolSection", *path.split(".")):
            found = [value[key] for value in found if isinstance(value, dict) and key in value]
            found = [item for value in found for item in (value if isinstance(value, list) else [value])]
        return [str(value).strip() for value in found if isinstance(value, str | int | float)]

    def value(path: str) -> str:
        return "".join(values(path)[:1])

    return Study(
        nct_id=value("identificationModule.nctId"),
        title=value("identificationModule.briefTitle"),
        official_title=value("identificationModule.officialTitle"),
        brief_summary=unescape(value("descriptionModule.briefSummary")),
        detailed_description=unescape(value("descriptionModule.detailedDescription")),
        eligibility=unescape(value("eligibilityModule.eligibilityCriteria")),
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


def _unwrap(text: str) -> str:
    """Legacy XML wraps and indents its lines, and leaves a blank one between paragraphs and list items."""
    paragraphs = re.split(r"\n[^\S\n]*\n", text)
    return "\n\n".join(filter(None, (" ".join(paragraph.split()) for paragraph in paragraphs)))
