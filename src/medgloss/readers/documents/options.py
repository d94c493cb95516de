"""What a user can say about how documents are read."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from medgloss.errors import MedglossError

TABLE_FORMATS = ("csv", "tsv", "xlsx", "jsonl", "parquet", "omop")
FORMATS = (*TABLE_FORMATS, "text", "pubtator", "bioc", "pubmed", "medline", "jats", "trials")
DATE_ORDERS = ("dmy", "mdy", "ymd")
STUDY_TYPES = ("INTERVENTIONAL", "OBSERVATIONAL", "EXPANDED_ACCESS")
STATUSES = (
    "NOT_YET_RECRUITING",
    "RECRUITING",
    "ENROLLING_BY_INVITATION",
    "ACTIVE_NOT_RECRUITING",
    "SUSPENDED",
    "TERMINATED",
    "COMPLETED",
    "WITHDRAWN",
    "AVAILABLE",
    "NO_LONGER_AVAILABLE",
    "TEMPORARILY_NOT_AVAILABLE",
    "APPROVED_FOR_MARKETING",
    "WITHHELD",
    "UNKNOWN",
)


@dataclass(frozen=True)
class DocumentOptions:
    """The columns and the date order apply to tables and queries, the filters to ClinicalTrials.gov.

    With `mirror`, the input is the whole corpus, so the documents that it lacks are deleted.
    """

    format: str | None = None
    id_column: str | None = None
    text_columns: tuple[str, ...] = ()
    date_column: str | None = None
    date_order: str | None = None
    patient_column: str | None = None
    encounter_column: str | None = None
    statuses: tuple[str, ...] = ()
    study_types: tuple[str, ...] = ()
    mirror: bool = False

    def __post_init__(self) -> None:
        settled = {
            "format": self.format and _one_of(FORMATS, self.format.lower(), "--format"),
            "date_order": self.date_order and _one_of(DATE_ORDERS, self.date_order.lower(), "--date-order"),
            "text_columns": tuple(self.text_columns),
            "statuses": tuple(_one_of(STATUSES, registry_code(name), "--status") for name in self.statuses),
            "study_types": tuple(
                _one_of(STUDY_TYPES, registry_code(name), "--study-type") for name in self.study_types
            ),
        }
        for name, value in settled.items():
            object.__setattr__(self, name, value)


def registry_code(name: str) -> str:
    """A status or study type as the v2 API writes it: `Active, not recruiting` is `ACTIVE_NOT_RECRUITING`."""
    words = re.findall(r"[A-Z0-9]+", name.partition("[")[0].upper())
    return "_".join(words).removesuffix("_STATUS")


def _one_of(choices: Collection[str], value: str, option: str) -> str:
    if value not in choices:
        raise MedglossError(f"{option} cannot be {value!r}. Choose from: {', '.join(choices)}.")
    return value
