"""The current releases of MeSH and Mondo. Neither is issued with a checksum file."""

import gzip
import zlib
from datetime import date
from http import HTTPStatus
from pathlib import Path

from medgloss.errors import MedglossError
from medgloss.fetch.client import Client, Refused
from medgloss.fetch.download import download
from medgloss.fetch.folder import Folder
from medgloss.fetch.options import FetchOptions


def fetch_mesh(client: Client, url: str, folder: Folder, options: FetchOptions) -> None:
    """The newest year's descriptors and supplementary records. Next year's appear before it starts."""
    held = int(folder.note("release").get("year", 0))
    this_year = date.today().year
    years = range(this_year + 1, max(this_year - 1, held) - 1, -1)
    for year in years:
        names = [f"desc{year}.gz", f"supp{year}.gz"]
        try:
            for name in names:
                download(client, f"{url}/{name}", folder, name, _gzip_fault)
        except Refused as refusal:
            if refusal.status != HTTPStatus.NOT_FOUND:
                raise
            continue
        # Two years' files cannot be ingested together. One with no note is the user's own.
        for file in list(folder.path.glob("*.gz")):
            if file.name not in names and folder.note(file.name):
                file.unlink()
        folder.write_note("release", year=str(year))
        return
    raise MedglossError(
        f"{url}: has no desc<year>.gz with supp<year>.gz for {' or '.join(map(str, years))}. Sign in to any "
        "proxy, or give a mirror with --url."
    )


def fetch_mondo(client: Client, url: str, folder: Folder, options: FetchOptions) -> None:
    download(client, f"{url}/mondo.obo", folder, "mondo.obo", _obo_fault)


def _gzip_fault(file: Path) -> str | None:
    """Unpacking to the end tests the checksum that gzip keeps there."""
    try:
        with gzip.open(file) as stream:
            while stream.read(1 << 20):
                pass
            return None if stream.tell() else "the file is empty"
    except (gzip.BadGzipFile, EOFError, zlib.error):
        return "the file fails gzip's checksum"


def _obo_fault(file: Path) -> str | None:
    with file.open("rb") as stream:
        return None if b"format-version:" in stream.read(1024) else "the file is not an OBO ontology"
