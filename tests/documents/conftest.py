from pathlib import Path
from typing import NamedTuple

import polars as pl
import pytest

from medgloss.readers.documents.options import DocumentOptions
from medgloss.readers.documents.read import read_documents


class Result(NamedTuple):
    corpora: set
    documents: pl.DataFrame
    rejects: list

    def rows(self, *columns):
        return self.documents.select(columns).rows()

    def sections(self, index=0):
        row = self.documents.row(index, named=True)
        return [(s["label"], row["text"][s["start_char"] : s["end_char"]]) for s in row["sections"]]

    def content(self):
        return self.documents.drop("_file", "_place").to_dicts()


@pytest.fixture(scope="session")
def samples():
    return Path(__file__).parent / "samples"


@pytest.fixture(scope="session")
def gather():
    def gather(batches):
        batches = list(batches)
        documents = pl.concat([batch.documents for batch in batches], how="diagonal")
        rejects = [row for batch in batches for row in batch.rejects.rows()]
        return Result({batch.corpus for batch in batches}, documents, rejects)

    return gather


@pytest.fixture(scope="session")
def read(gather, tmp_path_factory):
    scratch = tmp_path_factory.mktemp("scratch")
    return lambda path, **options: gather(read_documents(path, DocumentOptions(**options), scratch))


@pytest.fixture
def read_content(read, tmp_path):
    def read_content(content, name="notes.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read(tmp_path / name, **options)

    return read_content
