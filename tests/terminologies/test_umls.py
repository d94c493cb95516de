import gzip

import pytest

from medgloss.errors import MedglossError
from medgloss.readers.terminologies import release as release_module
from medgloss.readers.terminologies import rrf
from tests.archives import zipped

DISEASE, ELEMENT = "Disease or Syndrome", "Element, Ion, or Isotope"


def files_of(umls):
    return {file.relative_to(umls).as_posix(): file.read_bytes() for file in umls.glob("*/*")}


def full_release(umls, without=()):
    """The full download: `.nlm` zips of gzipped files, the large ones cut into parts in mid-character."""
    files = files_of(umls)
    for table in ("META/MRCONSO.RRF", "META/MRREL.RRF"):
        whole = files.pop(table)
        cut = max(whole.find("é".encode()) + 1, 100)
        files |= {f"{table}.aa": whole[:30], f"{table}.ab": whole[30:cut], f"{table}.ac": whole[cut:]}
    files["META/MRSAT.RRF.aa"] = b"C1|L1|S1|A1|AUI|D1|AT1||TH|MSH|NLM|N||\n"
    nlm = {"1-meta": {}, "2-meta": {}, "otherks": {}}
    for name, content in files.items():
        if not name.endswith(without):
            shelf = "otherks" if "NET" in name else "2-meta" if "MRREL" in name else "1-meta"
            nlm[shelf][f"2026AA/{name}.gz"] = gzip.compress(content)
    members = {f"2026aa-{shelf}.nlm": zipped(content) for shelf, content in nlm.items()}
    members["mmsys.zip"] = zipped({"config/2026AA/MRRANK.RRF": "0001|MSH|MH|N|\n", "run.sh": "java"})
    members["2026AA.MD5"] = "a1b2c3d4e5f60718293a4b5c6d7e8f90  2026aa-1-meta.nlm\n"
    members["README.txt"] = "1. Unzip\n2. Run\n"
    return zipped({f"2026AA-full/{name}": content for name, content in members.items()})


def test_a_release_gives_its_current_english_content(load, umls):
    release = load(umls)
    assert (release.name, release.version, release.rejects) == ("umls", "2026AA", [])
    assert release.content() == {
        "concepts": [
            ("C1", "Myocardial Infarction", DISEASE, [DISEASE], 'Death of "heart" muscle.'),
            ("C2", "Heart Diseases", "Pathologic Function", ["Pathologic Function"], None),
            ("C3", "NA", ELEMENT, [ELEMENT, "Pharmacologic Substance"], None),
            ("CL6", "Untyped", None, [], None),
        ],
        "names": [
            ("C1", "Myocardial Infarction", True, "ENG", "MSH"),
            ("C1", "Cardiac infarction", False, "ENG", "SNOMEDCT_US"),
            ("C1", '"Heart attack', False, "ENG", "SNOMEDCT_US"),
            ("C2", "Heart Diseases", True, "ENG", "MSH"),
            ("C3", "NA", True, "ENG", "RXNORM"),
            ("C3", "NULL", False, "ENG", "MTH"),
            ("CL6", "Untyped", True, "ENG", "MSH"),
        ],
        "relations": [
            ("C1", "parent", "C2", "inverse_isa", "MSH"),
            ("C1", "related", "C3", "treated_by", "SNOMEDCT_US"),
            ("C2", "child", "C1", "isa", "MSH"),
        ],
        "codes": [
            ("C1", "MSH", "D1"),
            ("C1", "SNOMEDCT_US", "0022"),
            ("C2", "MSH", "D2"),
            ("C3", "RXNORM", "9853"),
            ("CL6", "MSH", "D6"),
        ],
        "retired": [("C7", "C1"), ("C8", None), ("C9", None)],
        "semantic_types": [
            ("T046", "Pathologic Function", "Disorders", None, "A process gone wrong."),
            ("T047", DISEASE, "Disorders", "Pathologic Function", "An illness."),
            ("T121", "Pharmacologic Substance", None, None, None),
            ("T196", ELEMENT, None, None, None),
        ],
    }


def test_the_three_downloads_agree(load, umls, write):
    expected = load(umls)
    subset = write("subset.zip", zipped({f"2026AA/{name}": body for name, body in files_of(umls).items()}))
    for download in (subset, write("full.zip", full_release(umls))):
        release = load(download)
        assert (release.content(), release.version, release.rejects) == (expected.content(), "2026AA", [])
    names = load(
        write("umls-2025AB-mrconso.zip", zipped({"MRCONSO.RRF": files_of(umls)["META/MRCONSO.RRF"]}))
    )
    assert (names.version, sorted(names["names"])) == ("2025AB", sorted(expected["names"]))


def test_files_are_found_apart_and_renamed(load, umls):
    expected = load(umls).content()
    (umls / "META/MRCONSO.RRF").rename(umls / "META/my names.txt")
    (umls / "META/MRREL_HISTORY.txt").write_text("C1|A1|\n")
    (umls / "NET/SemGroups.txt").rename(umls / "NET/SemGroups_2018.txt")
    paths = [*umls.glob("META/*.RRF"), umls / "META/my names.txt", umls / "NET"]
    assert load(*paths).content() == load(umls).content() == expected


