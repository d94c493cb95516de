from importlib.resources import files

import pytest

from benchmarks.storage_runs import configure, run, without_engine, write_notes, write_terms
from medgloss import sql
from medgloss.storage import database


@pytest.fixture(autouse=True)
def plain_runs(monkeypatch):
    """A tiny run would spend most of its time on Prefect, and on views that these tests never read."""
    script = "".join((files(sql) / name).read_text("utf-8") for name in ("views.sql", "history.sql"))
    monkeypatch.setattr(database, "define_views", lambda connection: connection.execute(script))
    with without_engine():
        yield


@pytest.fixture
def ingest(tmp_path):
    """Run on some notes, each an id with its text, or with its text and patient."""
    root = configure(tmp_path / "workspace")

    def run_on(notes, terms=None, **options):
        fields = ((id_, *([each, None] if isinstance(each, str) else each)) for id_, each in notes.items())
        records = [dict(zip(("id", "text", "patient_id"), each, strict=True)) for each in fields]
        path = tmp_path / "terms.csv"
        if terms or not path.exists():
            write_terms(path, *filter(None, [terms]))
        return run(root, write_notes(tmp_path / "notes.jsonl", records), path, **options)[0][-1]

    run_on.root = root
    return run_on
