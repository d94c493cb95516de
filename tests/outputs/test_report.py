import stat

import pytest
from lxml import html

from medgloss.errors import MedglossError
from medgloss.report import documents
from medgloss.report.curves import BOTTOM, LEFT, RIGHT, TOP, curve
from medgloss.storage.manifest import Epoch, Model
from medgloss.storage.models import add_model, record_metrics
from medgloss.storage.writer import writing
from tests.outputs.notes import Notes, mention

PRIVATE = ["Quokka", "Zorbling", "PAT-", "visit-x9", "Mother", "diabetic retinopathy"]


@pytest.fixture
def report(medgloss, tmp_path):
    def write_and_parse(root, *words):
        medgloss(root, "report", "--out", "report.html", *words)
        return html.fromstring((tmp_path / "report.html").read_text("utf-8"))

    return write_and_parse


def words_in(page, path):
    return " ".join(" ".join(page.xpath(f"{path}//text()")).split())


@pytest.fixture(scope="module")
def busy(tmp_path_factory, terms, clinic_notes):
    """A workspace with models, then a run that relinked its texts, then one that failed."""
    notes = Notes(tmp_path_factory.mktemp("busy")).store(clinic_notes, terms)
    confusions = {
        "tagger": [("Disease", "Disease", 8), ("Disease", "Drug", 3), ("Drug", None, 2), (None, "Drug", 1)],
        "senses": [("D2", "D4", 5), ("D1|D2", "", 2), ("Zorbling", "D4", 1)],
    }
    with writing(notes.root, "train") as writer:
        for step, label in (("tagger", "Drug"), ("senses", "Zorbling")):
            epochs = [Epoch(epoch=n, loss=1 / n, dev_score=0.8 + n / 100) for n in (1, 2, 3)]
            folder = writer.workspace.new_folder(step).name
            model = Model(step=step, language="en", method="m", folder=folder, options={}, curve=epochs)
            add_model(writer.manifest, model)
            pairs = [{"gold": a, "predicted": b, "count": count} for a, b, count in confusions[step]]
            scores = {"f1": 0.831, "by_label": {label: {"f1": 0.25}}, "confusions": pairs}
            record_metrics(
                writer.manifest, scores, step=step, model_id=model.model_id, dataset="d", split="dev"
            )
    seventh = clinic_notes[0]
    notes.store(
        [seventh | {"mentions": [*seventh["mentions"][:2], mention(seventh["text"], "fever", "D4", "rash")]}]
    )
    with pytest.raises(MedglossError), writing(notes.root, "nightly") as writer:
        raise MedglossError("visit-x9 has two texts.")
    return notes.root


def test_nothing_from_a_document_appears_unless_it_is_asked_for(report, busy):
    without = html.tostring(
        report(busy, "--patient", "PAT-A", "--patient", "PAT-B", "--id", "visit-x9", "--id", "7")
    )
    assert [word for word in PRIVATE if word.lower() in without.decode().lower()] == []
    without = html.tostring(report(busy))
    assert [word for word in PRIVATE if word.lower() in without.decode().lower()] == []
    page = report(busy, "--with-text")
    assert [word for word in PRIVATE if word not in page.text_content()] == []


def test_runs_counts_and_models(report, busy):
    page = report(busy)
    last, changing = (words_in(page, f"//*[@id='runs']/div[{number}]") for number in (1, 2))
    assert "Run 4 failed" in last and "No document was added" in last and "Errors and warnings: 1" in last
    assert "changed something: run 3" in changing and "1 mentions removed 1 mentions relinked" in changing
    assert "rash D4 +1" in changing and "fever D2 -1" in changing
    assert "4 documents 3 patients 8 mentions 6 concepts" in words_in(page, "//main/header")
    assert "diabetes mellitus 2 2 rash 2 2" in words_in(page, "//*[@id='concepts']")
    models = words_in(page, "//*[@id='models']")
    assert "83.1% F1" in models and "Drug 25.0%" in models and "fever D2 rash D4 5" in models
    assert "diabetes mellitus; fever D1|D2 none 2" in models and "can quote a text: 1" in models
    cells = [
        [cell.text for cell in row.xpath("td")] for row in page.xpath("//table[@class='matrix']//tr")[1:]
    ]
    assert cells == [["8", "3", None], [None, None, "2"], [None, "1", None]]
    assert [len(line.get("points").split()) for line in page.xpath("//polyline")] == [3] * 4


def test_a_large_workspace_is_sampled_and_says_so(report, clinic, monkeypatch):
    monkeypatch.setattr(documents, "MAX_CHARACTERS", 20)
    page = report(clinic, "--with-text")
    assert "Every document" in words_in(page, "//*[@id='scope']")
    assert "up to 20 characters: 2" in words_in(page, "//*[@id='scope']") and "Zorbling" not in words_in(
        page, "//article"
    )
    monkeypatch.setattr(documents, "MAX_BYTES", 1500)
    page = report(clinic, "--with-text")
    assert 0 < (n_shown := len(page.xpath("//article"))) < 4
    assert f"sample of {n_shown} of the 4 documents" in words_in(page, "//*[@id='scope']")
    assert "9 mentions" in words_in(page, "//main/header")


def test_an_empty_workspace_has_a_report_in_it(medgloss, tmp_path):
    with writing(tmp_path / "workspace", "first", create=True) as writer:
        path = writer.workspace.report
    assert str(path) in medgloss(tmp_path / "workspace", "report", "--with-text")
    assert "There are no mentions" in path.read_text("utf-8") and stat.S_IMODE(path.stat().st_mode) == 0o600


def test_only_an_earlier_report_is_replaced(report, clinic, write):
    mine = write("report.html", "<p>mine")
    with pytest.raises(MedglossError, match="exists"):
        report(clinic)
    assert mine.read_text() == "<p>mine"


@pytest.mark.parametrize(
    "losses", [[0.5, 0.5], [0.0, 0.0, float("nan")], [900.0, -3.2, 1e-9], [*range(1000)]]
)
def test_a_curve_stays_inside_its_plot(losses):
    points = curve("", [{"epoch": n, "loss": loss} for n, loss in enumerate(losses)], "loss").points
    assert 2 <= len(points) <= 200 and all(LEFT <= x <= RIGHT and TOP <= y <= BOTTOM for x, y, _ in points)
