import json
import random

import pytest

from tests.tiny_encoders import write_encoder

FRAMES = [
    "She has {} now.",
    "We treated the {} well.",
    "After a week, {} was found.",
    "No {} was seen today.",
]
ILLNESSES = {"gout": "D1", "asthma": "D2", "sore knee": None}
CLUES = {"D3": "nerve brain lesions relapse myelin".split(), "D4": "valve murmur heart atrium echo".split()}


def example(id_, text, word, label, concept_id):
    span = {"start": text.index(word), "end": text.index(word) + len(word), "label": label}
    return {"id": id_, "text": text, "spans": [span | ({"concept_id": concept_id} if concept_id else {})]}


def tagged(count, first=0):
    rng = random.Random(first)
    words = rng.choices(list(ILLNESSES), k=count)
    return [
        example(f"t{n}", f"Day {n}. {rng.choice(FRAMES).format(word)}", word, "Illness", ILLNESSES[word])
        for n, word in enumerate(words, first)
    ]


def splits(user, dataset="set"):
    return dict(user.sql(f"SELECT doc_id, split FROM splits WHERE dataset = '{dataset}'"))


def test_ingests_add_up_and_no_text_changes_its_split(user):
    user.write("a.jsonl", tagged(50))
    assert "35 train, 5 dev, 10 test" in user("ingest labels a.jsonl --dataset set")
    before = splits(user)
    user.write("a.jsonl", tagged(50)[5:] + tagged(20, 100))
    user("ingest labels a.jsonl --dataset set")
    after = splits(user)
    assert len(after) == 65
    assert all(after[f"t{n}"] == before[f"t{n}"] for n in range(5, 50))

    user.write("b.jsonl", [example("t5", "Another gout.", "gout", "Illness", "D1")])
    assert "suffix" in user("ingest labels b.jsonl --dataset set --split test")
    assert splits(user) == after | {"t5#2": "test"}
    assert user.sql("SELECT count(*) FROM labels") == [(66,)]
    user("delete --dataset set")
    assert splits(user) == {}


def test_a_tagger_is_trained_scored_and_used(user, monkeypatch):
    examples = tagged(120)
    user.write("train.jsonl", examples)
    user.write("test.jsonl", tagged(20, 50))
    write_encoder(user.folder / "tiny", [each["text"] for each in examples])
    user("ingest labels train.jsonl --dataset set --split train")
    assert "no test split" in user.fails("evaluate tagger --dataset set")
    user("ingest labels test.jsonl --dataset set --split test")
    assert "no tagger model" in user.fails("evaluate tagger --dataset set")
    assert "tagger-1 is now active" in user(
        "train tagger --dataset set --encoder tiny --epochs 30 --learning-rate 3e-3"
    )
    assert json.loads(user("evaluate tagger --dataset set --json"))["f1"] > 0.9
    assert user.sql("SELECT DISTINCT split FROM metrics WHERE metric = 'f1' ORDER BY 1") == [
        ("dev",),
        ("test",),
    ]

    user.write("notes.csv", "id,text\n1,Day 3. She has sore knee now.\n2,Day 4. She has gout now.\n")
    user("run notes.csv --terminology terms.csv")
    mentions = "SELECT text, label, concept_id FROM mentions ORDER BY doc_id"
    assert user.sql(mentions) == [("sore knee", "Illness", None), ("gout", "Illness", "D1")]
    assert json.loads(user("evaluate pipeline --dataset set --json"))["f1"] > 0.9
    user("annotate --profile fast")
    assert user.sql(mentions) == [("gout", "Disease", "D1")]

    monkeypatch.setattr("medgloss.tasks.shards.tag_spans", lambda *_: pytest.fail("the tagger ran again"))
    user.write("terms.csv", "concept_id,name\nK,sore knee\n")
    user("run notes.csv --terminology terms.csv")
    assert user.sql(mentions) == [("sore knee", "Illness", "K"), ("gout", "Illness", None)]
    user("models deactivate tagger-1")
    user("annotate")
    assert user.sql(mentions) == [("sore knee", None, "K")]


def test_annotate_picks_the_senses_that_evaluate_scores(user):
    rng = random.Random(0)
    examples = [
        example(f"s{n}", f"Case {n}: MS with {' '.join(rng.sample(CLUES[gold], 3))}.", "MS", "MS", gold)
        for n, gold in enumerate(list(CLUES) * 40)
    ]
    user.write("senses.jsonl", examples)
    user("ingest labels senses.jsonl --dataset set")
    assert "ingest terminology" in user.fails("train senses --dataset set --method lexical")
    user("ingest terminology terms.csv")
    assert "senses-1 is now active" in user("train senses --dataset set --method lexical")
    assert json.loads(user("evaluate senses --dataset set --json"))["accuracy"] == 1
    assert "by_term" in user("evaluate senses --dataset set --without-definitions")

    defined = {"id": "defined", "text": "Mitral stenosis (MS) with nerve brain lesions myelin."}
    user.write("notes.jsonl", [*({"id": each["id"], "text": each["text"]} for each in examples), defined])
    user("run notes.jsonl --profile fast")
    chosen = dict(user.sql("SELECT doc_id, concept_id FROM mentions WHERE text = 'MS'"))
    assert chosen == {each["id"]: each["spans"][0]["concept_id"] for each in examples} | {"defined": "D4"}
    assert user.sql("SELECT concept_id FROM sense_candidates WHERE doc_id = 's0' ORDER BY rank") == [
        ("D3",),
        ("D4",),
    ]


def test_substitute_makes_a_set_to_train_on(user):
    user.write("inventory.csv", "abbreviation,long_form\nRA,rheumatoid arthritis\nRA,right atrium\n")
    texts = ["Joints {} swell in rheumatoid arthritis.", "Blood {} fills the right atrium."]
    user.write("notes.jsonl", [{"id": n, "text": texts[n % 2].format(n)} for n in range(40)])
    user("ingest corpus notes.jsonl")
    assert "40 labels" in user("substitute --inventory inventory.csv --dataset made")
    assert user.sql("SELECT DISTINCT text FROM labels") == [("RA",)]
    user("train senses --dataset made --method lexical")
    assert json.loads(user("evaluate senses --dataset made --json"))["accuracy"] == 1


def test_tokens_and_word_vectors_follow_the_current_texts(user):
    words = "kidneys livers lungs hearts veins bones nerves glands joints muscles eyes".split()
    notes = [{"id": n, "text": "The " + " ".join(words)} for n in range(10)]
    user.write("notes.jsonl", [*notes, {"id": "x", "text": "Outdated " * 9}])
    user("ingest corpus notes.jsonl")
    assert "Preprocessed 11 documents" in user("preprocess")
    assert "Preprocessed 0 documents" in user("preprocess")
    user.write("notes.jsonl", [{"id": "x", "text": "Both kidneys."}])
    user("ingest corpus notes.jsonl")
    user("train word2vec --dimensions 8 --epochs 1")
    assert user.sql("SELECT token, start_char FROM tokens WHERE doc_id = 'x'") == [("kidney", 5)]
    assert sorted(user.sql("SELECT word, len(vector) FROM word_vectors")) == sorted(
        (word[:-1], 8) for word in words
    )
