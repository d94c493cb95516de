import pytest

from medgloss.readers.sources import find_sources


@pytest.fixture
def source(tmp_path):
    def source(text):
        (tmp_path / "given").write_text(text, newline="")
        return next(find_sources(tmp_path / "given", tmp_path))

    return source
