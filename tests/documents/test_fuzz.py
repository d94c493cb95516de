"""Damaged files give documents and rejects, or a MedglossError, and never another exception."""

import contextlib
import gzip
import json
import shutil
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medgloss.errors import MedglossError

SAMPLES = sorted(path.name for path in (Path(__file__).parent / "samples").iterdir())
PACKED = ["notes.csv.gz", "notes.parquet", "notes.xlsx", "notes.zip", "notes.tar"]
MARKS = [*(bytes([byte]) for byte in b'\0\xff\n\r\t",;|<>&{}[]-9 '), b"null", b"9" * 30, b"\\ud800", b"<i/>"]
VALUES = [None, True, -1, 1.5, 10**30, "", "²", "9" * 5000, [], {}, [None], [[1]], {"a": {}}]
EDITS = st.lists(
    st.tuples(st.integers(0, 9999), st.integers(0, 20), st.sampled_from(MARKS) | st.binary(max_size=3)),
    min_size=1,
    max_size=3,
)


@pytest.fixture(scope="module")
def originals(samples, tmp_path_factory):
    folder = shutil.copytree(samples, tmp_path_factory.mktemp("fuzz") / "originals")
    notes = pl.read_csv(samples / "notes.csv", try_parse_dates=True)
    notes.write_parquet(folder / "notes.parquet")
    notes.write_excel(folder / "notes.xlsx")
    (folder / "notes.csv.gz").write_bytes(gzip.compress((samples / "notes.csv").read_bytes(), mtime=0))
    for kind in ("zip", "tar"):
        shutil.make_archive(folder / "notes", kind, samples, "notes.csv")
    return folder


@pytest.mark.parametrize("name", SAMPLES + PACKED)
@settings(derandomize=True, max_examples=40, deadline=None)
@given(edits=EDITS)
def test_a_damaged_file(read, originals, name, edits):
    content = bytearray((originals / name).read_bytes())
    for place, length, replacement in edits:
        start = place * 7919 % len(content)
        # Binary formats fail at once if their offsets move.
        content[start : start + (len(replacement) if name in PACKED else length)] = replacement
    check(read, originals.parent / name, content)


@pytest.mark.parametrize("name", ["study.json", "collection.json"])
@settings(derandomize=True, max_examples=60, deadline=None)
@given(place=st.integers(0, 9999), value=st.sampled_from(VALUES))
def test_json_of_another_shape(read, originals, name, place, value):
    content = json.loads((originals / name).read_text())
    found = list(slots(content))
    holder, key = found[place % len(found)]
    holder[key] = value
    check(read, originals.parent / name, json.dumps(content).encode())


def slots(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from slots(value[key])


def check(read, path, content):
    path.write_bytes(content)
    with contextlib.suppress(MedglossError):
        result = read(path)
        assert all(all(reject) for reject in result.rejects)
        for doc_id, text, sections, deleted in result.rows("doc_id", "text", "sections", "_deleted"):
            assert doc_id
            assert deleted or text
            edges = [edge for section in sections for edge in (section["start_char"], section["end_char"])]
            assert edges == sorted(edges)
            assert all(0 <= edge <= len(text) for edge in edges)
