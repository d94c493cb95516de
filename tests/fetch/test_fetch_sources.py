import gzip
import hashlib
import json
from datetime import date, timedelta

import polars as pl
import pytest

from medgloss.errors import MedglossError
from medgloss.readers.documents.options import DocumentOptions
from medgloss.readers.documents.read import read_documents
from medgloss.readers.terminologies.options import TerminologyOptions
from medgloss.readers.terminologies.read import read_terminologies

YEAR = date.today().year


def document_ids(folder, scratch):
    batches = list(read_documents(folder, DocumentOptions(), scratch))
    assert all(batch.rejects.is_empty() for batch in batches)
    return [doc_id for batch in batches for doc_id in batch.documents["doc_id"]]


def publish_mesh(site, year, kinds=("desc", "supp")):
    for kind in kinds:
        tag, name = ("Descriptor", "Descriptor") if kind == "desc" else ("Supplemental", "SupplementalRecord")
        record = f"<{name}UI>{kind}</{name}UI><{name}Name><String>Asthma</String></{name}Name>"
        xml = f"<{tag}RecordSet><{tag}Record>{record}</{tag}Record></{tag}RecordSet>"
        site.files[f"/{kind}{year}.gz"] = gzip.compress(xml.encode())


@pytest.mark.parametrize("missing", [{"status": 404}, {"headers": {"Content-Type": "text/html"}}])
def test_mesh_takes_the_newest_whole_year_and_replaces_the_last(site, tmp_path, missing):
    site.missing = missing
    publish_mesh(site, YEAR - 1)
    publish_mesh(site, YEAR + 1, ["desc"])
    folder = site.fetch("mesh").folder
    assert list(site.fetched("mesh")) == [f"desc{YEAR - 1}.gz", f"supp{YEAR - 1}.gz"]
    publish_mesh(site, YEAR + 1)
    site.fetch("mesh")
    [release] = read_terminologies([folder], TerminologyOptions(), tmp_path / "tables", tmp_path / "scratch")
    assert (release.name, release.version, release.rejects.height) == ("mesh", str(YEAR + 1), 0)
    assert pl.read_parquet(release.folder / "concepts.parquet")["concept_id"].to_list() == ["desc", "supp"]


def test_mesh_leaves_the_users_files_and_never_goes_back_a_year(site):
    publish_mesh(site, YEAR - 1)
    publish_mesh(site, YEAR)
    (site.fetch("mesh").folder / "desc2001.gz").write_bytes(b"mine")
    assert site.fetch("mesh").n_kept == 2
    del site.files[f"/desc{YEAR}.gz"]
    with pytest.raises(MedglossError, match=f"has no desc<year>.gz .* for {YEAR + 1} or {YEAR}\\."):
        site.fetch("mesh")
    assert list(site.fetched("mesh")) == ["desc2001.gz", f"desc{YEAR}.gz", f"supp{YEAR}.gz"]


def test_mesh_is_checked_against_gzips_checksum(site):
    publish_mesh(site, YEAR)
    sound = site.files[path := f"/desc{YEAR}.gz"]
    site.faults[path] = [{"body": body} for body in (sound[:-8] + bytes(8), sound[:-9], b"")]
    site.fetch("mesh")
    assert (site.fetched("mesh")[path[1:]], len(site.waits)) == (sound, 3)


def publish_pubmed(site, shelf, name, pmid, when="2026-01-29 14:48"):
    article = f"<PMID>{pmid}</PMID><Article><ArticleTitle>Asthma</ArticleTitle></Article>"
    record = f"<PubmedArticle><MedlineCitation>{article}</MedlineCitation></PubmedArticle>"
    content = gzip.compress(f"<PubmedArticleSet>{record}</PubmedArticleSet>".encode())
    file = f"pubmed{name}.xml.gz"
    site.files[f"/{shelf}/{file}"] = content
    site.files[f"/{shelf}/{file}.md5"] = f"MD5({file})= {hashlib.md5(content).hexdigest()}\n".encode()
    lines = [line for line in site.files.get(f"/{shelf}/", b"").decode().splitlines() if file not in line]
    lines += [f'<a href="{link}">{link}</a>  {when}  19M' for link in (file, f"{file}.md5")]
    site.files[f"/{shelf}/"] = "\n".join(lines).encode()


