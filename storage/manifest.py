"""The manifest: everything that a workspace holds, and what each result was made from.

Every `folder` is the name of an unchanging folder in the workspace's store.
"""

import json
from collections.abc import Iterator
from datetime import datetime
from typing import Any, Literal

import xxhash
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

FORMAT = 2

Kind = Literal["terminology", "corpus", "labels"]
Step = Literal["tagger", "senses", "linker", "word2vec"]
# What makes models, besides `train`.
Command = Literal["learn", "distil"]


def digest(*parts: object) -> str:
    """A key for plain values, dataclasses and records, the same on every machine."""
    return xxhash.xxh3_128_hexdigest(json.dumps(to_jsonable_python(parts), sort_keys=True).encode())


class Output(BaseModel):
    """A stage's result. It is current while its `key` is the digest of today's inputs.

    For a shard, `n_texts` were read, `n_rows` are in the first table, and `n_failed` texts were set aside.
    The folder was written for `n_shards` shards.
    """

    folder: str
    key: str
    n_texts: int = 0
    n_rows: int = 0
    n_failed: int = 0
    n_shards: int = 1


class Release(BaseModel):
    """A terminology. `is_default` marks one that stands in until the user loads their own."""

    name: str
    version: str | None
    folder: str
    digest: str
    n_concepts: int
    n_names: int
    is_default: bool = False
    outputs: dict[str, Output] = {}


class Shard(BaseModel):
    """A unit of work: the rows of a folder of documents whose `doc_key`s lie from `first_key` to `last_key`.

    The shards of one folder are a pack, and belong to one corpus. No two shards have the same `first_key`.
    `n_documents` counts the rows that are current, and `n_texts` the current texts that are annotated here.
    They differ once a document's other fields have changed: its row moves on, and its mentions stay.
    `n_dead` rows are needed for neither.
    """

    folder: str
    corpus: str
    columns: str
    first_key: int
    last_key: int = 0
    n_rows: int
    n_characters: int = 0
    n_documents: int
    n_texts: int
    n_dead: int = 0
    outputs: dict[str, Output] = {}


class Dataset(BaseModel):
    folder: str
    n_texts: dict[str, int]
    n_labels: int

    def counts(self) -> dict[str, int]:
        return {split: self.n_texts.get(split, 0) for split in ("train", "dev", "test")} | {
            "labels": self.n_labels
        }


class Epoch(BaseModel):
    epoch: float
    loss: float | None = None
    dev_score: float | None = None


class Model(BaseModel):
    """`dev_set` is the digest of the examples on which the model earned its `dev_score`.

    `trained_from` is the digest of all that it learnt from, which says when to train it again.
    """

    model_id: str = ""
    step: Step
    language: str
    method: str
    dataset: str | None = None
    folder: str
    options: dict[str, Any]
    dev_set: str | None = None
    dev_score: float | None = None
    trained_from: str | None = None
    curve: list[Epoch] = []
    uses_transformer: bool = False
    made_by: Command | None = None
    # A tagger that learnt from the dictionary adds to its mentions, and does not overrule them.
    supplements: bool = False
    # The tagger of which this is a student.
    teacher: str | None = None
    active: bool = False
    # The model that was active until this one took its place, which a rollback brings back.
    replaced: str | None = None
    # The name of the file that it was imported from.
    imported_from: str | None = None
    run_id: int = 0


class Scored(BaseModel):
    step: str
    model_id: str | None
    dataset: str
    split: str
    run_id: int


class Metric(Scored):
    label: str | None
    metric: str
    value: float


class Confusion(Scored):
    gold: str | None
    predicted: str | None
    count: int


class Receipt(BaseModel):
    """One ingest: the state of its files, the state it left each of its `results` in, and its rejects.

    Where `folder` has the rejects of many ingests, `part` picks out its own.
    """

    kind: Kind
    paths: list[str]
    name: str | None
    options: str
    stamp: str
    content: str
    results: dict[str, str] = {}
    folder: str | None = None
    part: str | None = None
    n_rejected: int = 0
    run_id: int = 0


class SourceState(BaseModel):
    """Where `nightly` stands with a source, as its settings were when they had the digest `asked`.

    `files` is the folder that lists the files read. `marks` are a query's last two watermarks, as SQL.
    """

    last_news: datetime
    asked: str = ""
    files: str | None = None
    marks: list[str] = []


class Input(BaseModel):
    """A terminology release or a model with which a run annotated a corpus."""

    corpus: str
    kind: str
    name: str
    version: str | None = None
    digest: str | None = None


class Run(BaseModel):
    run_id: int
    flow: str
    status: Literal["running", "completed", "failed", "interrupted"] = "running"
    started_at: datetime
    finished_at: datetime | None = None
    documents_added: int = 0
    documents_changed: int = 0
    documents_deleted: int = 0
    documents_rejected: int = 0
    documents_annotated: int = 0
    mentions_written: int = 0
    inputs: list[Input] = []
    warnings: list[str] = []
    error: str | None = None


class Snapshot(BaseModel):
    """What marks a workspace as an unchanging copy. `digests` has one for each of its folders."""

    name: str
    taken_at: datetime
    digests: dict[str, str] = {}


class Manifest(BaseModel):
    format: int = FORMAT
    # Counts the manifest's writings. The journal's entries belong to one of them.
    edition: int = 0
    terminologies: dict[str, Release] = {}
    shards: list[Shard] = []
    next_key: int = 0
    # The folder that lists the rows and texts that later ingests have replaced or deleted.
    superseded: str | None = None
    # For each corpus, a mark that changes whenever its documents do.
    corpora: dict[str, str] = {}
    datasets: dict[str, Dataset] = {}
    models: dict[str, Model] = {}
    removed_models: list[str] = []
    metrics: list[Metric] = []
    confusions: list[Confusion] = []
    receipts: list[Receipt] = []
    sources: dict[str, SourceState] = {}
    runs: list[Run] = []
    # While work is on trial, the folder that holds the manifest from before it.
    last_good: str | None = None
    snapshot: Snapshot | None = None
    # The folder that has runs, models and metrics as tables.
    catalog: str | None = None
    # Where the workspace stood when its views were written, and the digest of their definitions.
    published_in: str | None = None
    published_with: str | None = None
    # Folders that only older views read, and since when.
    retired: dict[str, datetime | None] = {}
    owns_root: bool = True
    reader_group: str = ""

    def packs(self) -> dict[str, list[Shard]]:
        """The shards of each folder of documents, in the order of their keys."""
        packs: dict[str, list[Shard]] = {}
        for shard in self.shards:
            packs.setdefault(shard.folder, []).append(shard)
        return packs

    def folders(self) -> set[str]:
        return {folder for folder in self._folders() if folder}

    def _folders(self) -> Iterator[str | None]:
        yield from (self.superseded, self.catalog, self.last_good)
        staged: list[Release | Shard] = [*self.terminologies.values(), *self.shards]
        for record in staged:
            yield record.folder
            yield from (output.folder for output in record.outputs.values())
        yield from (dataset.folder for dataset in self.datasets.values())
        yield from (model.folder for model in self.models.values())
        yield from (receipt.folder for receipt in self.receipts)
        yield from (state.files for state in self.sources.values())
