import json
import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from transformers import AutoModelForTokenClassification

from medgloss.errors import MedglossError
from medgloss.neural.checkpoint import Checkpoint
from medgloss.tagging.known_names import make_hints
from medgloss.tagging.options import TaggerOptions
from medgloss.tagging.short_forms import find_short_forms, follow_long_forms
from medgloss.tagging.spans import span_table
from medgloss.tagging.tagger import Tagger
from medgloss.tagging.tags import place_spans, span_keys, tag_names
from medgloss.tagging.training import train_tagger
from medgloss.tagging.words import split_words
from tests.tagging.marked import parse
from tests.tiny_encoders import write_encoder

NAMES = {
    "Disease": [
        "Heart Failure",
        "heart failure, congestive",
        "gout",
        "Anemia",
        "WAS",
        "头痛",
        "Crohn disease",
    ],
    "Animal": ["rat", "gout"],
}
KNOWN = parse(["[gout|D], [anemia|D] and [heart failure|D] in a [rat|D]"])


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return write_encoder(
        tmp_path_factory.mktemp("encoder"), ["we saw it", "头 痛", "abcdefghijklmnopqrstuvwxyz"]
    )


def words_of(texts, encoder):
    return split_words(texts.texts, texts.sentences, Checkpoint.find(encoder).tokeniser(max_tokens=16))


def marked(words, firsts, lasts):
    return {(words.docs[a], words.starts[a], words.ends[b], "D") for a, b in zip(firsts, lasts, strict=True)}


@pytest.mark.parametrize(
    "text",
    [
        "[Congestive heart-failure|D] and [anaemias|D] in a rat",
        "It was [WAS|D].¶heart¶failure",
        "有[头痛|D]。[Crohn disease|D]",
        "[Crohn's disease|D]",
        "- .",
    ],
)
def test_the_gazetteer_finds_the_longest_names_of_the_types_that_matter(encoder, terminology, text):
    hints, texts = make_hints(KNOWN, [terminology(NAMES)]), parse([text])
    words = words_of(texts, encoder)
    matches, _ = hints.gazetteer.look_up(words)
    assert hints.types == ["Disease"]
    assert marked(words, matches.firsts, matches.lasts) == span_keys(texts.spans)
    assert hints.tokens(words, find_short_forms(texts.texts, words)).values[:, 1:].max() < hints.n_rows


@pytest.mark.parametrize("names", [{}, {"Animal": ["rat", "?"]}])
def test_a_terminology_of_other_things_gives_no_gazetteer(terminology, names):
    assert make_hints(KNOWN, [terminology(names)]).gazetteer is None


def test_short_forms_point_to_their_long_form_within_their_document(encoder):
    texts = parse(["[H-F|D] came.¶We saw heart failure ([H-F|D]) twice.", "H-F again"])
    words = words_of(texts, encoder)
    short = find_short_forms(texts.texts, words)
    assert marked(words, short.firsts, short.lasts) == span_keys(texts.spans)
    assert marked(words, short.long_firsts, short.long_lasts) == {(0, 17, 30, "D")}


@pytest.mark.parametrize(
    ("tagged", "wanted"),
    [
        ("Heart [failure|D] (HF), HF-like", "Heart [failure|D] ([HF|D]), [HF|D]-like"),
        ("Heart rate ([HR|D]), [HR loss|D]", "Heart rate (HR), [HR loss|D]"),
        ("[Gout|D] pain ([GP|D]), GP", "[Gout|D] pain ([GP|D]), GP"),
        (
            "[Heart failure|D] (HF), [heart failure two|D] (HF-T)",
            "[Heart failure|D] ([HF|D]), [heart failure two|D] ([HF-T|D])",
        ),
        ("Heart rate (HR)", "Heart rate (HR)"),
    ],
)
def test_a_short_form_follows_its_long_form(encoder, tagged, wanted):
    texts = parse([tagged])
    words = words_of(texts, encoder)
    placed, _ = place_spans(words, texts.spans, ["D"], flat=True)
    short = find_short_forms(texts.texts, words)
    found = follow_long_forms((*placed.T, np.ones(len(placed))), short, len(words.starts))
    assert span_keys(span_table(words, found, ["D"])) == span_keys(parse([wanted]).spans)


def test_a_tagger_finds_unseen_names_in_its_own_gazetteer(encoder, terminology, tmp_path, monkeypatch):
    monkeypatch.setattr("medgloss.tagging.training._HEAD_RATE", 2e-2)
    rng = np.random.default_rng(0)
    names = ["".join(rng.choice(list("abcdefghij"), 3)) for _ in range(200)]
    names = list(dict.fromkeys(names))[:160]
    sentences = [
        f"we saw [{name}|D] it {other}" if n % 2 else f"we saw {other} it [{name}|D]"
        for n, (name, other) in enumerate(zip(names[::2], names[1::2], strict=True))
    ]
    train, dev = parse(sentences[:64]), parse(sentences[64:])
    options = TaggerOptions(encoder=str(encoder), epochs=12, learning_rate=3e-3)
    folder = tmp_path / "tagger"
    train_tagger(train, dev, options, folder, terminologies=[terminology({"Drug": names[::2]})])
    terminology({})
    assert span_keys(Tagger.load(folder).tag(dev.texts, dev.sentences)) == span_keys(dev.spans)
    (folder / "gazetteer.safetensors").unlink()
    with pytest.raises(MedglossError, match="Restore the folder"):
        Tagger.load(folder)


@pytest.mark.parametrize("precision", ["int8", "bf16"])
def test_a_folder_with_no_hints_and_only_the_first_settings_still_tags(encoder, tmp_path, precision):
    folder = shutil.copytree(encoder, tmp_path / "tagger")
    model = AutoModelForTokenClassification.from_pretrained(
        folder, id2label=dict(enumerate(tag_names(["D"])))
    )
    saw = Checkpoint.find(folder).tokeniser(max_tokens=8).split(["saw"]).ids[0]
    table = model.get_input_embeddings().weight.data
    table[:, 0], table[saw, 0] = -1, 1
    model.save_pretrained(folder)
    weight = torch.zeros(3, 32)
    weight[:2, 0] = torch.tensor([-5, 5])
    exits = {
        f"exits.{n}.{part}": each.clone()
        for n in (0, 1)
        for part, each in (("weight", weight), ("bias", torch.zeros(3)))
    }
    save_file(exits, folder / "model.exits.safetensors")
    settings = {
        "labels": ["D"],
        "max_tokens": 64,
        "threshold": 0.5,
        "confidence": 0.999,
        "int8_is_accurate": True,
    }
    (folder / "tagger.json").write_text(json.dumps(settings))
    texts = parse(["we [saw|D] it"])
    tagger = Tagger.load(folder, device="cpu", precision=precision)
    assert span_keys(tagger.tag(texts.texts, texts.sentences)) == span_keys(texts.spans)