@pytest.fixture
def pubmed(site):
    publish_pubmed(site, "baseline", "26n0002", 2)
    publish_pubmed(site, "baseline", "26n0001", 1)
    publish_pubmed(site, "updatefiles", "25n1600", 99)
    publish_pubmed(site, "updatefiles", "26n0003", 3)
    return site


@pytest.mark.parametrize(
    ("options", "ids"),
    [({}, ["1", "2", "3"]), ({"last": 2}, ["2", "3"]), ({"last": 9, "updates_only": True}, ["3"])],
)
def test_pubmed_gives_the_newest_years_files(pubmed, tmp_path, options, ids):
    fetched = pubmed.fetch("pubmed", **options)
    assert (fetched.kind, document_ids(fetched.folder, tmp_path / "scratch")) == ("corpus", ids)


def test_pubmed_asks_only_for_what_is_new_reissued_or_damaged(pubmed, tmp_path):
    folder = pubmed.fetch("pubmed").folder
    assert pubmed.fetch("pubmed").n_kept == 3
    assert [path for path, _, _ in pubmed.requests] == ["/baseline/", "/updatefiles/"]
    publish_pubmed(pubmed, "updatefiles", "26n0004", 4)
    publish_pubmed(pubmed, "baseline", "26n0001", 11, when="2026-02-01 09:00")
    (folder / "pubmed26n0002.xml.gz").write_bytes(b"cut")
    fetched = pubmed.fetch("pubmed")
    assert (fetched.n_new, fetched.n_kept) == (3, 1)
    assert document_ids(folder, tmp_path / "scratch") == ["11", "2", "3", "4"]


def test_pubmed_adopts_a_sound_file_that_is_already_there(pubmed):
    (pubmed.out / "pubmed").mkdir(parents=True)
    (pubmed.out / "pubmed/pubmed26n0001.xml.gz").write_bytes(pubmed.files["/baseline/pubmed26n0001.xml.gz"])
    fetched = pubmed.fetch("pubmed")
    assert (fetched.n_new, fetched.n_kept) == (2, 1)


def test_pubmed_stops_at_a_wrong_checksum_so_that_no_update_is_skipped(pubmed):
    pubmed.faults["/baseline/pubmed26n0002.xml.gz"] = [{"body": b"other"}] * 3
    with pytest.raises(MedglossError, match=r"pubmed26n0002.xml.gz: the file does not match its MD5"):
        pubmed.fetch("pubmed", retries=1)
    assert list(pubmed.fetched("pubmed")) == ["pubmed26n0001.xml.gz"]
    assert pubmed.fetch("pubmed").n_new == 2


def test_pubmed_takes_only_names_from_a_listing(pubmed):
    pubmed.files["/baseline/"] = pubmed.files["/baseline/"].replace(b'href="', b'href="../../other/')
    assert pubmed.fetch("pubmed").n_new == 3
    assert not any("other" in path for path, _, _ in pubmed.requests)
    pubmed.files["/baseline/"] = b"<p>Sign in"
    with pytest.raises(MedglossError, match="lists no PubMed files"):
        pubmed.fetch("pubmed")


def serve_studies(site, *pages):
    """Pages of study numbers, with tokens that hold characters which need escaping."""

    def reply(query):
        at = int(query.get("pageToken", "0").removeprefix("a+b="))
        modules = [{"nctId": f"NCT{number}", "briefTitle": "Asthma"} for number in pages[at]]
        page = {"studies": [{"protocolSection": {"identificationModule": module}} for module in modules]}
        page |= {"nextPageToken": f"a+b={at + 1}"} if at + 1 < len(pages) else {}
        return {"headers": {"Content-Encoding": "gzip"}, "body": gzip.compress(json.dumps(page).encode())}

    site.files["/studies"] = reply


