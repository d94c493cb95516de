import json

import polars as pl
import pytest

from medgloss import frames
from medgloss.errors import MedglossError
from medgloss.readers.labels.concept_ids import corpus_ids
from medgloss.readers.labels.options import FORMATS
from medgloss.readers.labels.read import READERS

ABSTRACTS = [
    ("Naproxen", "Chemical", ["D009288"], None),
    ("Sjögren syndrome", "Disease", ["OMIM:270150"], None),
    ("Renal and hepatic failure", "Disease", ["D051437", "D017093"], None),
    ("β-blocker", "Chemical", [], None),
    ("gout", "Disease", ["D006073", "D033461"], None),
    ("c.12+1G>A", "Variant", ["c|SUB|G|12+1|A"], None),
]


def unlinked(*pairs):
    return [(*pair, None, None) for pair in pairs]


CHINESE = unlinked(("发热", "sym"), ("阿莫西林", "dru"), ("肺炎", "dis"), ("肺", "bod"))
SAMPLES = {
    "pubtator.txt": ("pubtator", 2, ABSTRACTS),
    "bioc.xml": ("bioc", 2, ABSTRACTS),
    "bioc.json": ("bioc", 2, ABSTRACTS),
    "spans.jsonl": (
        "jsonl",
        2,
        [("Fièvre", "Sign", ["HP:0001945"], None), ("cough", "Sign", None, None), ("rash", "Skin", [], None)],
    ),
    "note.ann": (
        "brat",
        1,
        [("Left and right knee pain", "Condition", None, None), ("naproxen", "Drug", ["D009288"], None)],
    ),
    "conll.txt": (
        "conll",
        2,
        unlinked(
            ("Older adults", "P"), ("zinc sulfate", "I"), ("Fever", "O"), ("cough", "O"), ("placebo", "C")
        ),
    ),
    "cmeee.txt": ("cmeee", 2, CHINESE),
    "cmeee.json": ("cmeee", 2, CHINESE),
    "Cold_pmids_tagged.arff": (
        "msh-wsd",
        3,
        [
            ("cold", "Cold", ["C0009264"], None),
            ("colds", "Cold", ["C0009443"], None),
            ("colds", "Cold", ["C0009264"], None),
        ],
    ),
    "gladis.json": (
        "gladis",
        2,
        [("RA", "RA", None, ["rheumatoid arthritis"]), ("RA", "RA", None, ["right atrium"])],
    ),
    "medal.csv": (
        "medal",
        2,
        [
            ("MI", "MI", None, ["myocardial infarction"]),
            ("EF", "EF", None, ["ejection fraction"]),
            ("RA", "RA", None, ["right atrium"]),
        ],
    ),
    "pairs.csv": (
        "pairs",
        3,
        [
            ("左膝镜检", "Term", ["00.0100"], ["膝关节镜检查"]),
            ("胃镜+活检", "Term", ["44.1300", "44.1401"], ["胃镜检查", "胃活组织检查"]),
            ("其他操作", "Term", [], []),
        ],
    ),
}


def spans(found):
    return found.labels.select("text", "label", "concept_ids", "concept_names").rows()


def faults(found):
    return found.rejects.select("place", "reason").rows()


def test_every_format_has_a_reader_and_a_sample():
    assert set(FORMATS) == set(READERS) == {format for format, _, _ in SAMPLES.values()}


@pytest.mark.parametrize("name", SAMPLES)
def test_a_sample_is_recognised_and_read(read, samples, name):
    format, n_texts, expected = SAMPLES[name]
    found = read(samples / name)
    assert (spans(found), found.texts.height, faults(found)) == (expected, n_texts, [])
    assert (found.texts.schema, found.labels.schema) == (frames.LABELLED_TEXTS, frames.LABELS)
    assert read(samples / name, format=format).labels.equals(found.labels)


@pytest.mark.parametrize("name", sorted(set(SAMPLES) - {"note.ann"}))
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_sample_saved_on_windows_reads_the_same(read, write, samples, name, encoding):
    content = (samples / name).read_text(encoding="utf-8").replace("\n", "\r\n")
    content = content.replace('"UTF-8"', f'"{encoding.removesuffix("-sig")}"')
    found, clean = read(write(name, content.encode(encoding))), read(samples / name)
    assert found.texts.equals(clean.texts) and found.labels.equals(clean.labels)


@pytest.mark.parametrize("format", FORMATS)
def test_the_wrong_format_is_an_error(read, samples, format):
    with pytest.raises(MedglossError, match=r"\.(txt|csv)"):
        read(samples / ("medal.csv" if format == "conll" else "conll.txt"), format=format)


@pytest.mark.parametrize(
    ("field", "ids"),
    [
        (None, None),
        (" ", None),
        ("-", []),
        ("D1|-1", ["D1"]),
        ("D1+MESH:C2 ", ["D1", "C2"]),
        ("UMLS:C0000001", ["C0000001"]),
        ("12,34;56", ["12", "34", "56"]),
        ("c|DEL||23", ["c|DEL||23"]),
        ("p|SUB|R|1|Q,rs12", ["p|SUB|R|1|Q", "rs12"]),
    ],
)
def test_gold_ids(field, ids):
    assert corpus_ids(field) == ids


def test_pubtator_passages_under_one_id_stay_apart_and_share_a_source(read, write):
    found = read(write("a.txt", "7|t|Gout\n7\t0\t4\tGout\tDisease\n\n7|t|Acne\n7\t0\t4\tAcne\tDisease\n"))
    assert found.texts.rows() == [("7", "Gout", "7", None), ("7#2", "Acne", "7", None)]
    assert "passages" in found.notes[0]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("start", [6, 7])
