"""Each page's commands, queries and settings, run in their order on small files and tiny models.

The flows run without Prefect's engine, which their own tests have, and downloads come from loopback.
"""

import io
import shlex
import shutil

import pytest
import typer

import medgloss
from benchmarks.storage_runs import without_engine
from medgloss.cli.app import app
from medgloss.fetch import sources
from medgloss.neural.training import Schedule
from medgloss.storage.settings import read_settings
from tests.fetch.conftest import site  # noqa: F401
from tests.fetch.test_fetch_sources import YEAR, publish_mesh, publish_pubmed, serve_studies
from tests.flows.conftest import User
from tests.manual.files import write_files
from tests.manual.pages import PAGES, blocks, commands, each_page

# These need a server that stays up. test_schedule.py, test_dask.py and test_database.py run them with one.
NEEDS_A_SERVER = ("schedule", "--scheduler", "cdm.note")
# These pages take up from an annotated workspace, and the rest from nothing.
GO_ON = "assertion corrections deleting export preprocess report snapshots sql workspace".split()
# What a page says that its reader has besides.
BEFORE = {
    "distil": ["ingest terminology terms.tsv", "ingest labels labelled.jsonl --dataset mine"],
    "export": ["ingest corpus baseline"],
    "models": [
        "ingest terminology terms.tsv",
        "ingest labels test.txt --dataset old",
        "train tagger --dataset old",
    ],
}
WITH_EXAMPLES = [page for page in PAGES if any(commands(page))]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    write_files(folder := tmp_path_factory.mktemp("manual"))
    with without_engine():
        arguments = [
            "run",
            folder / "notes.csv",
            "--terminology",
            folder / "terms.tsv",
            "-w",
            folder / "annotated",
        ]
        app(list(map(str, arguments)), standalone_mode=False)
    return folder


@pytest.fixture
def reader(files, site, tmp_path, monkeypatch, capfd):  # noqa: F811
    folder = shutil.copytree(files, tmp_path / "home")
    monkeypatch.chdir(folder)
    monkeypatch.delenv("MEDGLOSS_WORKSPACE", raising=False)
    monkeypatch.setenv("MEDGLOSS_DATABASE_URL", f"sqlite:///{folder}/ehr.db")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"FROM mentions")))

    publish_mesh(site, YEAR)
    for number in (1, 2):
        publish_pubmed(site, "baseline", f"26n000{number}", number)
    site.files["/updatefiles/"] = b""
    serve_studies(site, [1, 2])
    for name, (_, fetch) in sources._SOURCES.items():
        monkeypatch.setitem(sources._SOURCES, name, (site.url, fetch))

    def briefly(options, width, n_batches):
        return Schedule(epochs=max(1, 40 // n_batches), learning_rate=1e-2)

    monkeypatch.setattr("medgloss.neural.checkpoint._fetch", lambda name: folder / "encoder")
    monkeypatch.setattr("medgloss.tagging.training._schedule", briefly)
    with without_engine():
        yield User(folder, capfd)


def local(text):
    """The manual's absolute paths, below the reader's folder."""
    return (
        text.replace("/backups/", "backups/")
        .replace("/srv/", "srv/")
        .replace("/exports/letters", "../abstracts")
    )


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_the_commands_and_queries_run(page, reader):
    if page.stem in GO_ON:
        shutil.move("annotated", "medgloss-workspace")
    if page.stem == "corrections":
        reader.write("medgloss-workspace/corrections.csv", blocks(page, "csv")[0])
    if page.stem == "nightly":
        reader.write("medgloss-workspace/medgloss.toml", local(blocks(page, "toml")[0]))
    for line in BEFORE.get(page.stem, ()):
        reader(line)
    for words in commands(page):
        if any(mark in word for word in words for mark in NEEDS_A_SERVER):
            parse(words)
        else:
            reader(local(shlex.join(words)) + " --generator-epochs 1" * ("generate-rerank" in words))
    for query in blocks(page, "sql"):
        if not query.startswith("\\copy"):
            medgloss.open_workspace().sql(query)


def parse(words):
    command = typer.main.get_command(app)
    while words and words[0] in getattr(command, "commands", ()):
        command, words = command.commands[words[0]], words[1:]
    command.make_context("medgloss", words)


def test_a_wrong_command_would_be_noticed(reader):
    assert ["learn"] in commands(PAGES[0]) and len(WITH_EXAMPLES) > 20
    with pytest.raises(AssertionError):
        reader("run absent.csv")
    with pytest.raises(Exception, match="--hours"):
        parse(["schedule", "--hours", "1"])


@each_page
def test_the_settings_are_accepted(page, write):
    for block in blocks(page, "toml"):
        assert read_settings(write("medgloss.toml", block)).model_fields_set