def tokens(site):
    return [query.get("pageToken", "")[-1:] for _, query, _ in site.requests]


def test_trials_pages_on_past_an_empty_page_with_the_same_search(site, tmp_path):
    serve_studies(site, [1, 2], [], [3])
    site.faults["/studies"] = [{}, {"status": 429}, {"cut": 10}, {"status": 200, "body": b"[]"}]
    fetched = site.fetch(
        "trials",
        query="a&b 哮喘",
        condition="asthma",
        statuses=("recruiting", "Active, not recruiting"),
        study_types=("observational", "interventional"),
        since="20260131",
    )
    assert document_ids(fetched.folder, tmp_path / "scratch") == ["NCT1", "NCT2", "NCT3"]
    assert tokens(site) == ["", "1", "1", "1", "1", "2"]
    for _, query, _ in site.requests:
        assert query | {"pageToken": ""} == {
            "query.term": "a&b 哮喘",
            "query.cond": "asthma",
            "filter.overallStatus": "ACTIVE_NOT_RECRUITING,RECRUITING",
            "filter.advanced": "AREA[StudyType](INTERVENTIONAL OR OBSERVATIONAL) AND "
            "AREA[LastUpdatePostDate]RANGE[2026-01-31,MAX]",
            "fields": "ProtocolSection",
            "pageSize": "1000",
            "pageToken": "",
        }


@pytest.mark.parametrize(("faults", "asked"), [([], ["1", "2"]), ([{"status": 400}], ["1", "", "1", "2"])])
def test_trials_resumes_at_its_page_or_starts_over_when_the_token_has_expired(site, tmp_path, faults, asked):
    serve_studies(site, [1], [2], [3])
    site.faults["/studies"] = [{}, {"status": 503}, *faults]
    with pytest.raises(MedglossError, match="503"):
        site.fetch("trials", retries=0)
    folder = site.fetch("trials").folder
    assert tokens(site) == asked
    assert set(document_ids(folder, tmp_path / "scratch")) == {"NCT1", "NCT2", "NCT3"}


def test_trials_then_asks_for_changes_unless_a_page_is_gone(site, tmp_path):
    serve_studies(site, [1], [2])
    site.fetch("trials")
    serve_studies(site, [3])
    fetched = site.fetch("trials")
    assert site.requests[0][1]["filter.advanced"].endswith(f"[{date.today() - timedelta(4)},MAX]")
    assert (fetched.n_new, fetched.n_kept) == (1, 2)
    assert document_ids(fetched.folder, tmp_path / "scratch") == ["NCT1", "NCT2", "NCT3"]
    serve_studies(site, [])
    assert site.fetch("trials").n_new == 0
    (fetched.folder / "page000001.json.gz").unlink()
    serve_studies(site, [1, 2, 3])
    site.fetch("trials")
    assert "filter.advanced" not in site.requests[0][1]
    assert document_ids(fetched.folder, tmp_path / "scratch") == ["NCT2", "NCT3", "NCT1", "NCT2", "NCT3"]


def test_each_search_has_a_folder_of_its_own(site):
    serve_studies(site, [1])
    searches = [{}, {"query": "../asthma"}, {"query": "asthma"}, {"condition": "asthma"}, {"query": "哮喘"}]
    folders = {site.fetch("trials", **search).folder for search in searches}
    assert (len(folders), {folder.parent for folder in folders}) == (5, {site.out / "trials"})


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ({"status": 400, "headers": {"Content-Type": "text/plain"}, "body": b"No area `X`\n"}, "No area `X`"),
        ({"body": b'{"studies": []}'}, "no study matches"),
        ({"body": b'{"studies": [], "nextPageToken": "a"}'}, "repeats its pages"),
        ({"body": b"<p>Sign in"}, "not a page of studies"),
    ],
)
def test_trials_names_what_went_wrong(site, reply, message):
    site.files["/studies"] = lambda query: reply
    with pytest.raises(MedglossError, match=message):
        site.fetch("trials", query="asthma")
