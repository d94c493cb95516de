"""What a user can ask of `fetch`."""

import hashlib
import json
import re
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from medgloss.errors import MedglossError
from medgloss.readers.documents.options import DocumentOptions

# What each source is ingested as.
KINDS = {"mesh": "terminology", "mondo": "terminology", "pubmed": "corpus", "trials": "corpus"}
SOURCES = tuple(KINDS)

# The fields that only one source takes, with their options.
_OWN_OPTIONS = {
    "pubmed": {"last": "--last", "updates_only": "--updates-only"},
    "trials": {
        "query": "--query",
        "condition": "--condition",
        "statuses": "--status",
        "study_types": "--study-type",
        "since": "--since",
    },
}
_ADDRESS = re.compile(r"https?://([\w.-]+|\[[0-9a-f:]+\])(:\d{1,5})?(/[\w/.~%+=,:@-]*)?", re.ASCII | re.I)


@dataclass(frozen=True)
class FetchOptions:
    """`url` is a mirror's address. `retries` counts failures in a row that bring no new bytes.

    `last` and `updates_only` choose among PubMed's files, and the rest among ClinicalTrials.gov's studies.
    """

    url: str | None = None
    retries: int = 5
    last: int | None = None
    updates_only: bool = False
    query: str | None = None
    condition: str | None = None
    statuses: tuple[str, ...] = ()
    study_types: tuple[str, ...] = ()
    since: str | None = None

    def __post_init__(self) -> None:
        if self.url is not None and not _ADDRESS.fullmatch(self.url):
            raise MedglossError("--url must be an http:// or https:// address, with no password or query.")
        if self.retries < 0:
            raise MedglossError("--retries must be 0 or more.")
        if self.last is not None and self.last < 1:
            raise MedglossError("--last must be 1 or more.")
        for option, words in {"--query": self.query, "--condition": self.condition}.items():
            if words is not None and not words.strip():
                raise MedglossError(f"{option} is blank. Leave it out to fetch every study.")
        filters = DocumentOptions(statuses=self.statuses, study_types=self.study_types)
        object.__setattr__(self, "statuses", tuple(sorted(set(filters.statuses))))
        object.__setattr__(self, "study_types", tuple(sorted(set(filters.study_types))))
        if self.since is not None:
            try:
                object.__setattr__(self, "since", date.fromisoformat(self.since).isoformat())
            except ValueError:
                raise MedglossError(f"--since cannot be {self.since!r}. Write it as 2026-01-31.") from None

    def check_for(self, source: str) -> None:
        """Refuse an option that the source would ignore, as it would then fetch far more than was meant."""
        if source not in SOURCES:
            raise MedglossError(f"{source!r} cannot be fetched. Choose from {', '.join(SOURCES)}.")
        for owner, options in _OWN_OPTIONS.items():
            for field, option in options.items():
                if owner != source and getattr(self, field):
                    raise MedglossError(
                        f"{option} is for `fetch {owner}`, not `fetch {source}`. Leave it out."
                    )

    def folder(self, source: str, out: Path) -> Path:
        """Where the source's files go. Each search for trials has its own folder, so that two never mix."""
        asked = [self.query, self.condition, *self.statuses, *self.study_types, self.since]
        if not any(asked):
            return out / source / ("all" if source == "trials" else "")
        words = re.findall(r"[a-z0-9]+", " ".join(filter(None, asked)).lower())
        mark = hashlib.sha256(json.dumps(asked).encode()).hexdigest()[:8]
        return out / source / ("-".join([*words, ""])[:40] + mark)
