import polars as pl
import pytest

from medgloss.annotation.corrector import Corrector
from medgloss.errors import MedglossError
from medgloss.linking.column import Table, link_terms, with_links
from medgloss.linking.model import CascadeModel
from medgloss.spreadsheets import write_table

ROWS = [
    ("007", " astma "),
    (None, None),
    ("008", None),
    ("009", "breast and ovarian cancer"),
    ("010", "term"),
]


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "parquet"])
def test_every_row_and_cell_is_read(tmp_path, suffix):
    rows = pl.DataFrame([*ROWS, ("code", "term")], ["code", "term"], orient="row")
    write_table([rows], tmp_path / f"in.{suffix}")
    table = Table.read(tmp_path / f"in.{suffix}", None)
    assert (table.column, table.rows.rows()) == ("term", rows.rows())


@pytest.mark.parametrize(
    ("content", "given", "terms"),
    [
        ("illness\nasthma\n\ncancer, breast\n", None, ["asthma", None, "cancer, breast"]),
        ("id;what\n01;asthma\n02\n", None, ["asthma", None]),
        ("name,Diagnosis\nfirst,asthma\n", None, ["asthma"]),
        ("Ward list,,\n,,\nbed,Main Problem,note\n1,asthma,calm\n", "main_problem", ["asthma"]),
        ("Ward list\n\nTerm\nasthma\n", None, ["asthma"]),
        ("term\n", None, []),
    ],
)
def test_the_column_of_terms_is_found(write, content, given, terms):
    assert Table.read(write("in.csv", content), given).terms.to_list() == terms


@pytest.mark.parametrize(
    ("content", "given", "message"),
    [
        ("ward,problem\nnorth,asthma\n", None, "Name one with --column. It has: ward, problem"),
        ("id,term\n1,asthma\n", "dx", "has no column 'dx'"),
        ("id,term\n1,asthma\n2,gout\n3,cancer,breast\n", None, "line 4: the row has 3 cells"),
    ],
)
def test_a_table_that_would_lose_something_is_refused(write, content, given, message):
    with pytest.raises(MedglossError, match=message):
        Table.read(write("in.csv", content), given)


def test_rows_keep_their_order_and_columns(terms):
    table = Table(
        pl.DataFrame([*ROWS, ("011", "MS"), ("012", "insulin")], ["score", "term"], orient="row"), "term", []
    )
    corrector = Corrector([("MS", "stenosis"), ("insulin", None)], [terms])
    result = with_links(
        table.rows, link_terms(table.terms, [(terms, {"en": CascadeModel().cascade(terms)})], corrector)
    )
    assert result.columns == ["score", "term", "concept_id", "concept_name", "linked_score", "method"]
    assert result["linked_score"].is_null().equals(result["concept_id"].is_null())
    assert result.select("score", "term", "concept_id", "method").rows() == [
        (*ROWS[0], "asthma", "ngram"),
        (*ROWS[1], None, None),
        (*ROWS[2], None, None),
        (*ROWS[3], "breast", "split"),
        (*ROWS[3], "ovary", "split"),
        (*ROWS[4], None, "unlinked"),
        ("011", "MS", "stenosis", "pinned"),
        ("012", "insulin", None, "blocked"),
    ]
