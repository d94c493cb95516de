"""PubMed's yearly baseline and daily update files."""

import hashlib
import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from medgloss.errors import MedglossError
from medgloss.fetch.client import Client, Passing
from medgloss.fetch.download import download
from medgloss.fetch.folder import Folder
from medgloss.fetch.options import FetchOptions
from medgloss.progress import progress

# Only the name is taken from a link, so a listing can point neither to another host nor out of the folder.
_ENTRY = re.compile(
    r'href="(?:[^"]*/)?(pubmed(\d\d)n\d{4}\.xml\.gz)"(.*?)(?=href=|$)', re.M | re.I | re.ASCII
)
_MD5 = re.compile(rb"\b[0-9a-f]{32}\b")


@dataclass(frozen=True, order=True)
class _Entry:
    """`stamp` is the rest of the file's line in the listing, which holds its date and size."""

    name: str
    year: str
    url: str
    stamp: str


def fetch_pubmed(client: Client, url: str, folder: Folder, options: FetchOptions) -> None:
    entries = _listing(client, f"{url}/baseline/")
    if not entries:
        raise MedglossError(
            f"{url}/baseline/: lists no PubMed files. Sign in to any proxy, or give a mirror with --url."
        )
    # Around the new year, last year's files can still be listed.
    year = max(entry.year for entry in entries)
    updates = _listing(client, f"{url}/updatefiles/")
    wanted = sorted(e for e in (updates if options.updates_only else entries + updates) if e.year == year)
    wanted = wanted[-(options.last or len(wanted)) :]
    with progress("PubMed", total=len(wanted), unit="files") as advance:
        for entry in wanted:
            _fetch_file(client, entry, folder)
            advance(1)


def _listing(client: Client, url: str) -> list[_Entry]:
    found = _ENTRY.findall(client.get(url, partial(bytes.decode, errors="replace")))
    return list({name: _Entry(name, year, url + name, stamp) for name, year, stamp in found}.values())


def _fetch_file(client: Client, entry: _Entry, folder: Folder) -> None:
    """A file that is listed as it was when it was last checked costs no request."""
    file = folder.path / entry.name
    if file.exists() and folder.note(entry.name) == _checked(entry, file):
        folder.n_kept += 1
        return
    check = partial(_md5_fault, expected=client.get(f"{entry.url}.md5", _md5))
    if file.exists() and not check(file):
        folder.n_kept += 1
    else:
        folder.write_note(entry.name)
        download(client, entry.url, folder, entry.name, check)
    folder.write_note(entry.name, **_checked(entry, file))


def _checked(entry: _Entry, file: Path) -> dict[str, str]:
    return {"listed": entry.stamp, "size": str(file.stat().st_size)}


def _md5(body: bytes) -> str:
    if found := _MD5.search(body.lower()):
        return found[0].decode()
    raise Passing("the reply holds no MD5 checksum")


def _md5_fault(file: Path, expected: str) -> str | None:
    with file.open("rb") as stream:
        found = hashlib.file_digest(stream, partial(hashlib.md5, usedforsecurity=False)).hexdigest()
    return None if found == expected else "the file does not match its MD5 checksum"
