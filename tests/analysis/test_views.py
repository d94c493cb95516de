"""The views and macros, over mentions placed by hand: nested, doubly linked, and in two terminologies."""

import re
from datetime import date
from importlib.resources import files

import duckdb
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medgloss import frames, sql
from medgloss.assertion.options import FLAGS

# Terminology, id, names and parents. `local` shares D2, but its D1 is another thing.
CONCEPTS = [
    ("main", "D1", "diabetes|DM", ""),
    ("main", "D2", "type 2 diabetes|T2DM", "D1"),
    ("main", "D3", "brittle diabetes", "D1|D2"),
    ("main", "G1", "gout", ""),
    ("main", "M1", "multiple sclerosis|MS", ""),
    ("main", "M2", "mitral stenosis|MS", ""),
    ("main", "M3", "Ménière's disease", ""),
    ("main", "P1", "penicillin", ""),
    ("main", "B1", "breast cancer|gout", ""),
    ("main", "O1", "ovarian cancer", ""),
    ("main", "X1", "loop one", "X3"),
    ("main", "X2", "loop two", "X1|X2"),
    ("main", "X3", "loop three", "X2|outside"),
    ("local", "D1", "dental visit", ""),
    ("local", "D2", "adult diabetes|T2DM", ""),
]

# A span is `[text/concepts flags]`. A concept is `main`'s unless it starts with `local:`.
DOCUMENTS = [
    ("a", "1", "p1", "2026-01-05", "[[Diabetes/D1] of type 2/D2] and [gout/G1]. [Gout/G1] again."),
    ("b", "1", "p1", "2026-03-05", "No [diabetes/D1 negated]. Had [gout/G1 historical]. [MS/M1]"),
    ("a", "2", "p2", "2026-03-09", "Had [DM/D1 historical], now [T2DM/local:D2]. [MS/M2] [ms/]"),
    ("a", "3", "p3", "2026-02-01", "[Dental visit/local:D1]. [breast and ovarian cancer/B1,O1] [MS/]"),
    ("a", "4", "p3", "2026-02-02", "[DM/D1 uncertain] [DM/D1 family] [DM/D1 hypothetical] [DM/D1 unknown]"),
    ("a", "5", None, None, "[Brittle diabetes/D3 historical]. [penicillin/P1 allergy] [MS/] [wheeze/]"),
    ("a", "6", "p4", "2026-03-20", "[penicillin/P1 allergy negated] [penicillin/P1 allergy family]"),
]
DEFINED = [
    ("a", "3", "BP", "Blood pressure"),
    ("b", "1", "BP", "blood pressure"),
    ("a", "2", "MS", "mitral stenosis"),
]


def unmark(marked):
    text, opened, spans = "", [], []
    for piece in re.split(r"(\[|/[^\]]*\])", marked):
        if piece == "[":
            opened.append(len(text))
        elif piece.startswith("/"):
            concepts, *flags = piece[1:-1].split(" ")
            start = opened.pop()
            spans += [(start, len(text), concept, flags) for concept in concepts.split(",")]
        else:
            text += piece
    return text, spans


def tables():
    names = {(terminology, key): written.split("|") for terminology, key, written, _ in CONCEPTS}
    documents, mentions = [], []
    for corpus, doc_id, patient, day, marked in DOCUMENTS:
        text, spans = unmark(marked)
        owner = {"corpus": corpus, "doc_id": doc_id}
        documents.append(
            owner | {"text": text, "patient_id": patient, "date": day and date.fromisoformat(day)}
        )
        for start, end, concept, flags in spans:
            row = owner | {
                "start_char": start,
                "end_char": end,
                "text": text[start:end],
                "method": "unlinked",
            }
            if concept:
                key = tuple(f"main:{concept}".split(":")[-2:])
                row |= {"terminology": key[0], "concept_id": key[1], "concept_name": names[key][0]}
                row["method"] = "name"
            if flags != ["unknown"]:
                row |= {flag: flag in flags for flag in FLAGS} | {"affirmed": flags in ([], ["historical"])}
            mentions.append(row)
    owner = {"corpus": pl.String, "doc_id": pl.String}
    # A source's fields can have any name, such as those of a macro's parameters.
    fields = dict.fromkeys(("concept", "period", "body", "width", "mentions", "concepts", "hit"), pl.String)
    yield "documents", pl.DataFrame(documents, owner | frames.DOCUMENTS | fields)
    yield "mentions", pl.DataFrame(mentions, owner | frames.MENTIONS)
    yield "terminologies", pl.DataFrame({"name": ["main", "local"]})
    yield "abbreviations", pl.DataFrame(DEFINED, [*owner, "short_form", "long_form"], orient="row")
    for view, columns, rows in [
        ("concepts", "name semantic_type", [(*key, each[0], "Disease") for key, each in names.items()]),
        (
            "concept_names",
            "name preferred",
            [(*key, name, name == each[0]) for key, each in names.items() for name in each],
        ),
        (
            "concept_relations",
            "relation related_id",
            [(t, key, "parent", up) for t, key, _, parents in CONCEPTS for up in parents.split("|") if up]
            + [("main", "G1", "related", "D1")],
        ),
        ("concept_codes", "source code", [("main", "D2", "ICD10", "E11"), ("local", "D1", "CDT", "D0120")]),
        ("retired_concepts", "replaced_by", [("main", "OLD", "D2"), ("main", "GONE", None)]),
    ]:
        yield view, pl.DataFrame(rows, ["terminology", "concept_id", *columns.split()], orient="row")


