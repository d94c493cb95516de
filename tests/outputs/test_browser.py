"""The report in Chromium. These tests are skipped where it is not on PATH."""

import shutil

import pytest

from medgloss.export.options import Selection
from medgloss.report.page import write_report
from medgloss.sql.connection import connect
from medgloss.storage.workspace import Workspace
from tests.outputs.notes import Notes, mention

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
OFFLINE = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
MARK_UP = "</div></script><!-- <img src=x onerror=\"document.title='ran'\"> &amp; {{ 7 * 7 }} '\""

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="install chromium to test the report in a browser")


@pytest.fixture(scope="module")
def opened(tmp_path_factory, clinic_notes):
    from playwright.sync_api import sync_playwright

    folder = tmp_path_factory.mktemp("browser")
    marked = mention(MARK_UP, "<img", MARK_UP, MARK_UP, label=MARK_UP, section=MARK_UP)
    notes = [*clinic_notes, Notes.note(MARK_UP, MARK_UP, MARK_UP, [marked], patient_id=MARK_UP)]
    notes += [Notes.note("filler", f"f{number}", "İİ filler (a+b).") for number in range(25)]
    with connect(Workspace(Notes(folder / "workspace").store(notes).root)) as database:
        write_report(database, folder / "report.html", Selection(), with_text=True)
    with sync_playwright() as playwright:
        flags = [*OFFLINE, "--disable-component-update", "--disable-sync"]
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=flags)
        page, events = browser.new_page(offline=True), []
        page.set_default_timeout(120_000)
        page.on("request", lambda request: events.append(request.url))
        page.on("console", lambda message: events.append(message.text))
        page.on("pageerror", events.append)
        page.goto((folder / "report.html").as_uri())
        yield page, events
        browser.close()


@pytest.fixture
def page(opened):
    """The page, which must load nothing but itself and meet no error."""
    page, events = opened
    yield page
    assert events == [page.url.partition("#")[0]]


def search(page, phrase, kind=""):
    page.fill("#query", phrase)
    page.select_option("#kind", kind)
    return page.locator("article:not([hidden]) header b").all_text_contents()


def details(mark):
    return mark.evaluate("mark => getComputedStyle(mark, '::after').content")


def test_text_never_becomes_mark_up(page):
    assert search(page, "onerror") == [MARK_UP]
    assert page.locator("article:not([hidden]) .medgloss-text").text_content() == MARK_UP
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)
    assert page.title().startswith("medgloss report")


def test_search(page):
    assert len(search(page, "")) == 20
    page.click("#more")
    assert page.locator("article:not([hidden])").count() == 30
    assert search(page, "MELLITUS, no fever") == ["7"]
    assert page.evaluate("[...CSS.highlights.get('found')].map(String)") == ["mellitus,\nno fever"]
    assert search(page, "retinopathy of diabetes") == ["8"]
    assert search(page, "pat-b") == ["visit-x9", "8"]
    assert (search(page, "fever", "negated"), search(page, "fever", "affirmed")) == (["7"], ["visit-x9"])
    assert len(search(page, "(a+b)")) == 20 and page.text_content("#found") == "25 of 30 documents"
    page.click("a[data-search='D1']")
    assert page.locator("article:not([hidden]) mark.hit").all_text_contents() == [
        "diabetes",
        "diabetes mellitus",
    ]


def test_details_show_on_hover_and_on_keyboard_focus(page):
    search(page, "Quokka")
    outer, inner, fever, _ = page.locator("article:not([hidden]) mark").all()
    inner.hover()
    assert "diabetes mellitus · D1 · score 0.50" in details(inner) and details(outer) == "none"
    outer.hover(position={"x": 10, "y": 10})
    assert "D11" in details(outer) and details(inner) == details(fever) == "none"
    page.mouse.move(0, 0)
    page.focus("#kind")
    for _ in range(3):
        page.keyboard.press("Tab")
    assert "negated (cue: no)" in details(fever) and details(outer) == "none"
