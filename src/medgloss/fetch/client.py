"""Requests that are tried again when the fault may pass.

They go through urllib, which heeds the system's proxies and certificates, and which ClinicalTrials.gov
accepts where users report that it refuses httpx.
"""

import gzip
import logging
import ssl
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from http.client import HTTPException, HTTPResponse
from importlib.metadata import version
from time import sleep
from urllib.error import HTTPError, URLError
from urllib.request import Request, build_opener

from medgloss.errors import MedglossError, TransientError

_TIMEOUT_S = 60
_LONGEST_WAIT_S = 300
_BLOCK_BYTES = 1 << 16
_PASSING_STATUSES = {408, 425, 429, 500, 502, 503, 504}

_log = logging.getLogger(__name__)


class Passing(Exception):
    """A fault that another try may not meet. `wait_s` is how long the server asks to be left alone."""

    def __init__(self, cause: str, wait_s: float = 0) -> None:
        super().__init__(cause)
        self.wait_s = wait_s


class Refused(MedglossError):
    """An answer that another try would not change."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Client:
    retries: int

    def get[T](self, url: str, parse: Callable[[bytes], T]) -> T:
        """A reply that fits in memory. `parse` raises `Passing` for one that is not what it should be."""

        def attempt() -> T:
            with request(url, {"Accept-Encoding": "gzip"}) as reply:
                body = b"".join(blocks(reply))
                with _network_faults():
                    return parse(
                        gzip.decompress(body) if reply.headers["Content-Encoding"] == "gzip" else body
                    )

        return self.persist(url, attempt)

    def persist[T](self, url: str, attempt: Callable[[], T], n_done: Callable[[], int] = lambda: 0) -> T:
        """Repeat an attempt with ever longer waits, which start anew when `n_done` reaches a new high."""
        n_failures, most_done = 0, n_done()
        while True:
            try:
                return attempt()
            except Passing as fault:
                n_failures = 1 if n_done() > most_done else n_failures + 1
                most_done = max(most_done, n_done())
                if n_failures > self.retries or fault.wait_s > _LONGEST_WAIT_S:
                    raise TransientError(
                        f"{url}: {fault}. Check the network and any proxy, or wait, and run the same command "
                        "again: it goes on where it stopped."
                    ) from None
                wait_s = max(fault.wait_s, min(2 ** (n_failures - 1), _LONGEST_WAIT_S))
                _log.warning("%s: %s. Trying again in %.0f s.", url, fault, wait_s)
                sleep(wait_s)


def request(url: str, headers: Mapping[str, str]) -> HTTPResponse:
    """One try at a reply, whose body is still to be read."""
    asked = Request(url, headers={"User-Agent": f"medgloss/{version('medgloss')}", **headers})
    with _network_faults():
        try:
            reply: HTTPResponse = build_opener().open(asked, timeout=_TIMEOUT_S)
        except HTTPError as error:
            with error:
                raise _fault_of(error, url) from None
        except URLError as error:
            if isinstance(error.reason, ssl.SSLCertVerificationError):
                raise MedglossError(
                    f"{url}: the certificate is not trusted ({error.reason.verify_message}). Behind a proxy "
                    "with its own authority, set SSL_CERT_FILE to that authority's file."
                ) from None
            raise
    return reply


def blocks(reply: HTTPResponse) -> Iterator[bytes]:
    """A reply's body as it arrives."""
    with _network_faults():
        while block := reply.read1(_BLOCK_BYTES):
            yield block
    if reply.length:
        raise Passing(f"the connection closed {reply.length:,} bytes before the end")


@contextmanager
def _network_faults() -> Iterator[None]:
    try:
        yield
    except (OSError, HTTPException, EOFError, zlib.error) as error:
        cause = error.reason if isinstance(error, URLError) else error
        raise Passing(f"the transfer failed ({getattr(cause, 'strerror', None) or cause})") from None


def _fault_of(error: HTTPError, url: str) -> Exception:
    answer = f"the server answered {error.code} {error.reason}".strip()
    if error.code in _PASSING_STATUSES:
        return Passing(answer, _asked_wait_s(error.headers.get("Retry-After", "").strip()))
    # ClinicalTrials.gov says in plain text what is wrong with a query.
    if error.headers.get("Content-Type", "").startswith("text/plain"):
        said = " ".join(error.read(300).decode(errors="replace").split())
        answer += f" ({''.join(filter(str.isprintable, said))})" if said else ""
    return Refused(f"{url}: {answer}. Check the options, or give a mirror with --url.", error.code)


def _asked_wait_s(retry_after: str) -> float:
    if retry_after.isdecimal():
        return float(retry_after)
    try:
        return (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds()
    except (TypeError, ValueError):
        return 0
