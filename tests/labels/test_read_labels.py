import json
import shutil
from pathlib import Path

import pytest

from medgloss.errors import MedglossError
from medgloss.readers.labels.options import LabelOptions
from medgloss.readers.labels.split_names import split_named


def line(text, *spans, **fields):
    spans = [
        dict(zip(("start", "end", "label", "text"), span, strict=False)) for span in spans or [(0, 1, "X")]
    ]
    return json.dumps({**fields, "text": text, "spans": spans}) + "\n"


def splits(found):
    return dict(found.texts.select("text", "split").rows())


def test_bad_spans_and_records_are_rejected_without_their_text(read, write):
    bad = [
        (0, 6, "X", "hidden"),
        (3, 2, "X"),
        (-1, 2, "X"),
        (0, 2**40, "X"),
        (6, 7, "X"),
        (0, 1, " "),
        ("a", 1, "X"),
    ]
    content = line("secret words", (7, 12, "X"), *bad) + '{"text": "secret"}\n{"secret\n' + line(" ")
    found = read(write("a.jsonl", content))
    assert found.labels["text"].to_list() == ["words"]
    assert sorted(found.rejects.select("place", "reason").rows()) == [
        ("line 1, span 2", "the span 0-6 does not match the text at those offsets"),
        ("line 1, span 3", "the span 3-2 does not end after it starts"),
        ("line 1, span 4", "the span -1-2 lies outside the text, which has 12 characters"),
        ("line 1, span 5", f"the span 0-{2**40} lies outside the text, which has 12 characters"),
        ("line 1, span 6", "the span 6-7 holds only white space"),
        ("line 1, span 7", "the span 0-1 has no label"),
        ("line 1, span 8", "the span has no valid `start`"),
        ("line 2", "the record has no valid `spans`"),
        ("line 3", "the line is not valid JSON, or is nested too deep"),
        ("line 4", "the text is empty"),
    ]


def test_two_texts_under_one_id_are_reported(read, write):
    found = read(write("a.jsonl", line("gout", id=1)), write("b.jsonl", line("acne", (0, 4, "Y"), id="1")))
    assert found.labels.select("text", "label").rows() == [("g", "X")]
    assert found.rejects.rows() == [
        ("b.jsonl", "line 1", "the id 1 already has a different text, in a.jsonl, line 1")
    ]


def test_one_set_in_three_formats_is_read_once(read, samples):
    one = read(samples / "pubtator.txt")
    three = read(*(samples / name for name in ("pubtator.txt", "bioc.xml", "bioc.json", "pubtator.txt")))
    assert three.texts.equals(one.texts) and three.labels.equals(one.labels) and three.rejects.is_empty()
    assert "records that repeat an id and its text, joined to the first: 4" in three.notes


def test_ids_that_start_again_in_each_split_lose_nothing(read, write, tmp_path):
    write("test.jsonl", line("gout", id=0))
    write("train.jsonl", line("acne", id=0))
    assert read(tmp_path).texts.rows() == [
        ("0", "gout", "0", "test"),
        ("train/0", "acne", "train/0", "train"),
    ]


def test_texts_without_ids_keep_theirs_when_reordered(read, write):
    first = read(write("a.jsonl", line("gout") + line("acne") + line("gout"))).texts
    second = read(write("b.jsonl", line("acne") + line("gout") + line("gout"))).texts
    assert first.height == 3 and sorted(first.rows()) == sorted(second.rows())


@pytest.mark.parametrize(
    ("options", "labels"),
    [
        ({"rename": ("Chemical=Drug", "Variant = Disease")}, {"Drug": 2, "Disease": 4}),
        ({"rename": ("Chemical=Disease", "Disease=Chemical")}, {"Chemical": 3, "Disease": 2, "Variant": 1}),
        ({"rename": ("*=Other", "Disease=Disease"), "drop": ("Variant",)}, {"Other": 2, "Disease": 3}),
    ],
)
def test_labels_are_renamed_merged_and_dropped(read, samples, options, labels):
    found = read(samples / "pubtator.txt", **options)
    assert dict(found.labels["label"].value_counts().rows()) == labels
    assert ("spans left out by --drop: 1" in found.notes) == ("drop" in options)


