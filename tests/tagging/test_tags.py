from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medgloss.neural.checkpoint import Checkpoint
from medgloss.neural.ragged import Ragged
from medgloss.tagging.decoding import decode_names
from medgloss.tagging.spans import span_table
from medgloss.tagging.tags import IGNORED, place_spans, span_confusions, span_keys, token_tags
from medgloss.tagging.variation import swap_mentions
from medgloss.tagging.words import split_words
from tests.tagging.marked import parse, spans_table
from tests.tiny_encoders import write_encoder

LABELS = ["Disease", "Drug"]
MARKED = [
    "[Methotrexate|Drug]-induced [heart failure|Disease] (see [β-carotene|Drug]).¶[cafe\u0301|Drug] 🙂",
    "",
    "患者服用[阿司匹林|Drug]后[头痛|Disease]缓解。",
    "[tin|Drug] [zinc|Drug] [gout|Disease]¶[flu|Disease] [SEP] a b c d e f g h [rheumatic fever|Disease]",
]
KINDS = ["bert", "roberta", "xlnet"]


@pytest.fixture(scope="module")
def words_of(tmp_path_factory):
    @cache
    def tokeniser(architecture):
        # Spaces keep Chinese characters apart in the vocabulary, as a Chinese encoder has them.
        texts = [" ".join(text) if "患" in text else text for text in parse(MARKED).texts]
        folder = write_encoder(tmp_path_factory.mktemp(architecture), texts, architecture)
        return Checkpoint.find(folder).tokeniser(max_tokens=12)

    return lambda texts, kind="bert": split_words(texts.texts, texts.sentences, tokeniser(kind))


def encode_spans(words, spans, labels):
    placed, altered = place_spans(words, spans, labels, flat=True)
    return token_tags(words, placed), altered


def decode_spans(words, logits, labels, threshold):
    return span_table(words, decode_names(words, logits[words.tokens], words.n_pieces, threshold), labels)


def logits_of(words, texts):
    return 20.0 * np.eye(5)[np.maximum(encode_spans(words, texts.spans, LABELS)[0], 0)]


def decoded(words, logits):
    return span_keys(decode_spans(words, logits, LABELS, 0.4))


@pytest.mark.parametrize("kind", KINDS)
def test_spans_survive_tags_and_windows(words_of, kind):
    texts = parse(MARKED)
    words = words_of(texts, kind)
    assert len(words.windows.tokens.lengths) > len(texts.sentences)
    assert not encode_spans(words, texts.spans, LABELS)[1]
    assert decoded(words, logits_of(words, texts)) == span_keys(texts.spans)


@pytest.mark.parametrize("kind", KINDS)
@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.lists(st.text("ab 1-\n¶é\u0301\u200b\x00头🙂İﬁ", max_size=30), min_size=1, max_size=3),
    st.integers(0, 99),
)
def test_any_logits_give_ordered_spans_within_sentences(words_of, kind, marked, seed):
    texts = parse([*marked, "a"])
    words = words_of(texts, kind)
    logits = 3 * np.random.default_rng(seed).normal(size=(len(words.windows.sources), 5))
    previous = (0, 0)
    for span in decode_spans(words, logits, LABELS, 0.4).to_pylist():
        doc, start, end = span["doc"], span["start_char"], span["end_char"]
        text = [*marked, "a"][doc][start:end]
        assert previous <= (doc, start) and len(text) == end - start > 0
        assert text == text.strip() and "¶" not in text
        assert 0.4 < span["score"] <= 1
        previous = doc, end


def test_spans_that_tags_cannot_hold_are_counted(words_of):
    texts = parse(["rheumatic fever  zinc tin¶gout"])
    spans = [(0, 15), (10, 15), (15, 17), (17, 20), (22, 30)]
    _, altered = encode_spans(words_of(texts), spans_table((0, *each, "Drug") for each in spans), LABELS)
    assert altered == {"overlapping": 1, "without_words": 1, "inside_words": 1, "across_sentences": 1}


@pytest.mark.parametrize(
    ("tagged", "wanted"),
    [
        (
            ["[Zinc|Drug] a¶b [zinc|Drug] c zinc", "zinc"],
            ["[Zinc|Drug] a¶b [zinc|Drug] c [zinc|Drug]", "zinc"],
        ),
        (["[tin|Drug] a tin b tin c tin"], ["tin a tin b tin c tin"]),
        (["[tin|Drug] a [tin|Disease] b [tin|Drug]"], ["[tin|Drug] a [tin|Drug] b [tin|Drug]"]),
        (["[NO|Drug] a [NO|Drug] no"], None),
        (["[fever|Disease] a [rheumatic fever|Disease] b [fever|Disease]"], None),
        (["[heart failure|Disease] a [heart failure|Disease] heart¶failure"], None),
    ],
)
def test_a_name_gets_one_verdict_in_its_document(words_of, tagged, wanted):
    texts = parse(tagged)
    words = words_of(texts)
    assert decoded(words, logits_of(words, texts)) == span_keys(parse(wanted or tagged).spans)


def test_swapped_mentions_keep_their_label_and_their_context(words_of):
    texts = parse(["a [tin|Drug] b [gout|Disease]", "[β-zinc|Drug] c", "a b c d e f g h [tin|Drug] a"] * 9)
    words = words_of(texts)
    tokens, tags = words.windows.tokens, encode_spans(words, texts.spans, LABELS)[0]
    tokens = Ragged(np.column_stack([tokens.values, tags]), tokens.lengths)
    new, new_tags = swap_mentions(tokens, tags, share=1.0, max_tokens=12, rng=np.random.default_rng(0))
    assert not np.array_equal(new.lengths, tokens.lengths)
    assert new.lengths.max() <= 12 and (new_tags[new.firsts] == IGNORED).all()
    assert np.array_equal(new.values[new_tags <= 0], tokens.values[tags <= 0])
    assert np.array_equal(new.values[:, 1], new_tags)
    assert np.array_equal(np.unique(new.values, axis=0), np.unique(tokens.values, axis=0))


def test_confusions_pair_spans_by_their_offsets():
    gold = {(0, 0, 3, "Drug"), (0, 4, 8, "Drug"), (1, 0, 3, "Disease")}
    found = {(0, 0, 3, "Drug"), (0, 4, 8, "Disease"), (1, 0, 2, "Disease")}
    assert {tuple(row.values()) for row in span_confusions(found, gold)} == {
        ("Drug", "Drug", 1),
        ("Drug", "Disease", 1),
        ("Disease", None, 1),
        (None, "Disease", 1),
    }
