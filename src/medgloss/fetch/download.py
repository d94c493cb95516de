"""Downloading one file: resumed where it broke off, checked, and skipped where it has not changed."""

from collections.abc import Callable
from http import HTTPStatus
from http.client import HTTPResponse
from pathlib import Path

from medgloss.fetch.client import Client, Passing, Refused, blocks, request
from medgloss.fetch.folder import Folder
from medgloss.progress import progress

# What is wrong with a file that has come whole, if anything.
Check = Callable[[Path], str | None]


def download(client: Client, url: str, folder: Folder, name: str, check: Check) -> None:
    """Bring `name` in the folder up to date with `url`. A file that fails the check never gets there."""
    part = folder.unfinished(name)

    def attempt() -> None:
        held = folder.note(name).get("edition", "") if (folder.path / name).exists() else ""
        if not _transfer(url, folder, part, held):
            folder.n_kept += 1
            return
        if fault := check(part):
            part.unlink()
            raise Passing(fault)
        folder.finish(name)
        folder.write_note(name, **folder.note(part.name))

    client.persist(url, attempt, lambda: _size(part))


def _transfer(url: str, folder: Folder, part: Path, held: str) -> bool:
    """Complete the unfinished file, unless the server's edition is the one that is `held`."""
    begun = folder.note(part.name).get("edition", "")
    start = _size(part) if begun else 0
    headers = {"Range": f"bytes={start}-", "If-Range": begun} if start else {}
    if held.startswith('"'):
        headers["If-None-Match"] = held
    try:
        reply = request(url, headers)
    except Refused as refusal:
        if refusal.status == HTTPStatus.NOT_MODIFIED and held:
            return False
        if refusal.status != HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE or not start:
            raise
        part.unlink()
        return _transfer(url, folder, part, held)
    with reply:
        edition = _edition(reply)
        if reply.headers.get_content_type() == "text/html":
            # A missing file and a proxy's sign-in page can both come with status 200.
            raise Refused(
                f"{url}: the server sent a web page in place of the file. Sign in to any proxy, or give a "
                "mirror with --url.",
                HTTPStatus.NOT_FOUND,
            )
        if held and edition == held:
            return False
        if reply.status != HTTPStatus.PARTIAL_CONTENT:
            start = 0
            part.unlink(missing_ok=True)
            folder.write_note(part.name, edition=edition)
        elif edition not in ("", begun) or not reply.headers.get("Content-Range", "").startswith(
            f"bytes {start}-"
        ):
            part.unlink(missing_ok=True)
            raise Passing("the server sent a piece that does not continue the file")
        with part.open("ab") as file, progress(part.stem, total=reply.length, unit="bytes") as advance:
            for block in blocks(reply):
                advance(file.write(block))
    return True


def _edition(reply: HTTPResponse) -> str:
    """What tells this content from any other at its address. A weak tag does not."""
    tag = reply.headers.get("ETag", "")
    return tag if tag.startswith('"') else reply.headers.get("Last-Modified", "")


def _size(file: Path) -> int:
    return file.stat().st_size if file.exists() else 0