@pytest.fixture(scope="module")
def rows():
    with duckdb.connect() as database:
        database.execute("CREATE SCHEMA stored")
        for name, frame in tables():
            database.register("frame", frame)
            database.execute(f"CREATE TABLE {name} AS FROM frame")
        for script in ("concepts.sql", "analysis.sql"):
            database.execute((files(sql) / script).read_text("utf-8"))
        yield lambda query, *parameters: database.execute(query, parameters).fetchall()


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("descendants('DIABETES')", "local:D2 main:D1 main:D2 main:D3"),
        ("descendants('D1')", "local:D1 local:D2 main:D1 main:D2 main:D3"),
        ("descendants('OLD')", "local:D2 main:D2 main:D3"),
        ("descendants('gout | brittle diabetes')", "main:D3 main:G1"),
        ("ancestors('D3')", "local:D2 main:D1 main:D2 main:D3"),
        ("ancestors('dental visit')", "local:D1"),
        ("descendants('X2')", "main:X1 main:X2 main:X3"),
        ("ancestors('X2')", "main:X1 main:X2 main:X3"),
        ("concepts_named('t2dm')", "local:D2 main:D2"),
        ("find_concepts('DISEASE  meniere')", "main:M3"),
        ("find_concepts('%')", ""),
    ],
)
def test_concepts_are_found_by_id_name_and_hierarchy(rows, call, expected):
    found = rows(f"SELECT terminology || ':' || concept_id FROM {call} ORDER BY 1")
    assert [key for (key,) in found] == expected.split()


def test_a_search_lists_each_concept_once_with_exact_names_first(rows):
    assert rows("SELECT concept_id, matched, exact FROM find_concepts('dm') WHERE terminology = 'main'") == [
        ("D1", "DM", True),
        ("D2", "T2DM", False),
    ]


@pytest.mark.parametrize("macro", ["descendants", "source_codes", "documents_affirming", "counts_over_time"])
@pytest.mark.parametrize(
    ("concept", "message"),
    [
        ("gout|diabtes", 'No concept has the id or name "diabtes"'),
        ("GONE", "No concept"),
        (None, "No concept"),
        ("ms", "several concepts of main. Give one id: M1, M2"),
    ],
)
def test_an_unknown_or_ambiguous_name_is_an_error_and_not_an_empty_answer(rows, macro, concept, message):
    with pytest.raises(duckdb.InvalidInputException, match=message):
        rows(f"FROM {macro}(?)", concept)


def test_source_codes_keep_to_the_terminology(rows):
    assert rows("SELECT source, code FROM source_codes('type 2 diabetes|diabetes')") == [("ICD10", "E11")]


def test_documents_affirming_gives_one_row_a_document(rows):
    query = "SELECT corpus, doc_id, concepts, only_historical, context FROM documents_affirming('diabetes')"
    assert sorted(rows(query)) == [
        ("a", "1", ["diabetes", "type 2 diabetes"], False, "«Diabetes of type 2» and gout. Gout again."),
        ("a", "2", ["adult diabetes", "diabetes"], False, "Had DM, now «T2DM». MS ms"),
        ("a", "5", ["brittle diabetes"], True, "«Brittle diabetes». penicillin MS wheeze"),
    ]
    assert rows("SELECT count(*), count(*) FILTER (affirmed) FROM mentions_of('diabetes')") == [(10, 5)]


