"""What a user can set about an export, and which documents an export or a report covers."""

import datetime
from dataclasses import dataclass
from pathlib import Path

from medgloss.errors import MedglossError

FORMATS = ("omop", "pubtator", "bioc", "bioc-json", "brat", "jsonl", "csv", "tsv", "xlsx", "parquet")
_SUFFIXES = {".xml": "bioc", ".pubtator": "pubtator"} | {
    f".{name}": name for name in ("jsonl", "csv", "tsv", "xlsx", "parquet")
}


@dataclass(frozen=True, kw_only=True)
class Selection:
    """`concepts`, `labels`, `min_score` and `affirmed` choose mentions, and the documents that have one."""

    corpora: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()
    patients: tuple[str, ...] = ()
    since: str | None = None
    until: str | None = None
    concepts: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    min_score: float | None = None
    affirmed: bool = False
    sample: int | None = None

    def __post_init__(self) -> None:
        since, until = self.dates()
        if since and until and since > until:
            raise MedglossError(f"--since {since} is after --until {until}. Swap them.")
        if self.min_score is not None and not 0 <= self.min_score <= 1:
            raise MedglossError(f"--min-score is {self.min_score}. Give a number from 0 to 1.")
        if self.sample is not None and self.sample < 1:
            raise MedglossError(f"--sample is {self.sample}. Give a number of documents, 1 or more.")

    def dates(self) -> tuple[datetime.date | None, datetime.date | None]:
        return _date("--since", self.since), _date("--until", self.until)


@dataclass(frozen=True, kw_only=True)
class OmopOptions:
    """`vocabulary` is the Athena vocabulary whose codes are the terminology's ids."""

    athena: Path | None = None
    vocabulary: str | None = None
    note_id_column: str | None = None
    number_notes: bool = False

    def __post_init__(self) -> None:
        if self.vocabulary and not self.athena:
            raise MedglossError("--vocabulary names a vocabulary in the Athena files. Give --athena too.")
        if self.note_id_column and self.number_notes:
            raise MedglossError("--note-id-column and --number-notes both set note_id. Choose one.")


def format_of(path: Path, given: str | None) -> str:
    """The format that the user gave, else the one that the path's suffix names."""
    found = given.lower() if given else _SUFFIXES.get(path.suffix.lower())
    if found not in FORMATS:
        cause = f"--format {given!r} is unknown" if given else f"{path}: the name does not tell the format"
        raise MedglossError(f"{cause}. Give --format with one of {', '.join(FORMATS)}.")
    return found


def _date(option: str, value: str | None) -> datetime.date | None:
    try:
        return None if value is None else datetime.date.fromisoformat(value)
    except ValueError:
        raise MedglossError(f"{option} {value!r} is not a date. Write it as 2026-03-31.") from None
