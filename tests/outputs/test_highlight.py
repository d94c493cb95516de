import random

from lxml import html

from medgloss.report.highlight import document_html, highlight


def marked(fragment):
    """The text, and for each mark's details the offsets that it covers."""
    root, covered = html.fragment_fromstring(fragment), {}

    def walk(element, at):
        start = at
        at += len(element.text or "")
        for child in element:
            at = walk(child, at) + len(child.tail or "")
        if element is not root:
            assert element.tag == "mark"
            covered.setdefault(element.get("data-details"), []).extend(range(start, at))
        return at

    walk(root, 0)
    return root.text_content(), covered


def test_marks_cover_their_spans_however_they_nest_and_cross():
    rng = random.Random(0)
    for _ in range(200):
        text = "".join(rng.choices(["a", " ", "<mark>", "</div>", "&lt;", '"', "\r\n", "𝛼", "病"], k=12))
        spans = {tuple(sorted(rng.sample(range(len(text) + 1), 2))) for _ in range(rng.randint(0, 7))}
        rows = [{"start_char": a, "end_char": b, "concept_id": f'"><i>{a}-{b}'} for a, b in spans]
        expected = {row["concept_id"]: list(range(row["start_char"], row["end_char"])) for row in rows}
        assert marked(highlight(text, rows, {})) == (text, expected)


def test_a_span_has_one_mark_for_all_of_its_concepts():
    span = {"start_char": 3, "end_char": 5, "label": "Disease", "negated": True, "cue": "no"}
    rows = [span | {"concept_id": f"D{n}", "concept_name": f"name {n}", "score": 1 / n} for n in (1, 2)]
    (details,) = marked(highlight("no MS", rows, {}))[1]
    assert details.split("\n") == [
        "name 1 · D1 · score 1.00",
        "name 2 · D2 · score 0.50",
        "Disease",
        "negated (cue: no)",
    ]


def test_a_notebook_gets_style_and_no_script():
    page = html.fromstring(document_html("<script>$x$", [{"start_char": 0, "end_char": 3}], "<script>"))
    assert page.xpath("//style") and page.xpath("//mark/text()") == ["<sc"] and not page.xpath("//script")
