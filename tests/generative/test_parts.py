import random

import numpy as np
import polars as pl
import pytest

from medgloss.errors import MedglossError
from medgloss.linking.generative.candidates import KEPT, TRUSTED, find_candidates
from medgloss.linking.generative.catalogue import Catalogue, spelling
from medgloss.linking.generative.categories import categories_of
from medgloss.linking.generative.filter import Filter
from medgloss.linking.generative.generator import PSEUDO_TERMS
from medgloss.linking.generative.options import HELP, GenerativeOptions
from medgloss.linking.generative.reranker_training import contrasts
from medgloss.linking.generative.scoring import PRIOR, choose, fit_weights, probabilities
from medgloss.linking.generative.vocabulary import END, UNKNOWN, Vocabulary, common_words, read_lexicon


def catalogue(*concepts):
    """Each concept is an id, a category, and its names."""
    rows = [(id, category, names[0], name) for id, category, *names in concepts for name in names]
    names = pl.DataFrame(rows, ["concept_id", "category", "term", "name"], orient="row").sort("concept_id")
    return Catalogue(names.drop("name").unique(maintain_order=True), names)


@pytest.mark.parametrize(
    ("parents", "expected"),
    [
        ("", "....."),
        ("ba cb ed", "aaadd"),
        ("ba dc", "aacc."),
        ("ba cb db ed", "....."),
        ("ba ca db ec", ".bcbc"),
        ("ab ba ca ed", "aaadd"),
        ("ca cb db az", "abab."),
    ],
    ids=["flat", "deep", "loner", "one branch", "one root", "cycle", "two parents and a missing one"],
)
def test_categories(parents, expected):
    rows = [(child, "parent", parent) for child, parent in parents.split()] + [("e", "part_of", "a")]
    relations = pl.DataFrame(rows, ["concept_id", "relation", "related_id"], orient="row")
    found = "".join(each or "." for each in categories_of(pl.Series(list("abcde")), relations.lazy()))
    assert found == expected


def test_the_segmenter_takes_the_longest_word_and_reads_back_what_it_wrote():
    vocabulary = Vocabulary.of(["43", ""], ["胃切开取石术(a.b)"], ["切开", "切开取石", "a.b"])
    marked = pl.select(
        vocabulary.marker(pl.lit("43")) + "胃切开取石术" + vocabulary.marker(pl.lit("")) + "(a.b)"
    )
    characters, words = (vocabulary.targets(marked.to_series(), each).values for each in (0, 1))
    assert [vocabulary.tokens[each] for each in words[1:4]] == ["胃", "切开取石", "术"]
    assert (len(characters), len(words)) == (14, 9)
    assert vocabulary.terms(characters) == vocabulary.terms(words) == [("43", "胃切开取石术"), ("", "(a.b)")]
    assert vocabulary.sources(pl.Series(["a肝b"]), 1).values[[2, 4]].tolist() == [UNKNOWN, END]


def test_no_text_can_spell_a_marker():
    text = pl.lit(" Ｘ光\U000f0007\n\x00Ménière ")
    assert pl.select(spelling(text)).item() == "x光 meniere"


def test_lexicons(write):
    names = pl.Series(["甲状腺切除术", "甲状腺活检", "renal cyst", "renal colic"])
    assert common_words(names, 5) == ["renal", "甲状腺"]
    assert sorted(read_lexicon(str(write("a.txt", "\ufeff肾盂\r\n\r\n Colon \r\n胃\r\n")))) == [
        "colon",
        "肾盂",
    ]
    words = "肾盂 输尿管 膀胱 切除术 活组织检查 胆囊".split()
    for encoding in ("gbk", "utf-16"):
        assert sorted(read_lexicon(str(write("b.txt", "\n".join(words).encode(encoding))))) == sorted(words)
    with pytest.raises(MedglossError, match=r"absent\.txt: does not exist"):
        read_lexicon("absent.txt")


def _lcs(a, b):
    lengths = np.zeros((len(a) + 1, len(b) + 1), int)
    for i, j in np.ndindex(len(a), len(b)):
        lengths[i + 1, j + 1] = (
            lengths[i, j] + 1 if a[i] == b[j] else max(lengths[i, j + 1], lengths[i + 1, j])
        )
    return lengths[-1, -1] / max(len(a), len(b))


