import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medgloss.senses.rewriting import abbreviate, without_definitions
from tests.senses import world


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Acute myocardial infarction (*MI*) kills.", "Acute MI kills."),
        (
            "Myocardial infarctions rose. In myocardial infarction (MI), *MI* pain.",
            "MI rose. In MI, MI pain.",
        ),
        ("After *MI* (myocardial infarction), rest.", "After MI, rest."),
        ("Myocardial infarction (*MI*; n = 4) fell.", "MI (n = 4) fell."),
        ("They took phencyclidine (*PCP*) daily.", "They took PCP daily."),
        ("🙂 Heart failure (HF) after *MI*.", "🙂 Heart failure (HF) after MI."),
    ],
)
def test_a_terms_own_definition_is_removed(text, expected):
    found = without_definitions(world.marked((text, None)))
    doc, start, end, _ = found.instances.row(0)
    assert found.texts[doc] == expected
    assert expected[start:end] == text.split("*")[1]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.sampled_from(["<long>", "MI", " (", ")", " ", ";", "β🙂"]), max_size=14))
def test_offsets_point_at_the_short_forms(parts):
    text = "".join(parts)
    starts = [at for at in range(len(text)) if text.startswith("<long>", at)]
    rewritten, places = abbreviate(text, [(at, at + 6, "MI") for at in starts])
    assert [rewritten[at : at + 2] for at in places] == ["MI"] * len(starts)
    assert "<long>" not in rewritten
