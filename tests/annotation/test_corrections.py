import polars as pl
import pytest

from medgloss.annotation.annotator import Annotator
from medgloss.annotation.corrections import MOST_CORRECTIONS, read_corrections
from medgloss.annotation.corrector import Corrector
from medgloss.errors import MedglossError
from medgloss.terminology.terms import find_terms
from medgloss.text.batch import TextBatch
from medgloss.text.spans import SPAN
from medgloss.text.tokens import with_text


def corrected(terminologies, corrections, *texts, tagged=()):
    batch = TextBatch(pl.Series(texts))
    mentions = Annotator(terminologies).annotate(batch).mentions
    spans = [
        {"doc": 0, "start_char": texts[0].index(text), "end_char": texts[0].index(text) + len(text)}
        | {"label": "Illness", "span_score": 0.5, "method": "unlinked"}
        for text in tagged
    ]
    mentions = pl.concat([mentions, pl.DataFrame(spans, mentions.schema)])
    found = Corrector(corrections, terminologies).correct(mentions, batch, find_terms(batch.tokens))
    return with_text(found, batch.strings).sort(*SPAN, "concept_id")


def links(*arguments, **options):
    return corrected(*arguments, **options).select("text", "concept_id").rows()


def test_a_blocked_name_goes_in_every_spelling_but_stays_in_a_longer_one(terminology):
    text = "Heart failure, HEART-FAILURES, acute heart failure and gout."
    assert links([terminology], [("heart failure", None)], text) == [
        ("acute heart failure", "ahf"),
        ("gout", "gout"),
    ]


def test_a_blocked_phrase_hides_the_names_inside_it(terminology):
    assert links([terminology], [("lithium battery", None)], "A lithium battery; lithium.") == [
        ("lithium", "lithium")
    ]


def test_a_pin_settles_an_ambiguous_name(terminology):
    found = corrected([terminology], [("MS", "stenosis")], "MS was severe for 20 ms.")
    assert found.select("text", "concept_name", "label", "score", "method", "terminology").rows() == [
        ("MS", "mitral stenosis", "Disease", 1.0, "pinned", "terms")
    ]


def test_a_pinned_name_that_no_terminology_has_is_found_in_place_of_shorter_ones(terminology):
    pins = [("toe pain attack", "gout"), ("痛风", "gout"), ("failure", "pain")]
    assert links([terminology], pins, "Toe pain attacks, pain, heart failure.", "患痛风三年") == [
        ("Toe pain attacks", "gout"),
        ("pain", "pain"),
        ("heart failure", "hf"),
        ("痛风", "gout"),
    ]


def test_a_name_may_be_pinned_to_several_concepts(terminology):
    pins = [("gouty anemia", "anemia"), ("gouty anemia", "gout"), ("Gouty anaemia", "OMIM:1")]
    assert [concept for _, concept in links([terminology], pins, "A gouty anemia.")] == ["anemia", "gout"]


def test_a_correction_for_the_very_case_beats_one_for_any(terminology):
    assert links([terminology], [("COLD", "hf"), ("cold", None)], "A cold, Cold or COLD.") == [("COLD", "hf")]


def test_a_defined_short_form_follows_its_long_form(terminology):
    texts = "Mitral stenosis (MS) is rare.", "Podagra attack (PA) hurts.", "Heart failure (HF) kills."
    corrections = [("MS", "ms"), ("podagra attack", "gout"), ("heart failure", None)]
    assert [concept for _, concept in links([terminology], corrections, *texts)] == [
        *["stenosis"] * 2,
        *["gout"] * 2,
    ]


def test_a_tagger_s_spans_are_corrected_and_keep_their_label(terminology):
    text = "Acute podagra flare and malaise."
    tagged = ["Acute podagra flare", "podagra", "malaise"]
    found = corrected([terminology], [("podagra", "gout"), ("malaise", None)], text, tagged=tagged)
    assert found.select("text", "concept_id", "label", "span_score").rows() == [
        ("Acute podagra flare", None, "Illness", 0.5),
        ("podagra", "gout", "Illness", 0.5),
    ]


def test_a_pin_replaces_the_links_of_every_terminology(terminology, make_terminology):
    other = make_terminology("concept_id,name\nX1,gout\nX2,podagra\n", "other")
    found = corrected([terminology, other], [("gout", "X2")], "gout")
    assert found.select("concept_id", "terminology").rows() == [("X2", "other")]


def test_a_pinned_mention_is_asserted_and_has_no_candidates_left(terminology):
    corrector = Corrector([("MS", "ms"), ("cold", None)], [terminology])
    found = Annotator([terminology], corrector=corrector).annotate(TextBatch(pl.Series(["No MS or cold."])))
    assert found.mentions.select("text", "concept_id", "negated").rows() == [("MS", "ms", True)]
    assert found.candidates.is_empty()


def test_whole_strings_are_looked_up(terminology):
    corrector = Corrector([("podagra", "gout"), ("SAD", None)], [terminology])
    found = corrector.lookup(pl.Series(["sad", "Podagras", "SAD", "acute podagra", ""]))
    assert found.select("query", "concept_id").rows() == [(1, "gout"), (2, None)]


@pytest.mark.parametrize(
    "content",
    [
        "name,action,concept_id\ncold,block,\nMénière,pin,meniere\n",
        "Fixes\r\n\r\nName;Action;Concept ID;Why\r\n Ménière ;;meniere;typo\r\n;;;\r\ncold;BLOCK;;\r\n",
        "name\taction\tconcept_id\ncold\tblock\t\ncold\tblock\t\nMénière\tPin\tmeniere\n".encode("utf-16"),
        "name,action,concept_id\ncold,block\nMénière,pin,meniere\n",
    ],
)
def test_tables_are_read_as_people_save_them(write, terminology, content):
    path = write("corrections.csv", content)
    assert read_corrections(path, [terminology]) == [("Ménière", "meniere"), ("cold", None)]


@pytest.mark.parametrize("content", [None, "", "\n", "name,action,concept_id\n"])
def test_no_table_and_an_empty_one_correct_nothing(write, tmp_path, terminology, content):
    path = tmp_path / "corrections.csv" if content is None else write("corrections.csv", content)
    assert read_corrections(path, [terminology]) == []


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("gout,pin,gout\ncold,pin,D404", "line 3: no terminology has the concept 'D404'"),
        ("cold,ignore,", "line 2: the action is neither"),
        ("cold,,", "line 2: the action is neither"),
        ("cold,pin,", "line 2: a pin has no concept_id"),
        ("cold,block,chill", "line 2: a block has a concept_id"),
        (",pin,gout", "line 2: the row has no name"),
        ("--,block,", "line 2: the name has no letter"),
        ("cold,block,\nColds,pin,chill", "line 3: the name is both blocked and pinned"),
        ("cold, common,pin,cold", "line 2: the row has 4 cells"),
        ("cold,block,\n" * (MOST_CORRECTIONS + 1), "more than 10,000 rows"),
    ],
    ids=lambda value: value[:20],
)
def test_a_faulty_row_is_named(write, terminology, rows, message):
    with pytest.raises(MedglossError, match=f"corrections.csv.*{message}"):
        read_corrections(write("corrections.csv", f"name,action,concept_id\n{rows}\n"), [terminology])
