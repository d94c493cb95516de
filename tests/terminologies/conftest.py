import shutil
from itertools import count
from pathlib import Path

import polars as pl
import pytest

from medgloss import frames
from medgloss.readers.terminologies.options import TerminologyOptions
from medgloss.readers.terminologies.read import read_terminologies


class Loaded:
    """A release with its tables in memory, checked for what holds of every release."""

    def __init__(self, release):
        self.name, self.version, self.rejects = release.name, release.version, release.rejects.rows()
        self.tables = {
            name: pl.read_parquet(release.folder / f"{name}.parquet") for name in frames.TERMINOLOGY
        }
        assert {name: rows.schema for name, rows in self.tables.items()} == frames.TERMINOLOGY
        concepts, names = self.tables["concepts"], self.tables["names"]
        assert concepts["concept_id"].is_unique().all()
        assert names.filter("preferred").select("concept_id", "name").equals(concepts["concept_id", "name"])
        assert all(names["name"])
        self.ids = concepts["concept_id"].to_list()
        for table in ("names", "relations", "codes"):
            assert set(self.tables[table]["concept_id"]) <= set(self.ids)

    def __getitem__(self, table):
        return self.tables[table].rows()

    def names_of(self, concept_id):
        return self.tables["names"].filter(concept_id=concept_id)["name"].to_list()

    def content(self):
        return {table: self[table] for table in self.tables}


@pytest.fixture
def samples():
    return Path(__file__).parent / "samples"


@pytest.fixture
def umls(samples, tmp_path):
    """A copy of the sample release that a test may alter."""
    return shutil.copytree(samples / "umls", tmp_path / "release")


@pytest.fixture
def load_all(tmp_path):
    numbers = count()

    def load(*paths, **options):
        work = tmp_path / f"work-{next(numbers)}"
        releases = read_terminologies(paths, TerminologyOptions(**options), work / "out", work / "scratch")
        return [Loaded(release) for release in releases]

    return load


@pytest.fixture
def load(load_all):
    def load_one(*paths, **options):
        [release] = load_all(*paths, **options)
        return release

    return load_one
