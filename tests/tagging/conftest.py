import itertools

import polars as pl
import pytest

from medgloss.frames import TERMINOLOGY
from medgloss.tagging.options import TaggerOptions
from medgloss.tagging.training import train_tagger
from medgloss.terminology.terminology import Terminology
from tests.tagging.marked import parse
from tests.tiny_encoders import write_encoder

DRUGS = ["aspirin", "folic acid", "β-carotene", "methotrexate"]
DISEASES = ["fever", "heart failure", "Ménière disease"]
FRAMES = [
    "We gave [{}|Drug] for [{}|Disease].",
    "🙂 After [{}|Drug], no [{}|Disease] was seen.¶All went home.",
]


@pytest.fixture(scope="session")
def notes():
    """Training and development texts that share their names but no sentence."""
    marked = [frame.format(*names) for frame, *names in itertools.product(FRAMES, DRUGS, DISEASES)]
    return parse([text for number, text in enumerate(marked) if number % 5]), parse(marked[::5])


@pytest.fixture(scope="session")
def trained(tmp_path_factory, notes):
    """A tagger's folder, and what its training reported."""
    encoder = write_encoder(tmp_path_factory.mktemp("encoder"), notes[0].texts)
    folder = tmp_path_factory.mktemp("models") / "tagger"
    options = TaggerOptions(encoder=str(encoder), epochs=40, learning_rate=5e-3)
    return folder, train_tagger(*notes, options, folder)


@pytest.fixture
def terminology(tmp_path):
    """Writes a terminology from its names by type, and from the definitions of semantic types."""

    def write(names=(), definitions=()):
        rows = [
            {"concept_id": name, "name": name, "semantic_type": kind}
            for kind in names
            for name in names[kind]
        ]
        types = [
            {"type_id": f"T{n}", "name": name, "definition": definitions[name]}
            for n, name in enumerate(definitions)
        ]
        for table, content in {"concepts": rows, "names": rows, "semantic_types": types}.items():
            pl.DataFrame(content, schema=TERMINOLOGY[table]).write_parquet(tmp_path / f"{table}.parquet")
        return Terminology("terms", tmp_path, tmp_path)

    return write
