import random
from pathlib import Path

import polars as pl
import pytest

from medgloss.assertion.flags import with_assertions
from medgloss.assertion.options import FLAGS, AssertionOptions, Cues
from medgloss.errors import MedglossError
from medgloss.frames import DOCUMENTS
from medgloss.storage.settings import read_settings
from medgloss.text.batch import TextBatch
from tests.assertion.marked_texts import asserted, faults, read

ADDED = ["section", *FLAGS, "cue"]


def _kinds():
    """The marked texts under each heading of kinds.txt."""
    groups = (Path(__file__).with_name("kinds.txt").read_text("utf-8")).removeprefix("# ").split("\n# ")
    lines = [group.splitlines() for group in groups]
    escapes = {"\\n": "\n", "\\r": "\r", "\\t": "\t"}
    return {kind: pl.Series(texts).str.replace_many(escapes).to_list() for kind, *texts in lines}


KINDS = _kinds()


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_wording_gets_its_flags(kind):
    assert faults(*KINDS[kind]) == []


def test_windows_line_ends_change_no_flag():
    texts = [text for texts in KINDS.values() for text in texts if "\n" in text and "\r" not in text]
    assert faults(*(text.replace("\n", "\r\n") for text in texts)) == []


@pytest.mark.parametrize(
    ("text", "cue"),
    [
        ("Denies «gout».", "denies"),
        ("Denies «gout», no «rash».", "no"),
        ("No  family\nhistory of «gout».", "no; family history of"),
        ("«Gout»: None", "none"),
        ("«Gout» (-)", "(-)"),
        ("PAST MEDICAL HISTORY:\n«Gout»", "past medical history"),
        ("否认«痛风»史", "否认; 史"),
        ("Has «gout».", None),
    ],
)
def test_the_nearest_cue_of_each_flag_is_named(text, cue):
    assert asserted(text)["cue"][-1] == cue


def test_headings_give_sections_however_they_are_set():
    found = asserted(
        "«a»\nHPI: «b»\n\n2. Past Medical History\n«c»\n\nTRAVEL\n«d»\n\n### Plan\n«e»",
        "EXAM:,HEENT: «f».,ABDOMEN: «g».,ALLERGIES: , «h».,CURRENT MEDICATIONS,1. «i».",
        "We plan «j». The family history was «k». Assessment/Plan - «l»\nLabs - «m»",
        "一、主诉\n«甲»\n现病史：«乙» 既往史：«丙»",
    )
    assert found["section"].to_list() == [
        *[None, "history_of_present_illness", "past_medical_history", None, "plan"],
        *["physical_examination", "physical_examination", "allergies", "medications"],
        *[None, None, None, "investigations"],
        *["chief_complaint", "history_of_present_illness", "past_medical_history"],
    ]


def test_the_source_s_sections_come_first_and_imply_flags():
    def parts(*rows):
        return [dict(zip(("label", "start_char", "end_char"), row, strict=True)) for row in rows]

    sections = [
        parts(("title", 0, 4), ("FamilyHistory", 10, 14)),
        [],
        parts(("inclusion_criteria", 0, 15), ("note", 16, 40)),
    ]
    found = asserted(
        "«gout» «gout» «gout»",
        "«gout»",
        "Allergies: «iron»\n«iron»\nPlan: «iron»",
        sections=pl.Series(sections, dtype=DOCUMENTS["sections"]),
    )
    assert found.select("section", "found").rows() == [
        *[("title", ""), (None, ""), ("FamilyHistory", "f"), (None, "")],
        *[("inclusion_criteria", "a"), ("note", ""), ("plan", "")],
    ]


def test_users_add_cues_and_headings_and_switch_them_off(write):
    settings = """
        [assertion]
        off = ["status post", "No", "denies {it|this}", "FH"]
        negated.before_list = ["{sine|sans}", "查无"]
        negated.after_name = ["NAD $"]
        negated.ends = ["sed"]
        headings = {family_history = ["Kin"], travel = ["Trips", "plan"]}
    """
    options = read_settings(write("medgloss.toml", settings)).assertion
    texts = [
        "Sine «fever|n», «cough|n» sed «rash». «Edema|n» NAD. 查无«水肿|n»。",
        "Status post «surgery». No «fever». «Cough»: no. Denies «rash|n». Denies this «itch».",
        "Kin: «gout|f»\nFH: «lupus»\nTrips: «malaria»\nPlan: «rest»",
    ]
    assert faults(*texts, options=options) == []
    assert asserted(texts[-1], options=options)["section"].to_list() == [
        "family_history",
        None,
        *["travel"] * 2,
    ]


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("{a|b", "brace"),
        ("", "empty"),
        ("{a|}", "empty"),
        ("\u200b", "empty"),
        ("<kin> has", "unknown class"),
        ("{a|b}" * 20, "more than"),
    ],
)
def test_a_faulty_cue_is_refused(pattern, message):
    with pytest.raises(MedglossError, match=message):
        AssertionOptions(family=Cues(before_list=(pattern,)))


def test_rows_keep_their_order_and_a_span_may_have_several():
    texts, mentions = read(["No «gout». «Rash».", "Allergic to «nickel@Chemical»."])
    mentions = pl.concat([mentions.reverse(), mentions.with_columns(semantic_type=pl.lit("Disease"))])
    found = with_assertions(mentions, TextBatch(pl.Series(texts)))
    assert found.drop(ADDED).equals(mentions)
    assert found["cue"].to_list() == ["allergic to", None, "no", "no", None, None]


@pytest.mark.parametrize("texts", [[], [""], ["no"], ["« »"], ["«no»"], ["«a»:", "« »"], ["denies:", "«x»"]])
def test_texts_with_next_to_nothing_flag_nothing(texts):
    found = asserted(*texts)
    assert set(ADDED) <= set(found.columns)
    assert not any(found["found"])


def test_a_text_s_flags_do_not_depend_on_its_batch():
    pieces = """no|denies|Denies:|if|mother|history of|ruled out|was|not|:|,|, or|.|?|(|)|-|[ ]|(-)|with
    |and|allergy|FAMILY HISTORY|Allergies|PLAN|none|#|1.|无|史|，|【|】|家族史|一、
    |«gout»|«Rash»|«a «no» b»|«发热»|x«y»z|«gout»|«RASH»"""
    chance = random.Random(0)
    words, gaps = [each.strip() for each in pieces.split("|")], [" ", " ", " ", "", "\n", "\n\n", "\t"]
    texts = [
        "".join(chance.choice(words) + chance.choice(gaps) for _ in range(chance.randrange(9)))
        for _ in range(4000)
    ]
    together = asserted(*texts)
    apart = asserted(*(each for text in texts for each in (text, "plain words"))).with_columns(
        pl.col("doc") // 2
    )
    assert together["cue"].count() > 300
    assert [
        texts[doc] for doc in together.join(apart, together.columns, "anti", nulls_equal=True)["doc"]
    ] == []
    for text in texts[:30]:
        assert asserted(text)[ADDED].equals(asserted("a", text, "b")[ADDED])
