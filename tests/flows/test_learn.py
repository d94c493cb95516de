import json
import random
import shutil

import pytest

from medgloss.tagging.options import ENCODERS
from medgloss.tasks.train import fit_tagger
from tests.flows.conftest import TERMS
from tests.flows.test_training import CLUES, FRAMES, example, tagged
from tests.tiny_encoders import write_encoder

SYLLABLES = "ba ko ri mu te zo li na".split()
DRUGS = [f"{a}{b}mycin" for a in SYLLABLES for b in SYLLABLES]
# The terminology lacks these, and no document of the corpus has them.
LISTED, UNLISTED = DRUGS[4:], DRUGS[:4]
LONG_FORMS = {"D3": "multiple sclerosis", "D4": "mitral stenosis"}
TAGGERS = "SELECT model_id FROM models WHERE step = 'tagger' AND active"


def dosed(rng, drugs):
    return f"She took {rng.choice(drugs)} daily. {rng.choice(FRAMES).format('bruising')}"


def about(rng, sense, term):
    return f"The {' and '.join(rng.sample(CLUES[sense], 3))} suggest {term}."


def corpus():
    """A third of the documents define MS. BA is defined too, and is no name of the terminology."""
    rng, texts = random.Random(0), []
    for number in range(150):
        sense = rng.choice(list(CLUES))
        term = "MS" if number % 3 else f"{LONG_FORMS[sense]} (MS)"
        more = {0: "He has bronchial asthma (BA).", 1: "The confidence interval (CI) is wide."}.get(
            number % 30, ""
        )
        doses = " ".join(dosed(rng, LISTED) for _ in range(4))
        texts.append(f"Day {number}. {about(rng, sense, term)} {doses} {more}")
    return texts


_made = {}


@pytest.fixture
def learnt(user, tmp_path_factory):
    """A workspace after `learn`, made once, and that command's output."""
    if not _made:
        drugs = "".join(f"R{number},{name},,Drug\n" for number, name in enumerate(LISTED))
        user.write("terms.csv", TERMS.replace("asthma,,", "asthma,bronchial asthma,") + drugs)
        user.write("notes.jsonl", [{"id": number, "text": text} for number, text in enumerate(corpus())])
        user("ingest terminology terms.csv")
        user("ingest corpus notes.jsonl")
        encoder = write_encoder(
            tmp_path_factory.mktemp("learnt") / "tiny", [" ".join([*SYLLABLES, *FRAMES, "She took daily"])]
        )
        _made["encoder"] = encoder
        with pytest.MonkeyPatch.context() as patch:
            patch.setitem(ENCODERS, "en", str(encoder))
            patch.setattr("medgloss.learning.tagger._MOST_EPOCHS", 4)
            _made["output"] = user("learn")
        _made["folder"] = shutil.move("medgloss-workspace", encoder.with_name("workspace"))
    shutil.copytree(_made["folder"], "medgloss-workspace")
    return _made["output"]


def found(user, texts, options=""):
    user.write("new.jsonl", [{"id": number, "text": text} for number, text in enumerate(texts)])
    user(f"run new.jsonl {options}")
    return user.sql(
        "SELECT text, label, concept_id FROM mentions WHERE corpus = 'new' ORDER BY doc_id, start_char"
    )


def test_learn_resolves_undefined_abbreviations_and_finds_unlisted_names(user, learnt):
    assert all(f"{step}-1 is now active" in learnt for step in ("senses", "tagger", "linker"))
    rng = random.Random(1)
    texts = [
        about(rng, "D3", "MS"),
        about(rng, "D4", "MS"),
        "His BA is mild, and the CI is narrow.",
        "The bile acid (BA) was high.",
        dosed(rng, LISTED[:1]),
        dosed(rng, UNLISTED[:1]),
    ]
    known = [
        ("MS", "Disease", "D3"),
        ("MS", "Disease", "D4"),
        ("BA", "Disease", "D2"),
        (LISTED[0], "Drug", "R0"),
    ]
    assert found(user, texts, "--profile fast") == known
    *same, new = found(user, texts)
    assert same == known
    assert new[:2] == (UNLISTED[0], "Drug")