def test_neither_blocks_nor_row_order_nor_line_ends_change_the_result(load, umls, monkeypatch):
    expected = load(umls).content()
    monkeypatch.setattr(release_module, "_SLICE_ROWS", 2)
    for size in (97, 160, 333):
        monkeypatch.setattr(rrf, "_BLOCK_BYTES", size)
        assert load(umls).content() == expected
    for file in umls.glob("*/*"):
        lines = file.read_text().splitlines()
        lines = lines if file.name == "MRSTY.RRF" else lines[::-1]
        file.write_bytes(b"\xef\xbb\xbf" + "\r\n".join([*lines, "", ""]).encode())
    for table, rows in load(umls).content().items():
        assert sorted(rows, key=repr) == sorted(expected[table], key=repr)


def test_a_source_filter_takes_the_highest_ranked_name_left(load, umls):
    release = load(umls, sources=("snomedct_us", "RxNorm"))
    assert [(row[1], row[4]) for row in release["concepts"]] == [
        ("Cardiac infarction", "An infarct of the heart."),
        ("NA", None),
    ]
    assert release["codes"] == [("C1", "SNOMEDCT_US", "0022"), ("C3", "RXNORM", "9853")]
    assert release["relations"] == [("C1", "related", "C3", "treated_by", "SNOMEDCT_US")]


@pytest.mark.parametrize(
    ("languages", "ids", "first"),
    [
        (("fre",), ["C1", "C5"], "Nécrose du myocarde"),
        (("FRE", "ENG"), ["C1", "C2", "C3", "C5", "CL6"], "Nécrose du myocarde"),
        (("all",), ["C1", "C2", "C3", "C5", "CL6"], "Myocardial Infarction"),
    ],
)
def test_languages_are_in_order_of_preference(load, umls, languages, ids, first):
    release = load(umls, languages=languages)
    assert (release.ids, release["concepts"][0][1]) == (ids, first)


@pytest.mark.parametrize(
    ("kind", "ids"),
    [
        ("t047", ["C1"]),
        ("pharmacologic substance", ["C3"]),
        ("DISO", ["C1", "C2"]),
        ("Disorders", ["C1", "C2"]),
    ],
)
def test_types_are_chosen_by_id_name_or_group(load, umls, kind, ids):
    release = load(umls, semantic_types=(kind,))
    assert release.ids == ids
    assert set(release.tables["relations"]["related_id"]) <= set(ids)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"languages": ("en",)}, "--language 'en' matches nothing. It has: ENG; FRE"),
        ({"sources": ("SNOMED",)}, "It has: MSH; MSHFRE; MTH; RXNORM; SNOMEDCT_US"),
        ({"semantic_types": ("DISO",)}, "also give NLM's SemGroups.txt"),
        ({"sources": ("RXNORM",), "semantic_types": ("T047",)}, "no concept passes all the filters"),
    ],
)
def test_a_filter_that_leaves_nothing_is_an_error(load, umls, options, message):
    (umls / "NET/SemGroups.txt").unlink()
    with pytest.raises(MedglossError, match=message):
        load(umls, **options)


@pytest.mark.parametrize("block_bytes", [200, 1 << 24])
def test_bad_rows_are_rejected_by_line_and_the_rest_kept(load, umls, monkeypatch, block_bytes):
    expected = load(umls).content()
    monkeypatch.setattr(rrf, "_BLOCK_BYTES", block_bytes)
    row = b"CX|ENG|P|L|PF|S|Y|A||||MSH|MH|D|%s|0|N||\n"
    with (umls / "META/MRCONSO.RRF").open("ab") as names, (umls / "META/MRREL.RRF").open("ab") as relations:
        names.write(row % b"a|b" + b"\n" + row % b"" + row % b"caf\xe9")
        relations.write(b"C1|A1|\n")
    release = load(umls)
    assert release.content() == expected
    assert release.rejects == [
        ("release/META/MRCONSO.RRF", "line 12", "the row has 19 pipes where it should have 18"),
        ("release/META/MRCONSO.RRF", "line 14", "the row has no STR"),
        ("release/META/MRCONSO.RRF", "line 15", "the row is not UTF-8"),
        ("release/META/MRREL.RRF", "line 9", "the row has 2 pipes where it should have 16"),
    ]


@pytest.mark.parametrize(
    ("without", "message"),
    [
        ("MRCONSO.RRF.ab", "part MRCONSO.RRF.ab is missing"),
        ("MRREL.RRF.ac", "MRREL.RRF.ab.gz: is cut off in the middle of a row, or a later part"),
        (("MRCONSO.RRF.aa", "MRCONSO.RRF.ab", "MRCONSO.RRF.ac"), "comes without MRCONSO.RRF"),
    ],
)
def test_a_missing_part_is_named(load, umls, write, without, message):
    with pytest.raises(MedglossError, match=message):
        load(write("full.zip", full_release(umls, without)))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "MRCONSO.RRF: holds no usable concept"),
        (b"C1\tENG\tP\n" * 200, "line 1: the row has 0 pipes .* most rows after it are malformed"),
        (b"x" * 30_000, "a line is longer than the limit"),
    ],
    ids=["empty", "tabs", "one line"],
)
def test_a_file_that_is_not_rrf_is_refused(load, write, monkeypatch, content, message):
    monkeypatch.setattr(rrf, "_BLOCK_BYTES", 10_000)
    monkeypatch.setattr(rrf, "_MAX_HELD_BYTES", 20_000)
    with pytest.raises(MedglossError, match=message):
        load(write("MRCONSO.RRF", content))


def test_two_releases_are_not_mixed(load, umls, samples):
    with pytest.raises(MedglossError, match="are both MRCONSO"):
        load(umls, samples / "umls")
