import pytest

from medgloss.errors import MedglossError
from medgloss.readers.xml import iter_records, root_tag, text_of


def texts(source):
    return [text_of(record) for record in iter_records(source, "r")]


@pytest.mark.parametrize("doctype", ['SYSTEM "{}"', '[<!ENTITY % outer SYSTEM "{}"> %outer;]'])
def test_a_dtd_is_never_loaded(source, tmp_path, doctype):
    dtd = tmp_path / "broken.dtd"
    dtd.write_text("<!this would end the parse")
    assert texts(source(f"<!DOCTYPE a {doctype.format(dtd)}><a><r>&beta;-blocker</r></a>")) == ["β-blocker"]


def test_an_external_entity_is_never_loaded(source, tmp_path):
    (tmp_path / "outside").write_text("private")
    assert texts(source(f'<!DOCTYPE a [<!ENTITY x SYSTEM "{tmp_path}/outside">]><a><r>&x;</r></a>')) == [
        "&x;"
    ]


def test_entities_that_multiply_are_refused(source):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(8))
    with pytest.raises(MedglossError, match="passes a limit"):
        texts(source(f'<!DOCTYPE a [<!ENTITY e0 "ha">{entities}]><a><r>&e8;</r></a>'))


def test_deep_nesting_is_refused(source):
    with pytest.raises(MedglossError, match="256 levels"):
        texts(source("<r>" * 300 + "</r>" * 300))


def test_a_message_gives_the_line_and_not_the_text(source):
    with pytest.raises(MedglossError, match="given, line 2: is not well-formed") as error:
        texts(source("<a>\n<r>has <diabetes</r></a>"))
    assert "diabetes" not in str(error.value)


def test_earlier_records_are_freed(source):
    records = iter_records(source(f"<a>{'<r>x</r><other/>' * 1000}</a>"), "r")
    assert max(record.getparent().index(record) for record in records) <= 2


def test_root_tag(source):
    assert root_tag(source('<?xml version="1.0"?><!-- <b> --><!DOCTYPE x:a><x:a xmlns:x="urn:x"/>')) == "a"
    assert root_tag(source("id,text")) is None
