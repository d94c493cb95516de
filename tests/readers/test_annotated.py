import json

from medgloss.readers.batches import Reject
from medgloss.readers.bioc import parse_bioc
from medgloss.readers.pubtator import is_pubtator, parse_pubtator


def mentions(text):
    return [
        ([text.text[a:b] for a, b in found.spans], found.label, found.concepts) for found in text.annotations
    ]


def passage(offset, text, *spans):
    annotations = [
        {"infons": {"type": "Disease"}, "text": found, "locations": [{"offset": start, "length": length}]}
        for found, start, length in spans
    ]
    return {"offset": offset, "text": text, "annotations": annotations}


def test_pubtator(source):
    lines = [
        "1|t|Gout",
        "1|a|Urate | rose",
        "1\t0\t4\tGout\tDisease\tD1|D2\tgout|podagra",
        "1\t5\t10\tUrate\tChemical",
        "1\tAssociation\t6528\t1234\tNovel",
        "1|t|Asthma",
    ]
    first, second = parse_pubtator(source("\r\n".join(lines)))
    assert mentions(first) == [(["Gout"], "Disease", "D1|D2"), (["Urate"], "Chemical", None)]
    assert (second.doc_id, second.text, second.place) == ("1", "Asthma", "line 6")


def test_bad_pubtator_lines_are_rejected_and_their_record_kept(source):
    lines = [
        "1|t|Gout",
        "stray words",
        "2\t0\t4\tGout\tDisease",
        "1\t0\tx\tGout\tDisease",
        "1\t0\t4\tGout\tDisease",
    ]
    *rejects, text = parse_pubtator(source("\n".join(lines)))
    assert [reject.place for reject in rejects] == ["line 2", "line 3", "line 4"]
    assert mentions(text) == [(["Gout"], "Disease", None)]


def test_bioc_xml_with_sentences_and_a_discontinuous_mention(source):
    (text,) = parse_bioc(
        source(
            "<collection><document><id>1</id><passage><infon key='type'>body</infon><offset>0</offset>"
            "<sentence><offset>0</offset><text>Unwell.</text></sentence>"
            "<sentence><offset>9</offset><text>Renal or liver failure.</text><annotation>"
            "<infon key='type'>Disease</infon><infon key='MESH'>D1</infon><text>Renal failure</text>"
            "<location offset='9' length='5'/><location offset='24' length='7'/>"
            "</annotation></sentence></passage></document></collection>"
        )
    )
    assert (text.text, text.sections) == ("Unwell.  Renal or liver failure.", [("body", 0, 32)])
    assert mentions(text) == [(["Renal", "failure"], "Disease", "D1")]


def test_bioc_annotations_follow_a_passage_that_has_to_move(source):
    passages = [
        passage(0, "Title"),
        passage(5, "A gout", ("gout", 7, 4)),
        passage(10**8, "flu", ("flu", 10**8, 3)),
    ]
    (text,) = parse_bioc(source(json.dumps([{"documents": [{"id": 1, "passages": passages}]}])))
    assert text.text == "Title\nA gout\nflu"
    assert [spans for spans, _, _ in mentions(text)] == [["gout"], ["flu"]]


def test_bioc_offsets_in_bytes(source):
    documents = [
        {"id": "1", "passages": [passage(0, "α β gout", ("gout", 6, 4))]},
        {"id": "2", "passages": 7},
    ]
    text, reject = parse_bioc(source(json.dumps({"documents": documents})))
    assert text.annotations[0].spans == [(4, 8)]
    assert reject == Reject("record 2", "the BioC document has no valid passages")


def test_a_control_character_in_a_pubtator_offset_is_a_reject(source):
    reject, text = parse_pubtator(source(f"1|t|{'Gout ' * 40}\n1\t0\t4\x1d\tGout\tDisease\n"))
    assert (reject.place, text.annotations) == ("line 2", [])


def test_json_that_quotes_a_title_line_is_not_pubtator(source):
    assert not is_pubtator(source('{"id": "1", "text": "x|t|y", "spans": []}\n'))