@pytest.mark.parametrize("keep", [1, 3])
def test_the_filter_agrees_with_the_definition_of_lcs(keep):
    rng = random.Random(keep)

    def word():
        return "".join(rng.choices("ab胃肠术", k=rng.randint(1, 7)))

    concepts = [(f"{number:02}", "xyz"[number % 3], word(), word()) for number in range(12)]
    probes = [(word(), rng.choice([["x"], ["y", "z"], [None], ["gone"]])) for _ in range(30)]
    frame = pl.DataFrame(probes, {"text": pl.String, "categories": pl.List(pl.String)}, orient="row")
    found = Filter(catalogue(*concepts)).nearest(frame, keep=keep)
    for number, (text, categories) in enumerate(probes):
        scores = {
            id: max(_lcs(text, name) for name in names)
            for id, category, *names in concepts
            if category in categories or categories[0] in (None, "gone")
        }
        least = sorted(scores.values())[-keep]
        expected = sorted((-score, id) for id, score in scores.items() if score >= least and score > 0)
        assert found.filter(probe=number)["concept_id"].to_list() == [id for _, id in expected]


def test_the_first_granularity_gives_the_categories_and_the_count():
    filter = Filter(
        catalogue(("1", "x", "abc"), ("2", "x", "def"), ("3", "y", "defg"), ("4", "z", "q", "qr"))
    )
    pseudo_terms = pl.DataFrame(
        [(0, 0, "x", "abc", 0.5, 1), (0, 1, "y", "defg", 1, 1), (0, 1, "y", "abc", 1, 1)],
        PSEUDO_TERMS,
        orient="row",
    )
    found = find_candidates(pl.Series(["qr"]), pseudo_terms, filter, keep=1)
    assert found.select("concept_id", "kept_0", "trusted_0", "kept_1", "similarity", "count").rows() == [
        ("1", 1, 0.5, 1, 0, 1),
        ("2", 0, 0, 0.75, 0, 1),
        ("4", 0, 0, 0, 1, 1),
    ]


def test_negatives_are_the_ten_nearest_wrong_terms_of_the_category():
    near = [(f"{n:02}", "x", "a" * n) for n in range(1, 21)]
    filter = Filter(catalogue(*near, ("twin", "x", "a" * 20), ("far", "y", "a" * 19 + "b")))
    found = contrasts(pl.DataFrame({"string": ["a" * 20], "concept_ids": [["20", "19"]]}), filter)
    first = found.filter(probe=0)
    assert first["term"].str.len_chars().to_list() == [20, *range(18, 8, -1)]
    assert first["right"].to_list() == [True] + [False] * 10


def test_scores_are_calibrated():
    rng = np.random.default_rng(0)
    logits = rng.normal(size=4000)
    truth = 1 / (1 + np.exp(1 - 2 * logits))
    blank = dict.fromkeys([*KEPT, *TRUSTED, "similarity", "uses", "count"], 0.0)
    candidates = pl.DataFrame({"logit": logits}).with_columns(**blank).with_row_index("query")
    weights = fit_weights(candidates, (rng.random(4000) < truth).astype(float))
    assert np.abs(probabilities(candidates, weights).to_numpy() - truth).max() < 0.05
    assert fit_weights(candidates.clear(), np.zeros(0)) == PRIOR


def test_the_count_and_the_least_score_choose_and_ties_go_by_id():
    rows = [(0, "b", 0.6, 2), (0, "c", 0.9, 2), (0, "a", 0.6, 2), (1, "a", 0.05, 1), (2, "a", 0.9, 0)]
    found = choose(pl.DataFrame(rows, ["query", "concept_id", "score", "count"], orient="row"), min_score=0.1)
    assert found.filter("chosen").select("query", "concept_id").rows() == [(0, "c"), (0, "a")]


def test_options():
    assert set(HELP) == set(GenerativeOptions.__dataclass_fields__)
    for name, value in {"keep": 0, "min_score": float("nan"), "generator_width": 100}.items():
        with pytest.raises(MedglossError, match=f"--{name.replace('_', '-')} must be"):
            GenerativeOptions(**{name: value})
