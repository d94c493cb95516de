import itertools

import pytest

from medgloss.tagging.options import TaggerOptions
from medgloss.tagging.training import train_tagger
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