def test_a_small_corpus_changes_nothing(user, learnt):
    before = user.sql("SELECT model_id, active FROM models")
    user.write("few.jsonl", [{"id": number, "text": f"Gout {number}."} for number in range(9)])
    user.write("same.jsonl", [{"id": number, "text": "Gout."} for number in range(90)])
    user.write("plain.jsonl", [{"id": number, "text": f"Day {number} was calm."} for number in range(90)])
    for name in ("few", "same", "plain"):
        user(f"ingest corpus {name}.jsonl")
        for command in ("learn", "distil"):
            assert "too small to learn from" in user.fails(f"{command} --corpus {name}")
    user.write(
        "medgloss-workspace/medgloss.toml", '[train.learn]\ncorpus = "same"\n[train.word2vec]\nepochs = 1'
    )
    user("nightly --force learn")
    assert "too small" in user.sql("SELECT warnings[1] FROM runs WHERE flow = 'nightly'")[0][0]
    assert user.sql("SELECT model_id, active FROM models") == before


def test_without_its_encoder_learn_still_gives_senses(user, learnt, monkeypatch):
    user.write("broken/config.json", "{}")
    assert "model.safetensors" in user.fails("learn --encoder broken")
    monkeypatch.setitem(ENCODERS, "en", str(user.folder / "broken"))
    report = user("learn")
    assert "No tagger was learnt" in report and "senses-2 is now active: it is the newer" in report


def test_a_student_is_activated_only_within_the_tolerance(user, learnt, monkeypatch):
    assert "tagger-2 is kept, and not activated: it is" in user(
        "distil --width 16 --layers 1 --epochs 1 --tolerance 0.001"
    )
    assert user.sql(TAGGERS) == [("tagger-1",)]
    user("annotate")
    monkeypatch.setattr(
        "medgloss.tasks.learn.tag_spans", lambda *_, **__: pytest.fail("stored spans went unused")
    )
    report = user("distil --width 32 --epochs 4")
    assert "tagger-3 is now active" in report and "times as fast" in report
    rng = random.Random(2)
    assert found(user, [about(rng, "D4", "MS"), dosed(rng, LISTED[:1])]) == [
        ("MS", "Disease", "D4"),
        (LISTED[0], "Drug", "R0"),
    ]

    ahead = user("nightly --retrain --dry-run")
    assert "learn" in ahead and "the documents changed" in ahead and "distil" not in ahead
    assert "tagger-3" in user("delete --document 7 --purge")


def test_labels_teach_what_they_can_and_no_scored_text_is_learnt_from(user, learnt):
    rng = random.Random(3)
    # Only the labels know that a "kite" goes with mitral stenosis.
    clues = {"D3": "otter", "D4": "kite"}
    senses = [rng.choice(list(clues)) for _ in range(60)]
    user.write(
        "set.jsonl",
        [example(n, f"Case {n}: a {clues[each]} and MS.", "MS", "MS", each) for n, each in enumerate(senses)],
    )
    user.write(
        "seen.jsonl", [example(f"s{n}", text, "MS", "MS", "D3") for n, text in enumerate(corpus()[:20])]
    )
    user("ingest labels set.jsonl --dataset set")
    user("ingest labels seen.jsonl --dataset other --split test")
    assert json.loads(user("evaluate senses --dataset set --json"))["accuracy"] < 0.9
    report = user("learn --dataset set --no-tagger")
    assert "senses-2 is now active: it learnt from labels" in report
    assert "documents 130" in " ".join(report.split())
    assert json.loads(user("evaluate senses --dataset set --json"))["accuracy"] == 1
    report = user("learn --minutes 0.1 --no-tagger")
    assert "senses-2 stays active: it learnt from labels" in report and "linker-3 is now active" in report


def test_the_tenth_that_training_holds_out_is_not_learnt_from(user, learnt):
    user.write("seen.jsonl", [example(n, text, "MS", "MS", "D3") for n, text in enumerate(corpus()[:20])])
    user("ingest labels seen.jsonl --dataset seen --split train")
    assert "documents 148" in " ".join(user("learn --no-tagger").split())


def test_a_tagger_that_had_no_time_to_learn_is_not_activated(user, learnt, monkeypatch):
    user.write("set.jsonl", tagged(300))
    user("ingest labels set.jsonl --dataset set")
    line = f"learn --dataset set --encoder {_made['encoder']}"
    monkeypatch.setattr("medgloss.flows.learn.fit_tagger", lambda *given: fit_tagger(*given[:3], 1e-6))
    assert "tagger-2 is kept, and not activated: its F1 is only" in user(line)
    monkeypatch.setattr("medgloss.flows.learn._TRAINING_SHARE", 0)
    assert "the time was up" in user(line)
    assert user.sql(TAGGERS) == [("tagger-1",)]
