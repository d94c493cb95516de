import gzip

import pytest

from medgloss.errors import MedglossError
from medgloss.readers.terminologies.options import DEFAULT_TERMINOLOGY_OPTIONS
from medgloss.readers.terminologies.read import default_terminology


def test_obo(load, samples):
    release = load(samples / "terms.obo")
    assert (release.name, release.version, release.rejects) == ("xo", "2026-03-01", [])
    assert [row[1:3] for row in release["concepts"]] == [
        ("All", "All"),
        ("Finding", "Finding"),
        ("Modifier", "Modifier"),
        ("Café-au-lait spot", "Finding"),
        ("Left", "Modifier"),
    ]
    assert release["concepts"][3][4] == 'A "milky coffee" patch: flat, and brown.'
    assert release.names_of("XO:4") == ["Café-au-lait spot", "CAL spot"]
    assert release["relations"][2:4] == [
        ("XO:4", "parent", "XO:2", None, "xo"),
        ("XO:4", "related", "XO:5", "has_modifier", "xo"),
    ]
    assert release["codes"] == [("XO:4", "MSH", "D019080")]
    assert release["retired"] == [("XO:40", "XO:4"), ("XO:6", "XO:4")]


def test_obo_names_keep_braces_and_marks_that_are_no_trailers(load, write):
    names = ["2-{[(a)]oxy}acid", "Kung!San type", "1,2:3,4-diepoxy {b}"]
    stanzas = [f'[Term]\nid: X:{n}\nname: {name} {{source="Y"}} ! note\n' for n, name in enumerate(names)]
    assert [row[1] for row in load(write("x.obo", "".join(stanzas)))["concepts"]] == names


def test_obo_rejects_by_line(load, write):
    text = '[Term]\nid: X:1\nname: a\nstray\nsynonym: "open\n[Term]\nname: b\n[Term]\nid: X:3\n'
    release = load(write("x.obo", text))
    assert (release.name, release.ids) == ("x", ["X:1"])
    assert [row[1:] for row in release.rejects] == [
        ("line 4", "the line is not a tag, a colon and a value"),
        ("line 5", "the synonym is not in a pair of quotes"),
        ("line 6", "the term has no id"),
        ("line 8", "the term has no name"),
    ]


def test_obo_survives_a_cycle(load, write):
    stanzas = [f"[Term]\nid: X:{n}\nname: n{n}\nis_a: X:{up}\n" for n, up in [(1, 1), (2, 1), (2, 3), (3, 2)]]
    assert [row[2] for row in load(write("x.obo", "".join(stanzas)))["concepts"]] == ["n1"] * 3


@pytest.mark.parametrize(("ontology", "ids"), [("mondo", ["MONDO:1"]), ("efo", ["BFO:1", "MONDO:1"])])
def test_mondo_leaves_out_the_terms_that_it_only_cites(load, write, ontology, ids):
    terms = "[Term]\nid: BFO:1\nname: process\n[Term]\nid: MONDO:1\nname: asthma\nis_a: BFO:1\n"
    release = load(write("x.obo", f"format-version: 1.2\nontology: {ontology}\n{terms}"))
    assert (release.ids, release["relations"]) == (ids, [("MONDO:1", "parent", "BFO:1", None, ontology)])


def test_the_default_has_phenotypes_and_no_modifiers(load):
    release = load(default_terminology(), **vars(DEFAULT_TERMINOLOGY_OPTIONS))
    names = set(release.tables["names"]["name"])
    assert release.name == "hp"
    assert {"Seizure", "Hypertension", "Headache"} <= names
    assert not {"All", "Left", "Mild", "Chronic", "Frequent", "Onset", "Sporadic"} & names


def test_mesh_descriptors_and_supplements_make_one_release(load, samples, write):
    packed = write("supp2026.gz", gzip.compress((samples / "supp2026.xml").read_bytes()))
    release = load(samples / "desc2026.xml", packed)
    assert (release.name, release.version, release.rejects) == ("mesh", "2026", [])
    assert release["concepts"] == [
        ("C900004", "Lermoyez syndrome", "Disease", ["Disease"], "Hearing returns with the attack."),
        ("D900001", "Ear Diseases", "Disease", ["Disease"], None),
        (
            "D900002",
            "Ménière Disease",
            "Disease",
            ["Disease", "Psychology"],
            "Vertigo & tinnitus, in attacks.",
        ),
        ("D900003", "Betahistine", "Chemical", ["Chemical"], None),
    ]
    assert release.names_of("D900002") == ["Ménière Disease", "Aural Vertigo", "Unilateral Hydrops"]
    assert [row[:4] for row in release["relations"]] == [
        ("D900002", "related", "D900003", "see_also"),
        ("D900002", "parent", "D900001", None),
        ("C900004", "parent", "D900002", "mapped_to"),
    ]
    assert release["codes"][-2:] == [("D900003", "CAS", "5638-76-6"), ("D900003", "tree_number", "D03.7")]


def test_mesh_rejects_a_record_with_no_id(load, samples, write):
    text = (samples / "desc2026.xml").read_text().replace("D900001", "")
    release = load(write("desc.xml", text))
    assert (release.ids, release.rejects) == (
        ["D900002", "D900003"],
        [("desc.xml", "line 4", "the record has no id")],
    )


def test_mesh_is_refused_cut_off_or_from_two_years(load, samples, write):
    content = (samples / "desc2026.xml").read_bytes()
    with pytest.raises(MedglossError, match=r"desc.xml, line \d+: is cut off"):
        load(write("desc.xml", content[:-200]))
    with pytest.raises(MedglossError, match="two releases, 2025 and 2026"):
        load(write("desc2025.xml", content), samples / "supp2026.xml")
