from collections import Counter

import pytest

from medgloss.errors import MedglossError
from medgloss.tagging.descriptions import Description, describe_labels, name_tags
from medgloss.tagging.options import TaggerOptions
from medgloss.tagging.shots import sample_shots
from medgloss.tagging.tags import span_keys
from tests.tagging.marked import parse

TEXTS = parse(["[a|A] [b|B]¶[a|A]¶none¶[b|B]¶[b|B] [b|B] [b|B]"] * 20 + ["[c|C] [a|A]"] * 2)


@pytest.mark.parametrize("shots", [1, 5])
def test_a_sample_has_k_mentions_of_each_label_and_all_those_of_its_sentences(shots):
    sample = sample_shots(TEXTS, shots, seed=0)
    assert Counter(sample.spans["label"].to_pylist()) == {"A": shots, "B": shots, "C": min(shots, 2)}
    assert span_keys(sample.spans) == {
        key
        for key in span_keys(TEXTS.spans)
        for row in sample.sentences.to_pylist()
        if key[0] == row["doc"] and row["start_char"] <= key[1] < row["end_char"]
    }


def test_the_seed_decides_the_sample():
    assert sample_shots(TEXTS, 5, seed=1) == sample_shots(TEXTS, 5, seed=1) != sample_shots(TEXTS, 5, seed=2)


def test_labels_are_described_by_the_file_and_then_by_the_semantic_network(write, terminology):
    file = write(
        "labels.csv",
        "My labels\nLabel;Name;Definition;Question\nDIS;疾病;异常;哪些病\nsx;symptom;;\n".encode("utf-16"),
    )
    network = terminology(
        definitions={"Sign or Symptom": "Felt.", "Clinical Drug": "Given.", "Drug Delivery Device": "Used."}
    )
    described = describe_labels(["dis", "sx", "Drug", "T2"], TaggerOptions(label_file=str(file)), [network])
    assert described == [
        Description(name="疾病", definition="异常", question="哪些病"),
        Description(name="symptom", definition="Felt.", question="symptom"),
        Description(name="drug", definition="Given.", question="drug"),
        Description(name="Drug Delivery Device", definition="Used.", question="Drug Delivery Device"),
    ]
    assert name_tags(described[:1], "zh") == ["其他", "疾病开始词", "疾病中间词"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("name,definition\na,b\n", "no label column"),
        ("label,colour\ndis,red\n", "no name, definition or question"),
        ("label,definition\nother,b\n", "none of the dataset's labels"),
        ("label,definition\ndis,a\ndis,b\n", "line 3.*second time"),
        ("label,name\ndis,disease\n", "no definition"),
    ],
)
def test_a_faulty_label_file_is_explained(write, content, message):
    with pytest.raises(MedglossError, match=message):
        describe_labels(["dis"], TaggerOptions(label_file=str(write("labels.csv", content))), [])
