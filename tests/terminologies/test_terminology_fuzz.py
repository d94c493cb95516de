"""A damaged file gives a sound release or a message, and nothing else."""

import os
import random
import re

import pytest

from medgloss.errors import MedglossError

ROUNDS = int(os.environ.get("MEDGLOSS_FUZZ_ROUNDS", 20))
PIECES = [
    *(bytes([byte]) for byte in b'|\t\n\r ,;:"\\!{}[]<>&*\0\xff\xc3'),
    *(b"\n[Term]\n", b"\nid: ", b"\nis_a: XO:4\n", b"&x;", b"||", b"\n\n", b"-1", b"9" * 30),
    *(text.encode() for text in ("\ufeff", "\u2028", "İ", "病")),
]


def damaged(content, chance):
    for _ in range(chance.randint(1, 4)):
        pieces = chance.choice([re.split(rb"(\W)", content), content.splitlines(keepends=True) or [b""]])
        at = chance.randrange(len(pieces))
        match chance.randrange(8):
            case 0:
                del pieces[at:]
            case 1 | 2:
                del pieces[at]
            case 3:
                pieces[at] = chance.choice(pieces)
            case 4:
                pieces[at] = chance.choice(PIECES)
            case _:
                pieces.insert(at, chance.choice(PIECES))
        content = b"".join(pieces)
    return content


def count_read(load_all, file, whole, format=None):
    """Damage a file over and over. `load_all` checks each release that comes of it."""
    sound, n_read = file.read_bytes(), 0
    for seed in range(ROUNDS):
        file.write_bytes(damaged(sound, random.Random(seed)))
        try:
            n_read += len(load_all(whole, format=format if seed % 2 else None))
        except MedglossError as error:
            assert file.name in str(error), seed
    return n_read


@pytest.mark.parametrize(
    ("sample", "format"),
    [
        ("terms.csv", "table"),
        ("codes.tsv", "codes"),
        ("senses.tsv", "inventory"),
        ("terms.obo", "obo"),
        ("desc2026.xml", "mesh"),
    ],
)
def test_a_damaged_file(load_all, samples, write, sample, format):
    file = write(sample, (samples / sample).read_bytes())
    assert count_read(load_all, file, file, format)


@pytest.mark.parametrize("table", ["META/MRCONSO.RRF", "META/MRREL.RRF", "META/MRRANK.RRF", "NET/SRDEF"])
def test_a_damaged_release(load_all, umls, table):
    assert count_read(load_all, umls / table, umls)
