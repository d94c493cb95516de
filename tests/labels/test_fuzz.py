"""A damaged file gives checked labels or a MedglossError, and nothing else."""

import json
import shutil
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medgloss.errors import MedglossError

NAMES = sorted(path.name for path in (Path(__file__).parent / "samples").glob("[!.]*"))
PIECES = [
    *'\t\n\r ,;|"{}[]:-#0é肺\0\u2028²',
    "|||",
    "<e>",
    "</e>",
    "9" * 30,
    "null",
    "1e999",
    "\\ud800",
    "I-",
    "",
]
EDITS = st.lists(
    st.tuples(
        st.floats(0, 1), st.integers(0, 12), st.sampled_from(PIECES).map(str.encode) | st.binary(max_size=2)
    ),
    min_size=1,
    max_size=4,
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


@pytest.mark.parametrize("name", NAMES)
@settings(derandomize=True, deadline=None, max_examples=40)
@given(edits=EDITS)
def test_damaged_files(read, samples, folder, name, edits):
    content = (samples / name).read_bytes()
    for share, length, piece in edits:
        at = int(share * len(content))
        content = content[:at] + piece + content[at + length :]
    for partner in ("note.txt", "note.ann"):
        shutil.copy(samples / partner, folder)
    (folder / name).write_bytes(content)
    with suppress(MedglossError):
        assert read(folder / name.replace("note.txt", "note.ann")).labels.height


WORDS = st.text("abé😀#-.", min_size=1, max_size=3)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.lists(
        st.tuples(st.lists(WORDS, min_size=1, max_size=3), st.sampled_from(["O", "I", None])), max_size=6
    )
)
def test_one_labelling_reads_the_same_from_conll_and_json_lines(read, folder, runs):
    lines, spans, text = [], [], ""
    for words, label in [(["x"], "B"), *runs]:
        tags = [f"{'I' if n else 'B'}-{label}" if label else "O" for n in range(len(words))]
        lines += map(" ".join, zip(words, tags, strict=True))
        if label:
            spans.append({"start": len(text), "end": len(text + " ".join(words)), "label": label})
        text += " ".join(words) + " "
    (folder / "a.conll").write_text("\n".join(lines), encoding="utf-8")
    (folder / "a.jsonl").write_text(json.dumps({"text": text[:-1], "spans": spans}))
    assert read(folder / "a.conll").labels.equals(read(folder / "a.jsonl").labels)
