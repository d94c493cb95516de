import random

import polars as pl
import pytest

from medgloss.evaluation.linking import link_gold_spans, score_links, set_scores
from medgloss.linking.links import as_queries
from medgloss.linking.model import CascadeModel
from medgloss.linking.spans import rank_spans
from medgloss.text.batch import TextBatch
from tests.linking.answers import answers, pairs

LINKED = {
    "HIGH BLOOD PRESSURE": ("htn", "name"),
    "breast cancer": ("breast", "variant"),
    "sporadic breast cancers": ("breast", "ngram"),
    "severe astma": ("asthma", "ngram"),
    "pnuemonia": ("pneumonia", "ngram"),
    "hypertensoin": ("htn", "ngram"),
    "type I diabetes mellitus, uncontrolled": ("dm1", "ngram"),
    "deficiency of the sixth complement": ("c6", "ngram"),
    "breast and ovarian cancer": ("breast ovary", "split"),
    "asthma; hypertension": ("asthma htn", "split"),
    "complement 6 and 7 deficiency": ("c6 c7", "split"),
    "head and neck cancer": ("neck", "variant"),
    "recurrent head and neck tumours": ("neck", "ngram"),
    "MS": ("ms", "name"),
    "阑尾切除术": ("47.0900", "name"),
    "右侧阑尾切除": ("47.0900", "ngram"),
    "腹腔镜胆囊切除术": ("51.2300", "ngram"),
    "胆囊切除术+阑尾切除术": ("47.0900 51.2200", "split"),
}
LOOK_ALIKES = [
    "lorlatinib",
    "lorlatinib ditosylate",
    "esomeprazole",
    "prednisolone",
    "methanol",
    "zinc sulfite",
    "insulin icodec",
    "dysphasia",
    "hyperkalemic paralysis",
    "non-Hodgkin lymphoma",
    "type 2 diabetes mellitus",
    "pancreatic cancer",
    "no pneumonia",
    "肾切除术",
]
NOISE = ["", " ", "?", "of", "and", "+", "a, b", "\0", "💊", "ß" * 200, "asthma " * 5000]


@pytest.fixture(scope="module")
def cascade(terms):
    return CascadeModel().cascade(terms)


def test_terms_link_with_no_training(cascade):
    assert answers(cascade, LINKED) == LINKED


def test_a_look_alike_is_no_link(cascade):
    assert answers(cascade, LOOK_ALIKES + NOISE) == dict.fromkeys(LOOK_ALIKES + NOISE)


@pytest.mark.parametrize("strings", [[], [""], ["?"], ["zzz"], ["asthma"]])
def test_a_batch_may_have_nothing_for_a_stage(cascade, strings):
    assert list(filter(None, answers(cascade, strings).values())) == [("asthma", "name")] * (
        "asthma" in strings
    )


def test_a_string_ranks_alike_in_any_batch(cascade):
    def ranks(strings):
        strings = pl.Series(strings)
        ranked = cascade.rank(as_queries(strings))
        return ranked.with_columns(query=strings.gather(ranked["query"])).sort("query", maintain_order=True)

    strings = [*LINKED, *LOOK_ALIKES]
    whole, some = ranks(strings), random.Random(0).sample(strings, 12)
    assert whole["score"].is_between(0, 1).all()
    assert whole.filter(pl.col("query").is_in(some)).equals(ranks(some))


@pytest.mark.parametrize(
    ("text", "spans", "expected"),
    [
        ("Mitral stenosis (MS) is rare. MS worsens.", ["MS"], ("stenosis", "definition")),
        ("Mitral stenosis (MS) is rare. Severe MS kills.", ["Severe MS"], ("stenosis", "ngram")),
        ("Mitral stenosis (MS) is rare.", ["Mitral stenosis (MS)"], ("stenosis", "name")),
        ("Myotonic dystrophy (DM) is rare.", ["Myotonic dystrophy", "DM"], ("md", "definition")),
        ("Mitral stenosis, or MS.", ["Mitral stenosis", "MS"], ("stenosis", "document")),
    ],
)
def test_a_document_explains_its_short_forms(cascade, text, spans, expected):
    rows = [(0, text.rindex(span), text.rindex(span) + len(span), span, []) for span in spans]
    columns = dict.fromkeys(["doc", "start_char", "end_char"], pl.Int32) | as_queries(pl.Series([""])).schema
    frame = pl.DataFrame(rows, columns, orient="row").rename({"string": "text"})
    chosen = rank_spans(TextBatch(pl.Series([text])), frame, cascade).filter("chosen")
    assert cascade.index.describe(chosen, "concept_id").select("concept_id", "method").row(-1) == expected


def test_sets_are_scored_strictly_leniently_and_as_chip2019_does():
    scores = set_scores([["a"], ["a", "b"], ["a"], [], []], [["a"], ["b", "c", "d", "e"], ["b"], [], ["a"]])
    assert scores == pytest.approx({"accuracy": 2 / 5, "chip_score": 2.25 / 5, "lenient_accuracy": 3 / 5})


def test_gold_spans_are_scored_by_id_or_by_name(cascade, terms):
    rows = [("astma", ["MESH:asthma"]), ("MS", ["stenosis"]), ("lorlatinib", []), ("new drug", ["gone"])]
    scores = score_links(link_gold_spans(pairs(rows), cascade, terms), ["asthma"])
    assert (scores["accuracy"], scores["recall_at_1"], scores["recall_at_5"]) == (0.5, 1 / 3, 2 / 3)
    assert (scores["unseen_accuracy"], scores["n_unseen"], scores["no_concept_accuracy"]) == (0, 2, 1)
    assert {"gold": "stenosis", "predicted": "ms", "count": 1} in scores["confusions"]
    named = pairs(
        [("右侧阑尾切除", ["阑尾切除术"]), ("胆囊切除术", ["胆囊切除术", "阑尾切除术"])], "concept_names"
    )
    scores = score_links(link_gold_spans(named, cascade, terms), [])
    assert (scores["accuracy"], scores["chip_score"]) == (0.5, 0.75)