@pytest.mark.parametrize("options", [{"rename": ("disease=X",)}, {"drop": ("disease",)}])
def test_an_unknown_label_lists_those_there_are(read, samples, options):
    with pytest.raises(MedglossError, match=r"'disease'.*The labels are: Chemical, Disease, Variant\."):
        read(samples / "pubtator.txt", **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"split": "val"}, "train, dev, test"),
        ({"format": "csv"}, "pubtator"),
        ({"rename": ("Disease",)}, "OLD=NEW"),
        ({"rename": ("A=B", "A=C")}, "two new names"),
        ({"rename": ("A=B",), "drop": ("A",)}, "both"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(MedglossError, match=message):
        LabelOptions(**options)


def test_a_set_with_no_span_is_an_error_that_says_why(read, write, samples, tmp_path):
    with pytest.raises(MedglossError, match="Give files with labels"):
        read(tmp_path)
    with pytest.raises(MedglossError, match=r"a\.jsonl, line 1, span 1: the span 0-9 lies outside"):
        read(write("a.jsonl", line("gout", (0, 9, "X"))))
    with pytest.raises(MedglossError, match="--drop names every label"):
        read(samples / "gladis.json", drop=("RA",))
    with pytest.raises(MedglossError, match=r"notes\.csv: is in no format.*--format"):
        read(samples / "gladis.json", write("notes.csv", "id,text\n1,gout\n"))


@pytest.mark.parametrize(
    ("name", "split"),
    [
        ("CDR_TrainingSet.BioC.xml", "train"),
        ("NCBIdevelopset_corpus.txt", "dev"),
        ("myTest2.txt", "test"),
        ("VALID", "dev"),
        ("latest.txt", None),
        ("LATEST.txt", None),
        ("Contest", None),
        ("devices.txt", None),
        ("train_dev.tsv", None),
    ],
)
def test_split_names(name, split):
    assert split_named(name) == split


@pytest.mark.parametrize(
    "files",
    [
        {"train.jsonl": "train", "val.jsonl": "dev", "test.jsonl": "test", "extra.jsonl": None},
        {"train/blood_test.jsonl": "train", "test/a.jsonl": "test"},
        {"training_data/train.jsonl": "train", "training_data/test.jsonl": "test"},
        {"test/a.jsonl": "test", "test/b.jsonl": "test"},
        {"blood_test.jsonl": None, "scan.jsonl": None},
    ],
)
def test_a_folders_names_give_the_splits(read, write, tmp_path, files):
    for name in files:
        write(f"set/{name}", line(name))
    archive = Path(shutil.make_archive(tmp_path / "set", "zip", tmp_path / "set"))
    assert splits(read(tmp_path / "set")) == splits(read(archive)) == files


def test_the_option_beats_the_field_which_beats_the_name(read, write, tmp_path):
    path = write("train.jsonl", line("a") + line("b", split="Validation") + line("c", split="later"))
    found = read(tmp_path)
    assert splits(found) == {"a": "train", "b": "dev"}
    assert found.rejects["reason"].to_list() == ["the split is none of train, dev and test"]
    assert splits(read(path)) == {"a": None, "b": "dev"}
    assert splits(read(tmp_path, split="test")) == dict.fromkeys("abc", "test")
    assert splits(read(tmp_path, split="random")) == dict.fromkeys("abc")


def test_brat_texts_are_found_in_archives_and_among_files_given_one_by_one(read, samples, tmp_path):
    alone = read(samples / "note.ann")
    assert read(samples / "note.txt", samples / "note.ann").labels.equals(alone.labels)
    packed = read(Path(shutil.make_archive(tmp_path / "all", "gztar", samples)), format="brat")
    assert packed.labels.equals(alone.labels)


def test_a_folders_other_files_are_reported(read, write, tmp_path):
    write("a.jsonl", line("gout"))
    others = {
        ".b.jsonl": line("acne"),
        "README.md": '# Gout set\n\n"Quoted, unclosed\n',
        "empty.txt": "",
        "guide.doc": b"\xd0\xcf\x11\xe0" + bytes(99),
        "info.json": '{\n "name": "gout"\n}',
        "logo.png": b"\x89PNG\r\n\x1a\n" + bytes(range(256)),
    }
    for name, content in others.items():
        write(name, content)
    found = read(tmp_path)
    assert found.texts["text"].to_list() == ["gout"]
    assert sorted(file.split("/")[1] for file in found.rejects["file"]) == list(others)


def test_paths_that_name_a_training_set_and_another_keep_their_splits(read, write, tmp_path):
    train, test, extra = (write(f"{name}.jsonl", line(name)) for name in ("train", "test", "extra"))
    assert splits(read(train, test, extra)) == {"train": "train", "test": "test", "extra": None}
    assert splits(read(test, extra)) == {"test": None, "extra": None}
    write("train/blood_test.jsonl", line("gout"))
    write("val/a.jsonl", line("acne"))
    assert splits(read(tmp_path / "train", tmp_path / "val")) == {"gout": "train", "acne": "dev"}


@pytest.mark.parametrize("span", [(4, 7, "X"), (5, 9, "X")])
def test_offsets_counted_another_way_are_refused(read, write, span):
    with pytest.raises(MedglossError, match=r"5 of 6 spans .* inside a word; the first is at line 2, span 1"):
        read(write("a.jsonl", line("has gout.", (4, 8, "X")) + line("has gout.", span) * 5))


def test_spans_inside_words_are_kept_if_few_or_confirmed_or_chinese(read, write):
    few = read(write("a.jsonl", line("has gout", (4, 8, "X")) * 5 + line("antigout", (4, 8, "X")) * 5))
    assert few.notes == ("spans that start or end inside a word, kept as they are: 5",)
    for content in (line("antigout", (4, 8, "X", "gout")), line("肺炎发热", (0, 2, "X"))):
        found = read(write("b.jsonl", content * 5))
        assert (found.labels.height, found.notes) == (5, ())


def test_a_bad_first_line_does_not_hide_json_lines(read, write):
    found = read(write("a.jsonl", "# exported on Monday\n" + line("gout")))
    assert (found.labels.height, found.rejects["place"].to_list()) == (1, ["line 1"])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", "", "is empty"),
        ("a.csv", "\ufeff\r\n", "is empty"),
        ("a.csv", "term,concept_id\n", "There are no records"),
        ("a.jsonl", '{"text": "gout", "spans": []}', "No text has one"),
    ],
)
def test_an_empty_set_is_called_empty(read, write, name, content, cause):
    with pytest.raises(MedglossError, match=cause):
        read(write(name, content))
