"""Random sequences of every kind of change, each compared with a fresh build of where it ends."""

import random
import shutil
from pathlib import Path

from benchmarks.storage_runs import TERMS, configure, contents, note, rows, run, write_notes, write_terms
from medgloss.flows import annotate, ingest, preprocess, train
from medgloss.flows.compact import compact
from medgloss.storage import deletion, models, purging
from medgloss.storage.workspace import Workspace
from medgloss.storage.writer import writing
from medgloss.tagging.options import TaggerOptions
from tests.tiny_encoders import write_encoder

_ACTIONS = "add edit move move delete purge mirror compact terminology model size preprocess".split()
_SIZES = [300, 900, 2_000_000]


def with_taggers(folder: Path) -> Path:
    """A workspace with no documents and two tiny taggers, which have learnt different words."""
    rng, root = random.Random(0), folder / "taggers"
    notes = [note(rng, number) for number in range(60)]
    encoder = write_encoder(folder / "encoder", [each["text"] for each in notes])
    for word in ("gout", "fever"):
        for each in notes:
            start = each["text"].find(word)
            each["spans"] = [{"start": start, "end": start + len(word), "label": "Illness"}] * (start >= 0)
        ingest.ingest_labels(root, [write_notes(folder / "labels.jsonl", notes)], word)
        train.train_tagger(root, word, TaggerOptions(encoder=str(encoder), epochs=12, learning_rate=3e-3))
    return root


class Sequence:
    def __init__(self, folder: Path, seed: int, template: Path | None = None) -> None:
        self.folder, self.template, self.rng = folder, template, random.Random(seed)
        self.root = self._new_workspace("workspace", self.rng.choice(_SIZES[:2]))
        self.terms, self.tagger, self.notes, self.n_made = dict(TERMS), "tagger-1", {}, 0
        ingest.ingest_terminology(self.root, [write_terms(folder / "terms.csv")])
        self.add()

    def act(self, n_steps: int) -> None:
        for action in self.rng.choices(_ACTIONS, k=n_steps):
            getattr(self, action)()
            self._check_counts()

    def check(self) -> None:
        fresh = self._new_workspace("fresh", self.rng.choice(_SIZES))
        self._activate(fresh)
        run(fresh, write_notes(self.folder / "all.jsonl", self.notes.values()), self.folder / "terms.csv")
        annotate.annotate(self.root)
        for root in (self.root, fresh):
            preprocess.preprocess(root)
        found = contents(self.root)
        assert found == contents(fresh)
        assert len(found["documents"]) == len(self.notes) and found["mentions"]

    def add(self) -> None:
        numbers = range(self.n_made, self.n_made + self.rng.randint(4, 9))
        self.n_made = numbers.stop
        self._ingest([note(self.rng, number) for number in numbers])

    def edit(self) -> None:
        self._ingest([note(self.rng, int(id_[1:])) for id_ in self._some()])

    def move(self) -> None:
        """Another field changes, and the text stays."""
        self._ingest([self.notes[id_] | {"patient_id": f"p{self.rng.randrange(9)}"} for id_ in self._some()])

    def delete(self, remove=deletion.delete) -> None:
        if len(self.notes) > 4:
            ids = self._some()[:-2] or self._some()[:1]
            with writing(self.root, "delete") as writer:
                remove(writer, deletion.Selection(documents=ids))
            self.notes = {id_: each for id_, each in self.notes.items() if id_ not in ids}

    def purge(self) -> None:
        self.delete(purging.purge)

    def mirror(self) -> None:
        if len(self.notes) > 4:
            del self.notes[self._some()[0]]
        run(self.root, write_notes(self.folder / "part.jsonl", self.notes.values()), mirror=True)

    def compact(self) -> None:
        compact(self.root, thorough=True)

    def terminology(self) -> None:
        self.terms = dict(self.rng.sample(sorted((TERMS | {"D4": "fever", "D5": "gout"}).items()), 5))
        ingest.ingest_terminology(self.root, [write_terms(self.folder / "terms.csv", self.terms)])

    def model(self) -> None:
        self.tagger = "tagger-2" if self.tagger == "tagger-1" else "tagger-1"
        self._activate(self.root)

    def size(self) -> None:
        self._configure(self.root, self.rng.choice(_SIZES))

    def preprocess(self) -> None:
        preprocess.preprocess(self.root)

    def _some(self) -> list[str]:
        return self.rng.sample(sorted(self.notes), self.rng.randint(1, min(len(self.notes), 6)))

    def _ingest(self, notes: list[dict[str, str]]) -> None:
        self.notes |= {each["id"]: each for each in notes}
        path = write_notes(self.folder / "part.jsonl", notes)
        if self.rng.random() < 0.7:
            run(self.root, path)
        else:
            ingest.ingest_corpus(self.root, [path], "notes")

    def _new_workspace(self, name: str, shard_characters: int) -> Path:
        if self.template:
            shutil.copytree(self.template, self.folder / name)
        return self._configure(self.folder / name, shard_characters)

    def _configure(self, root: Path, shard_characters: int) -> Path:
        return configure(root, shard_characters=shard_characters, retention_hours=0, precision="fp32")

    def _activate(self, root: Path) -> None:
        if self.template:
            with writing(root, "activate") as writer:
                models.activate(writer.manifest, self.tagger)

    def _check_counts(self) -> None:
        """The manifest's counts, by which all work is planned, agree with the files."""
        shards = Workspace(self.root).manifest().shards
        n_rows, n_dead = (sum(getattr(shard, name) for shard in shards) for name in ("n_rows", "n_dead"))
        assert sum(s.n_documents for s in shards) == sum(s.n_texts for s in shards) == len(self.notes)
        [(n_shown, n_superseded, n_gone)] = rows(
            self.root,
            "SELECT (SELECT count(*) FROM documents), count(*), count(*) FILTER (text_gone) "
            "FROM stored.superseded",
        )
        assert n_shown == len(self.notes) == n_rows - n_superseded
        assert n_gone <= n_dead <= n_superseded
