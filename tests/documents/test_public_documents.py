"""The public files, read whole and checked against parses that share no code with the readers."""

import gzip
import json
import re
from xml.etree import ElementTree

import duckdb
import pytest


def files(folder, pattern="*"):
    found = sorted(path for path in folder.rglob(pattern) if path.is_file())
    assert found
    return found


def letters(text):
    return "".join(text.split())


def table(path, columns):
    return duckdb.execute(f"SELECT {columns} FROM read_csv(?, all_varchar = true)", [str(path)]).fetchall()


def citation_text(citation):
    def text(path):
        return letters("".join(text for part in citation.iterfind(path) for text in part.itertext()))

    title = text("Article/ArticleTitle") or text("Article/VernacularTitle")
    return title + (text("Article/Abstract/AbstractText") or text("OtherAbstract[1]/AbstractText"))


def test_abstracts(data, read):
    for path in files(data / "abstracts"):
        rows = table(path, "pubmedID, concat_ws(chr(10) || chr(10), title, abstract)")
        result = read(path)
        assert result.rows("doc_id", "text") == [row for row in rows if row[1]]
        assert len(result.rejects) == sum(not text for _, text in rows)


def test_clinical_notes(data, read):
    path = data / "documents" / "mtsamples.csv"
    result = read(path)
    assert result.rows("text", "description") == table(path, "text, description")
    assert result.documents["doc_id"].n_unique() == 500


def test_pubmed(data, read):
    for path in files(data / "documents" / "pubmed"):
        root = ElementTree.parse(gzip.open(path) if path.suffix == ".gz" else path).getroot()  # noqa: SIM115
        expected = [(c.findtext("PMID"), citation_text(c)) for c in root.iter("MedlineCitation")]
        expected += [(pmid.text, "") for pmid in root.iterfind("DeleteCitation/PMID")]
        result = read(path)
        assert [(pmid, letters(text or "")) for pmid, text in result.rows("doc_id", "text")] == expected
        assert result.rejects == []


def test_medline(data, read):
    for path in files(data / "documents" / "medline"):
        content = path.read_text()
        result = read(path)
        assert result.documents["doc_id"].to_list() == re.findall(r"^PMID- (\d+)", content, re.MULTILINE)
        texts = re.findall(r"^(?:TI|AB)  - (.*(?:\n .*)*)", content, re.MULTILINE)
        assert letters("".join(result.documents["text"])) == letters("".join(texts))
        assert result.rejects == []


def test_jats(data, read):
    for path in files(data / "documents" / "jats"):
        root = ElementTree.parse(path).getroot()
        ((doc_id, text),) = read(path).rows("doc_id", "text")
        assert doc_id == "PMC" + root.findtext(".//article-id[@pub-id-type='pmc']")
        paragraphs = [*root.iterfind(".//abstract//p"), *root.iterfind(".//body//p"), *root.iterfind(".//td")]
        plain = [p for p in paragraphs if p.find(".//tex-math") is None and p.find(".//object-id") is None]
        assert plain
        whole = letters(text)
        assert all(letters("".join(paragraph.itertext())) in whole for paragraph in plain)


def test_trials(data, read):
    folder = data / "documents" / "trials"
    studies = [ElementTree.parse(path).getroot() for path in files(folder / "covid-xml")]
    result = read(folder / "covid-xml")
    assert result.documents["doc_id"].to_list() == [study.findtext("id_info/nct_id") for study in studies]
    for study, text in zip(studies, result.documents["text"], strict=True):
        assert all(letters(block.text) in letters(text) for block in study.iterfind("*/criteria/textblock"))
    completed = [study for study in studies if study.findtext("overall_status") == "Completed"]
    assert read(folder / "covid-xml", statuses=("completed",)).documents.height == len(completed)

    assert read(folder / "ctg-studies.csv").rows("doc_id", "status", "study_type") == table(
        folder / "ctg-studies.csv", '"NCT Number", "Study Status", "Study Type"'
    )
    for path in files(folder, "*.json"):
        content = json.loads(path.read_text())
        found = content if isinstance(content, list) else content.get("studies", [content])
        ids = [study["protocolSection"]["identificationModule"]["nctId"] for study in found]
        assert read(path).documents["doc_id"].to_list() == ids


@pytest.mark.parametrize("pattern", ["*PubTator*", "NCBI*", "medmentions*"])
def test_pubtator(data, read, pattern):
    for path in files(data / "labelled", pattern):
        found = re.findall(r"^(\d+)\|t\|(.*)\n\d+\|a\|(.*)", path.read_text(), re.MULTILINE)
        result = read(path)
        assert result.rows("doc_id", "text") == [(pmid, f"{title}\n{rest}") for pmid, title, rest in found]
        assert result.rejects == []


def test_bioc(data, read):
    for path in files(data, "*[Bb]io[Cc][._]*"):
        if path.suffix == ".JSON":
            documents = json.loads(path.read_text())["documents"]
            expected = [(d["id"], "".join(p["text"] for p in d["passages"])) for d in documents]
        else:
            documents = ElementTree.parse(path).iterfind("document")
            expected = [
                (d.findtext("id"), "".join(t.text or "" for t in d.iterfind("*/text"))) for d in documents
            ]
        found = read(path).rows("doc_id", "text")
        assert [(i, letters(text)) for i, text in found] == [(i, letters(text)) for i, text in expected]


def test_a_folder_of_text(data, read):
    folder = data / "labelled" / "chia"
    texts = {path.stem: path.read_bytes().decode() for path in files(folder, "*.txt")}
    result = read(folder)
    assert dict(result.rows("doc_id", "text")) == {name: text for name, text in texts.items() if text.strip()}
    assert result.documents.height + len(result.rejects) == len(texts)
