import random

import polars as pl
import pytest

from medgloss.text.batch import TextBatch


def definitions(text):
    return TextBatch(pl.Series([text])).definitions.select("short_form", "long_form").rows()


@pytest.mark.parametrize(
    ("text", "short_form", "long_form"),
    [
        ("We measured serum amyloid A (SAA) daily.", "SAA", "serum amyloid A"),
        ("Some sick sinus syndrome (SSS) was seen.", "SSS", "sick sinus syndrome"),
        ("Rates of DVT (deep vein thrombosis) fell.", "DVT", "deep vein thrombosis"),
        ("The odds ratio (OR; 95% CI 1 to 2) was low.", "OR", "odds ratio"),
        ("Their quality of life (QoL) improved.", "QoL", "quality of life"),
        ("Adults took methotrexate [MTX] weekly.", "MTX", "methotrexate"),
        ("Rats drank 1,2-dichloroethane (DCE).", "DCE", "1,2-dichloroethane"),
        ("She has diabetes mellitus type 1 (T1DM).", "T1DM", "diabetes mellitus type 1"),
        ("We found the maximal velocity (Vmax) first.", "Vmax", "maximal velocity"),
        ("It came after kidney transplantation (KTx).", "KTx", "kidney transplantation"),
        ("We named it SLF (for slow leak factor).", "SLF", "slow leak factor"),
        ("Most adverse events (AEs) were mild.", "AEs", "adverse events"),
    ],
)
def test_definitions(text, short_form, long_form):
    assert definitions(text) == [(short_form, long_form)]


@pytest.mark.parametrize(
    "text",
    [
        "It was a high. Blood pressure (HBP) fell.",
        "There are two steps: (a) rest and (ii) fluids (see above).",
        "Half improved (n = 12), as did others (45%).",
        "The tablets came from one maker (Basel, Switzerland).",
        "The poly(A) tail was cut.",
        "(MI) opens the text.",
    ],
)
def test_ordinary_brackets_define_nothing(text):
    assert definitions(text) == []


def test_the_last_definition_before_a_use_holds():
    text = "PE rose. Pulmonary embolism (PE) and PEs. Physical examination (PE) next. PE done; OPEN, PE2."
    uses = TextBatch(pl.Series([text, "PE alone."])).uses.sort("start_char")
    assert uses["doc"].to_list() == [0] * 5
    assert uses["long_form"].to_list() == ["Pulmonary embolism"] * 3 + ["Physical examination"] * 2


def test_definitions_in_random_text_are_slices_of_it():
    rng = random.Random(0)
    pieces = [
        "acute",
        "renal",
        "failure",
        "ARF",
        "RF",
        "(ARF)",
        "(",
        ")",
        "[",
        "]",
        ",",
        ".",
        "İ",
        "😀",
        "（",
        "-",
    ]
    texts = [" ".join(rng.choices(pieces, k=30)) + " acute renal failure (ARF)" for _ in range(300)]
    batch = TextBatch(pl.Series(texts))
    assert batch.definitions["doc"].n_unique() == len(texts)
    for doc, short_form, long_form, short_start, long_start in batch.definitions.rows():
        assert texts[doc].startswith(short_form, short_start)
        assert texts[doc].startswith(long_form, long_start)
    assert all(texts[doc][start:end] == text for doc, start, end, text, _ in batch.uses.rows())


def test_thousands_of_short_forms_with_one_first_token_each_find_their_own_uses():
    text = " ".join(f"alpha{n} beta (A{n}B)" for n in range(1000, 6000)) + " A1234B"
    uses = TextBatch(pl.Series([text])).uses.sort("start_char")
    assert len(uses) == 5001
    assert uses["long_form"][-1] == "alpha1234 beta"
