from pathlib import Path

import pytest

from medgloss.readers.labels.options import LabelOptions
from medgloss.readers.labels.read import read_labels


@pytest.fixture(scope="session")
def samples():
    return Path(__file__).parent / "samples"


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Read paths, and check that every label is the slice of its text."""
    scratch = tmp_path_factory.mktemp("scratch")

    def read(*paths, **options):
        found = read_labels(paths, LabelOptions(**options), scratch)
        texts = dict(found.texts.select("doc_id", "text").rows())
        assert len(texts) == found.texts.height
        for doc_id, start, end, text, *_ in found.labels.rows():
            assert 0 <= start < end <= len(texts[doc_id]) and texts[doc_id][start:end] == text
        return found

    return read