def test_documents_and_patients_are_counted_once(rows):
    gout = "WHERE concept_id = 'G1' ORDER BY ALL"
    assert rows(f"SELECT corpus, doc_id, mentions, only_historical FROM document_concepts {gout}") == [
        ("a", "1", 2, False),
        ("b", "1", 1, True),
    ]
    assert rows(
        f"SELECT * EXCLUDE (terminology, concept_id, semantic_type) FROM patient_concepts {gout}"
    ) == [("p1", "gout", 2, 3, date(2026, 1, 5), date(2026, 3, 5), False)]
    assert rows(f"SELECT documents, patients, mentions FROM concept_counts {gout}") == [(2, 1, 3)]
    assert rows(f"SELECT month, documents, mentions FROM monthly_concepts {gout}") == [
        (date(2026, 1, 1), 1, 2),
        (date(2026, 3, 1), 1, 1),
    ]
    assert rows("SELECT concept_name, documents FROM concept_counts WHERE concept_id = 'D1' ORDER BY 1") == [
        ("dental visit", 1),
        ("diabetes", 2),
    ]
    assert rows("SELECT DISTINCT patient_id FROM patient_concepts ORDER BY 1") == [("p1",), ("p2",), ("p3",)]


def test_an_allergy_is_not_a_drug_taken(rows):
    assert rows("SELECT doc_id, text FROM allergies") == [("5", "penicillin")]
    assert rows("FROM affirmed_mentions WHERE concept_id = 'P1' OR concept_id IS NULL OR doc_id = '4'") == []


def test_overlapping_spans_do_not_cooccur(rows):
    pairs = "SELECT other_name, documents FROM concept_pairs WHERE concept_name = ? ORDER BY 1"
    others = "SELECT concept_name, documents FROM cooccurring(?) ORDER BY 1"
    for query in (pairs, others):
        assert rows(query, "breast cancer") == [("dental visit", 1)]
        assert rows(query, "gout") == [("diabetes", 1), ("multiple sclerosis", 1), ("type 2 diabetes", 1)]
    assert rows(pairs, "type 2 diabetes") == [("gout", 1)]
    assert rows("SELECT concept_name, share FROM cooccurring('diabetes')") == [
        ("gout", 1 / 3),
        ("mitral stenosis", 1 / 3),
    ]


def test_counts_over_time_keep_periods_without_the_concept(rows):
    assert rows("FROM counts_over_time('diabetes')") == [
        (date(2026, 1, 1), 1, 1, 1, 1.0),
        (date(2026, 2, 1), 0, 0, 2, 0.0),
        (date(2026, 3, 1), 1, 1, 3, 1 / 3),
    ]
    assert rows("FROM counts_over_time('gout', period := 'year')") == [(date(2026, 1, 1), 2, 1, 6, 1 / 3)]


def test_abbreviation_senses_come_from_links_and_definitions(rows):
    assert rows("SELECT * EXCLUDE (terminology) FROM abbreviation_senses ORDER BY ALL") == [
        ("BP", "blood pressure", None, 2, 2),
        ("DM", "diabetes", "D1", 2, 0),
        ("MS", "mitral stenosis", "M2", 1, 1),
        ("MS", "multiple sclerosis", "M1", 1, 0),
        ("T2DM", "adult diabetes", "D2", 1, 0),
    ]


def test_unlinked_strings_come_commonest_first(rows):
    assert rows("SELECT text, mentions, documents FROM unlinked_strings") == [("MS", 3, 3), ("wheeze", 1, 1)]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.text("a é\u0301痛😀\n\t", min_size=1, max_size=12), st.integers(0, 5), st.data())
def test_context_counts_code_points(rows, text, width, data):
    start = data.draw(st.integers(0, len(text) - 1))
    end = data.draw(st.integers(start + 1, len(text)))
    before = "…" * (start > width) + text[max(start - width, 0) : start]
    after = text[end : end + width] + "…" * (end + width < len(text))
    expected = re.sub(r"\s+", " ", f"{before}«{text[start:end]}»{after}")
    assert rows("SELECT in_context(?, ?, ?, width := ?)", text, start, end, width) == [(expected,)]
