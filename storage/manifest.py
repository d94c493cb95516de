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

FORMAT = 1

Kind = Literal["terminology", "corpus", "labels"]
Step = Literal["tagger", "senses", "linker", "word2vec"]


def digest(*parts: object) -> str:
    """A key for plain values, dataclasses and records, the same on every machine."""
    return xxhash.xxh3_128_hexdigest(json.dumps(to_jsonable_python(parts), sort_keys=True).encode())


class Output(BaseModel):
    """A stage's result. It is current while its `key` is the digest of today's inputs.

    For a shard, `n_texts` were read, `n_rows` are in the first table, and `n_failed` texts were set aside.
    """

    folder: str
    key: str
    n_texts: int = 0
    n_rows: int = 0
    n_failed: int = 0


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
    """Documents of one corpus, whose `doc_key`s run from `first_key`.

    `n_documents` counts its rows that are current, and `n_texts` the current texts that are annotated here.
    They differ once a document's other fields have changed: its row moves on, and its mentions stay.
    """

    folder: str
    corpus: str
    columns: str
    first_key: int
    n_rows: int
    n_documents: int
    n_texts: int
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
    active: bool = False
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
    """One ingest: the state of its files, the state it left each of its `results` in, and its rejects."""

    kind: Kind
    paths: list[str]
    name: str | None
    options: str
    stamp: str
    content: str
    results: dict[str, str] = {}
    folder: str | None = None
    n_rejected: int = 0
    run_id: int = 0


class SourceState(BaseModel):
    """Where `nightly` stands with a source: when it last gave something new, and a query's watermark."""

    last_news: datetime
    asked: str = ""
    watermark: str | None = None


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


class Manifest(BaseModel):
    format: int = FORMAT
    terminologies: dict[str, Release] = {}
    shards: list[Shard] = []
    next_key: int = 0
    # The folder that lists the rows and texts that later ingests have replaced or deleted.
    superseded: str | None = None
    # For each corpus, a mark that changes whenever its documents do.
    corpora: dict[str, str] = {}
    datasets: dict[str, Dataset] = {}
    models: dict[str, Model] = {}
    metrics: list[Metric] = []
    confusions: list[Confusion] = []
    receipts: list[Receipt] = []
    sources: dict[str, SourceState] = {}
    runs: list[Run] = []
    # The folder that has runs, models and metrics as tables, and where the workspace then stood.
    catalog: str | None = None
    published_in: str | None = None
    # Folders that only older views read, and since when.
    retired: dict[str, datetime | None] = {}
    owns_root: bool = True
    reader_group: str = ""

    def folders(self) -> set[str]:
        return {folder for folder in self._folders() if folder}

    def _folders(self) -> Iterator[str | None]:
        yield from (self.superseded, self.catalog)
        staged: list[Release | Shard] = [*self.terminologies.values(), *self.shards]
        for record in staged:
            yield record.folder
            yield from (output.folder for output in record.outputs.values())
        yield from (dataset.folder for dataset in self.datasets.values())
        yield from (model.folder for model in self.models.values())
        yield from (receipt.folder for receipt in self.receipts)
