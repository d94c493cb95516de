"""Studies from ClinicalTrials.gov's API, a page to a file."""

import gzip
import json
from dataclasses import dataclass
from datetime import date, timedelta
from http import HTTPStatus
from urllib.parse import urlencode

from medgloss.errors import MedglossError
from medgloss.fetch.client import Client, Passing, Refused
from medgloss.fetch.folder import Folder
from medgloss.fetch.options import FetchOptions
from medgloss.progress import progress

_PAGE_SIZE = 1000
# The API lags behind the date that it gives an update, most of all over a weekend.
_OVERLAP = timedelta(days=4)


@dataclass(frozen=True)
class _Page:
    body: bytes
    n_studies: int
    next_token: str


def fetch_trials(client: Client, url: str, folder: Folder, options: FetchOptions) -> None:
    """Every page of the search or, once that is done, of the studies that have changed since.

    The note holds the `since` date of the round that is under way or next, the day it was `begun`, and the
    `token` of its next page.
    """
    n_pages = folder.n_kept = len(list(folder.path.glob("page*.json.gz")))
    state = folder.note("search")
    # With a page deleted, the changes alone would leave studies out.
    if n_pages < int(state.get("n_pages", 0)):
        state = {}
    last = max((int(file.name[4:10]) for file in folder.path.glob(f"page{'[0-9]' * 6}.json.gz")), default=0)
    since, token = state.get("since", options.since or ""), state.get("token", "")
    begun = state["begun"] if token else date.today().isoformat()
    seen = {""}
    with progress("ClinicalTrials.gov", unit="studies") as advance:
        while True:
            try:
                page = client.get(_address(url, options, since, token), _page)
            except Refused as refusal:
                if refusal.status != HTTPStatus.BAD_REQUEST or token in seen:
                    raise
                # The token that an earlier run left has expired.
                token = ""
                continue
            if page.n_studies:
                name = f"page{(last := last + 1):06}.json.gz"
                folder.unfinished(name).write_bytes(gzip.compress(page.body, compresslevel=3))
                folder.finish(name)
                n_pages += 1
                advance(page.n_studies)
            if not (token := page.next_token):
                break
            if token in seen:
                raise MedglossError(f"{url}: the server repeats its pages without end. Try again later.")
            seen.add(token)
            folder.write_note("search", since=since, begun=begun, token=token, n_pages=str(n_pages))
    if not n_pages:
        raise MedglossError(f"{url}: no study matches. Check the search's spelling, or leave a filter out.")
    since = max(since, (date.fromisoformat(begun) - _OVERLAP).isoformat())
    folder.write_note("search", since=since, n_pages=str(n_pages))


def _address(url: str, options: FetchOptions, since: str, token: str) -> str:
    areas = [f"AREA[StudyType]({' OR '.join(options.study_types)})"] if options.study_types else []
    areas += [f"AREA[LastUpdatePostDate]RANGE[{since},MAX]"] if since else []
    parameters = {
        "query.term": options.query,
        "query.cond": options.condition,
        "filter.overallStatus": ",".join(options.statuses),
        "filter.advanced": " AND ".join(areas),
        # Results are most of a study's bytes, and are not read.
        "fields": "ProtocolSection",
        "pageSize": _PAGE_SIZE,
        "pageToken": token,
    }
    return f"{url}/studies?{urlencode({name: value for name, value in parameters.items() if value})}"


def _page(body: bytes) -> _Page:
    try:
        page = json.loads(body)
    except (ValueError, RecursionError):
        page = None
    if not isinstance(page, dict) or not isinstance(page.get("studies"), list):
        raise Passing("the reply is not a page of studies")
    return _Page(body, len(page["studies"]), str(page.get("nextPageToken") or ""))
