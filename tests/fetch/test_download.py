import subprocess
import sys
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
from filelock import FileLock

from medgloss.errors import MedglossError
from medgloss.fetch.options import FetchOptions

PATH = "/mondo.obo"
OLD = b"format-version: 1.2\nontology: mondo\n" + b"\n[Term]\nid: MONDO:1\nname: asthma\n" * 30
NEW = OLD.replace(b"asthma", b"eczema")


@pytest.fixture(autouse=True)
def mondo(site):
    site.files[PATH] = OLD


@pytest.mark.parametrize("validator", ["ETag", "Last-Modified"])
def test_a_file_is_fetched_again_only_when_it_changes(site, validator):
    site.validator = validator
    first, second = site.fetch("mondo"), site.fetch("mondo")
    assert (first.kind, first.n_new, first.n_kept, first.n_bytes) == ("terminology", 1, 0, len(OLD))
    assert (second.n_new, second.n_kept, second.n_bytes) == (0, 1, 0)
    site.files[PATH] = NEW
    assert site.fetch("mondo").n_new == 1
    assert site.fetched("mondo") == {"mondo.obo": NEW}


def test_a_deleted_file_is_fetched_again(site):
    (site.fetch("mondo").folder / "mondo.obo").unlink()
    site.fetch("mondo")
    assert site.fetched("mondo") == {"mondo.obo": OLD}


@pytest.mark.parametrize("validator", ["ETag", "Last-Modified"])
def test_breaks_cost_no_bytes_and_no_retries_while_the_file_grows(site, validator):
    site.validator = validator
    site.faults[PATH] = [{"cut": 100}] * 8
    site.fetch("mondo", retries=1)
    assert site.fetched("mondo") == {"mondo.obo": OLD}
    assert site.n_sent == len(OLD)


def test_a_later_run_resumes_and_the_old_file_stays_until_then(site):
    site.fetch("mondo")
    site.files[PATH], site.faults[PATH] = NEW, [{"cut": 500}]
    with pytest.raises(MedglossError, match=r"mondo.obo: the connection closed 5\d\d bytes before the end"):
        site.fetch("mondo", retries=0)
    assert site.fetched("mondo") == {"mondo.obo": OLD}
    site.fetch("mondo")
    assert site.fetched("mondo") == {"mondo.obo": NEW}
    assert site.n_sent == len(OLD) + len(NEW)


@pytest.mark.parametrize(("validator", "ranges"), [("ETag", True), ("ETag", False), (None, True)])
def test_two_editions_are_never_spliced(site, validator, ranges):
    site.validator, site.ranges, site.faults[PATH] = validator, ranges, [{"cut": 500}]
    with pytest.raises(MedglossError):
        site.fetch("mondo", retries=0)
    site.files[PATH] = NEW
    site.fetch("mondo")
    assert site.fetched("mondo") == {"mondo.obo": NEW}


@pytest.mark.parametrize(
    "reply",
    [
        {"status": 416},
        {"status": 206, "headers": {"Content-Range": "bytes 400-409/1000"}, "body": b"0123456789"},
        {
            "status": 206,
            "headers": {"Content-Range": "bytes 500-509/510", "ETag": '"b"'},
            "body": b"0123456789",
        },
    ],
)
def test_a_piece_that_does_not_fit_starts_the_file_anew(site, reply):
    site.faults[PATH] = [{"cut": 500}, reply]
    site.fetch("mondo")
    assert site.fetched("mondo") == {"mondo.obo": OLD}


def test_a_redirect_keeps_the_range(site):
    site.files = {"/release": OLD, PATH: lambda _: {"status": 302, "headers": {"Location": "/release"}}}
    site.faults["/release"] = [{"cut": 500}]
    site.fetch("mondo")
    assert (site.fetched("mondo"), site.n_sent) == ({"mondo.obo": OLD}, len(OLD))


def test_waits_double_and_heed_the_server(site):
    in_a_minute = format_datetime(datetime.now(UTC) + timedelta(seconds=60))
    site.faults[PATH] = [
        {"status": 503},
        {"status": 500},
        {"status": 502, "headers": {"Retry-After": "soon"}},
    ]
    site.faults[PATH] += [{"status": 429, "headers": {"Retry-After": wait}} for wait in ("30", in_a_minute)]
    site.fetch("mondo")
    assert site.waits == [1, 2, 4, 30, pytest.approx(45, abs=15)]


@pytest.mark.parametrize(
    ("reply", "n_requests", "cause"),
    [
        ({"status": 503}, 3, "503 Service Unavailable"),
        ({"status": 429, "headers": {"Retry-After": "86400"}}, 1, "429"),
        ({"status": 403}, 1, "403 Forbidden"),
        ({"status": 404}, 1, "404 Not Found"),
        ({"status": 200, "headers": {"Content-Type": "text/html"}, "body": b"<p>Sign in"}, 1, "a web page"),
        ({"status": 200, "body": b"Closed for maintenance"}, 3, "not an OBO ontology"),
        # Each try starts over, so none is progress.
        ({"status": 200, "body": OLD, "cut": 100}, 3, "connection closed"),
    ],
)
def test_a_lasting_fault_is_named_and_leaves_no_file(site, reply, n_requests, cause):
    site.faults[PATH] = [reply] * 10
    with pytest.raises(MedglossError, match=f"{site.url}/mondo.obo: .*{cause}"):
        site.fetch("mondo", retries=2)
    assert (len(site.requests), site.fetched("mondo")) == (n_requests, {})


def test_one_fetch_at_a_time(site):
    site.fetch("mondo")
    with (
        FileLock(site.out / ".medgloss-fetch/mondo/lock"),
        pytest.raises(MedglossError, match="another fetch"),
    ):
        site.fetch("mondo")


def test_a_folder_that_cannot_be_made(site):
    site.out.write_text("a file")
    with pytest.raises(MedglossError, match=r"downloads.*cannot be written.*--out"):
        site.fetch("mondo")


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("umls", {}, "Choose from mesh, mondo"),
        ("pubmed", {"query": "asthma"}, "--query is for `fetch trials`"),
        ("mesh", {"last": 2}, "--last is for `fetch pubmed`"),
        ("pubmed", {"last": 0}, "--last must be"),
        ("mesh", {"retries": -1}, "--retries must be"),
        ("trials", {"since": "01/02/2026"}, "Write it as 2026-01-31"),
        ("trials", {"query": " "}, "--query is blank"),
        ("trials", {"statuses": ("open",)}, "RECRUITING"),
    ],
)
def test_wrong_options_are_refused_before_any_request(site, source, options, message):
    with pytest.raises(MedglossError, match=message):
        site.fetch(source, **options)
    assert not site.requests


@pytest.mark.parametrize(
    "url", ["", "127.0.0.1/a", "file:///a", "http://me:secret@127.0.0.1", "http://127.0.0.1/a b"]
)
def test_a_mirror_is_a_plain_web_address(url):
    with pytest.raises(MedglossError, match=r"--url must be") as error:
        FetchOptions(url=url)
    assert "secret" not in str(error.value)


def test_the_options_are_light():
    code = "import sys, medgloss.fetch.options; print({'polars', 'ssl', 'tqdm'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