def test_brat_offsets_survive_changed_line_ends(read, write, line_end, start):
    write("a.txt", f"Takes{line_end}zinc")
    assert spans(read(write("a.ann", f"T1\tDrug {start} {start + 4}\tzinc\n"))) == unlinked(("zinc", "Drug"))


def test_a_brat_folder_reports_what_has_no_partner(read, write, tmp_path):
    write("a.txt", "zinc and iron")
    write("a.ann", "T1\tDrug 0 4\tzinc\nT2\tDrug 0 2;9 13\tzinc iron\nT3\tDrug nine\tiron\n")
    for name, content in {
        "b.txt": "well",
        "b.ann": "",
        "c.txt": "unseen",
        "d.ann": "",
        "annotation.conf": "",
    }.items():
        write(name, content)
    found = read(tmp_path)
    assert found.texts["doc_id"].to_list() == ["a", "b"]
    assert spans(found) == unlinked(("zinc", "Drug"))
    assert [(file.split("/")[1], place) for file, place, _ in found.rejects.rows()] == [
        ("c.txt", "whole file"),
        ("a.ann", "line 3"),
        ("a.ann", "line 2"),
        ("d.ann", "whole file"),
    ]


@pytest.mark.parametrize(
    ("content", "texts", "expected"),
    [
        ("a NN S-X\nb NN B-X\nc NN E-X\nd NN I-X\ne NN I-Y\n", ["a b c d e"], ["a", "b c", "d", "e"]),
        ("-DOCSTART- O\n\na B\nb I\n\nc I\n# O\n", ["a b", "c #"], ["a b", "c"]),
        ("# sentence 1\nT B-X\ncell I-X\n", ["T cell"], ["T cell"]),
        ("做 O\nC B-pro\nT M-pro\n片 E-pro\n", ["做CT片"], ["CT片"]),
        ("New York\tB-X\t\nflu\tO\n", ["New York flu"], ["New York"]),
    ],
)
def test_conll_dialects(read, write, content, texts, expected):
    found = read(write("a.txt", content))
    assert (found.texts["text"].to_list(), found.labels["text"].to_list(), faults(found)) == (
        texts,
        expected,
        [],
    )


def test_cmeee_backward_spans_are_rejected_and_exclusive_ends_are_recognised(read, write):
    found = read(write("a.txt", "肺炎发热|||0    1    dis|||3    2    sym|||\n"))
    assert faults(found) == [("line 1, span 2", "the span 3-3 does not end after it starts")]
    record = {
        "text": "肺炎发热",
        "entities": [{"start_idx": 0, "end_idx": 2, "type": "dis", "entity": "肺炎"}],
    }
    assert spans(read(write("b.json", json.dumps([record])))) == unlinked(("肺炎", "dis"))


def test_msh_wsd_in_latin_1_with_bad_lines(read, write, samples):
    content = (samples / "Cold_pmids_tagged.arff").read_text(encoding="utf-8")
    found = read(
        write("a.arff", (content + '13,"a <e>cold</e>",M3\n14,"cold",M1\n15,"cut').encode("latin-1"))
    )
    assert found.texts.select("doc_id", "source_id").rows() == [("11", "11"), ("12", "12"), ("12#2", "12")]
    assert found.texts["text"][0] == "At < 4 °C, cold slowed growth."
    assert found.rejects["place"].to_list() == ["line 11", "line 12", "line 13"]


def test_msh_wsd_keeps_its_accents_beside_a_stray_byte(read, write, samples):
    content = (samples / "Cold_pmids_tagged.arff").read_bytes() + b'13,"G\xc5?-like <e>cold</e>",M1\n'
    found = read(write("a.arff", content + '14,"A naïve <e>cold</e>",M1\n'.encode()))
    assert found.texts["text"].gather([0, 4]).to_list() == ["At < 4 °C, cold slowed growth.", "A naïve cold"]


def test_gladis_points_at_the_indexed_token(read, samples):
    assert read(samples / "gladis.json").labels["start_char"].to_list() == [10, 4]


def test_full_medal_joins_locations_and_labels(read, write):
    rows = [
        "TEXT,LOCATION,LABEL",
        "an  MI cut EF,2|4,infarct|ejection fraction",
        "an MI,2,infarct",
        "an MI,0|1,x",
    ]
    found = read(write("a.csv", "\n".join(rows)))
    assert spans(found) == [("MI", "MI", None, ["infarct"]), ("EF", "EF", None, ["ejection fraction"])]
    assert found.rejects["place"].to_list() == ["line 3", "line 4"]


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "json"])
def test_pairs_in_other_tables(read, tmp_path, suffix):
    table = pl.DataFrame({"Term": ["NA", "gout", "acne"], "Concept ID": ["00.10", "7", None]})
    {"xlsx": table.write_excel, "parquet": table.write_parquet, "json": table.write_json}[suffix](
        path := tmp_path / f"a.{suffix}"
    )
    found = read(path)
    assert spans(found) == [("NA", "Term", ["00.10"], None), ("gout", "Term", ["7"], None)]
    assert found.rejects["reason"].to_list() == ["the term has no concept; write -1 where none fits"]


@pytest.mark.parametrize(
    ("way", "expected"), [("join", ["left and right\narm"]), ("split", ["left", "right\narm"])]
)
def test_a_discontinuous_span_is_joined_or_split_but_never_at_white_space(read, write, way, expected):
    write("a.txt", "left and right\narm")
    found = read(write("a.ann", "T1\tSite 0 4;9 14;15 18\tleft right arm\n"), discontinuous=way)
    assert found.labels["text"].to_list() == expected
