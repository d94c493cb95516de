import gzip
from datetime import date

import pytest

from medgloss.errors import MedglossError


def citation(pmid, title):
    article = f"<Article><ArticleTitle>{title}</ArticleTitle></Article>"
    return f"<MedlineCitation><PMID>{pmid}</PMID>{article}</MedlineCitation>"


def article_set(*citations):
    articles = "".join(f"<PubmedArticle>{citation}</PubmedArticle>\n" for citation in citations)
    return f"<PubmedArticleSet>\n{articles}</PubmedArticleSet>"


def test_pubmed_records_versions_and_deletions(read, samples):
    result = read(samples / "pubmed.xml")
    assert result.corpora == {"pubmed"}
    assert result.rows("doc_id", "_version", "_deleted", "date") == [
        ("101", 2, False, date(2021, 3, 9)),
        ("102", 1, False, date(1998, 12, 1)),
        ("103", 1, False, date(1993, 1, 1)),
        ("102", 1, True, None),
        ("555", 1, True, None),
    ]
    assert result.sections(0) == [
        ("title", "E. coli sepsis and CD4+ counts."),
        ("METHODS", "We measured O2 uptake."),
        ("RESULTS", "TNF-α fell (p < 0.05)."),
    ]
    assert result.sections(1) == [("title", "Fièvre chez l'enfant.")]
    assert result.sections(2) == [("title", "Gout"), ("abstract", "Gout inflames joints.")]
    assert result.rows("journal", "authors", "doi", "pmcid", "mesh_terms")[0] == (
        "Journal of Examples",
        ["Surname G", "Example Study Group"],
        "10.0000/example.101",
        None,
        ["Sepsis"],
    )


def test_the_old_root(read_content):
    result = read_content(f"<MedlineCitationSet>{citation(5, 'Gout.')}</MedlineCitationSet>", "old")
    assert result.rows("doc_id", "text") == [("5", "Gout.")]


def test_updates_follow_the_baseline_in_number_order(read, tmp_path):
    for folder, number in (("updatefiles", 10), ("updatefiles", 9), ("baseline", 8)):
        path = tmp_path / folder / f"pubmed26n{number}.xml.gz"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(gzip.compress(article_set(citation(1, number)).encode()))
        path.with_suffix(".gz.md5").write_text("MD5(file)= 0")
    result = read(tmp_path)
    assert result.rows("text") == [("8",), ("9",), ("10",)]
    assert result.rejects == []


def test_a_bad_pubmed_record_is_rejected(read_content):
    result = read_content(article_set("<MedlineCitation/>", citation(2, ""), citation(3, "Gout.")), "a.xml")
    assert result.rows("doc_id") == [("3",)]
    assert result.rejects == [
        ("a.xml", "line 2", "the record has no PMID"),
        ("a.xml", "line 3", "the record has no text"),
    ]


def test_cut_off_pubmed_files_are_errors(read_content, samples):
    content = (samples / "pubmed.xml").read_bytes()
    with pytest.raises(MedglossError, match=r"a\.xml, line \d+: is cut off"):
        read_content(content[:-100], "a.xml")
    with pytest.raises(MedglossError, match=r"a\.xml\.gz: is damaged or cut off"):
        read_content(gzip.compress(content)[:-4], "a.xml.gz")


def test_medline(read, samples):
    result = read(samples / "citations.nbib")
    assert result.corpora == {"pubmed"}
    assert result.rows("doc_id", "date", "doi", "pmcid", "mesh_terms") == [
        ("101", date(2021, 3, 9), "10.0000/example.101", None, ["Sepsis"]),
        ("102", date(2000, 1, 1), None, "PMC77", []),
    ]
    assert result.sections(0) == [
        ("title", "Sepsis in Sjögren's syndrome: a cohort study."),
        ("METHODS", "METHODS: We followed 40 people with HIV: all were adults."),
        ("RESULTS", "RESULTS: Two had sepsis."),
    ]
    assert result.sections(1) == [("title", "Gout."), ("abstract", "HIV: no heading follows.")]


def test_jats(read, samples):
    result = read(samples / "article.nxml")
    assert result.corpora == {"pmc"}
    assert result.rows("doc_id", "date", "pmid") == [("PMC77", date(2021, 3, 9), "101")]
    assert result.sections() == [
        ("title", "Gout and ABCG2"),
        ("abstract", "Urate forms crystals."),
        ("body", "TNF-α rises in gout 1."),
        (
            "Results",
            "Results\n\nSigns\n\nWe saw:\n\ntophi\n\nfever\n\nand no more.\n\nDrugs\n\ncolchicine\t12",
        ),
    ]


def test_jats_in_a_namespace_and_a_set(read, read_content, samples):
    article = "<article xmlns='urn:jats' " + (samples / "article.nxml").read_text().partition("<article ")[2]
    content = f"<pmc-articleset>{article * 2}</pmc-articleset>".replace("&alpha;", "α")
    assert read_content(content, "set.xml").content() == read(samples / "article.nxml").content() * 2


@pytest.mark.parametrize("name", ["abstracts.pubtator", "collection.xml", "collection.json"])
def test_pubtator_and_bioc_are_recognised_by_content(read_content, samples, name):
    result = read_content((samples / name).read_bytes(), "mine.txt")
    assert result.corpora == {"mine"}
    assert result.rows("doc_id", "text")[0] == (
        "11",
        "Gout in Sjögren syndrome\nColchicine | urate both fell.",
    )
    assert [label for label, _ in result.sections()] == ["title", "abstract"]


def test_a_wrong_format_is_an_error(read, samples):
    with pytest.raises(MedglossError, match="holds no pubmed records"):
        read(samples / "study.xml", format="pubmed")
