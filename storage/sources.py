"""The tables of `medgloss.toml` that say what `nightly` reads, trains and will put up with."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from medgloss.errors import MedglossError
from medgloss.fetch.options import KINDS, FetchOptions
from medgloss.learning.options import DistilOptions, LearnOptions
from medgloss.linking.options import LinkerOptions
from medgloss.readers.documents.options import DocumentOptions
from medgloss.readers.labels.options import LabelOptions
from medgloss.readers.terminologies.options import TerminologyOptions
from medgloss.senses.options import SenseOptions
from medgloss.tagging.options import TaggerOptions
from medgloss.word2vec.options import Word2VecOptions

# The variable that holds a database's URL. It can hold a password, so it is never a setting or a parameter.
DATABASE_URL = "MEDGLOSS_DATABASE_URL"

Profile = Literal["fast", "standard"]

_OneOrMore = BeforeValidator(lambda value: value if isinstance(value, list) else [value])


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class _WithOptions(Section):
    """A table whose other keys are the options of the command that it stands for."""

    @model_validator(mode="before")
    @classmethod
    def _gather(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        own = {key: value for key, value in table.items() if key in cls.model_fields.keys() - {"options"}}
        return own | {"options": {key: value for key, value in table.items() if key not in own}}


@dataclass(frozen=True, kw_only=True)
class Fetch(FetchOptions):
    source: str


class Source(_WithOptions):
    """Files at `path`, relative to the workspace. With `fetch`, it is the folder that they download into."""

    path: Annotated[list[Path], _OneOrMore] = []
    fetch: Annotated[
        Fetch | None, BeforeValidator(lambda value: {"source": value} if isinstance(value, str) else value)
    ] = None
    quiet_days: float | None = Field(None, gt=0)

    def paths(self, root: Path) -> list[Path]:
        return [self.fetch.folder(self.fetch.source, self.downloads(root))] if self.fetch else self._at(root)

    def downloads(self, root: Path) -> Path:
        return self._at(root)[0] if self.path else root / "downloads"

    def _at(self, root: Path) -> list[Path]:
        return [root / path.expanduser() for path in self.path]

    def _check(self, kind: str) -> Self:
        if self.fetch:
            self.fetch.check_for(self.fetch.source)
            if KINDS[self.fetch.source] != kind:
                raise MedglossError(f"{self.fetch.source} belongs under sources.{KINDS[self.fetch.source]}.")
        elif not self.path:
            raise MedglossError(f"A table under sources.{kind} says nothing of where it is. Give it a path.")
        return self


class TerminologySource(Source):
    options: TerminologyOptions

    @model_validator(mode="after")
    def _complete(self) -> Self:
        return self._check("terminology")


class LabelSource(Source):
    seed: int = Field(0, ge=0, lt=2**32)
    options: LabelOptions

    @model_validator(mode="after")
    def _complete(self) -> Self:
        return self._check("labels")


class CorpusSource(Source):
    """`database_variable` names the environment variable that holds the URL for `query`."""

    query: str | None = None
    watermark: str | None = None
    database_variable: str = Field(DATABASE_URL, pattern=r"^\w+$")
    quiet_days: float | None = Field(7, gt=0)
    options: DocumentOptions

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.query and (self.path or self.fetch):
            raise MedglossError("A source has a query and also a path or a fetch. Give each its own table.")
        if self.watermark and (self.options.mirror or not self.query):
            raise MedglossError("A watermark needs a query, and cannot go with mirror.")
        return self if self.query else self._check("corpus")


class Sources(Section):
    """Each source's key is the name of the terminology, corpus or dataset that it fills."""

    terminology: dict[str, TerminologySource] = {}
    corpus: dict[str, CorpusSource] = {}
    labels: dict[str, LabelSource] = {}

    def listed(self) -> list[tuple[str, str, Source]]:
        """Each source's label, its name, and itself."""
        return [(f"{kind}.{name}", name, source) for kind, named in self for name, source in named.items()]


class Word2VecTraining(_WithOptions):
    options: Word2VecOptions


class TaggerTraining(_WithOptions):
    dataset: str
    options: TaggerOptions


class SenseTraining(_WithOptions):
    dataset: str
    options: SenseOptions


class LinkerTraining(_WithOptions):
    dataset: str | None = None
    options: LinkerOptions


class Learning(_WithOptions):
    options: LearnOptions


class Distilling(_WithOptions):
    options: DistilOptions


class Trainings(Section):
    """What `nightly --retrain` trains, in this order."""

    word2vec: Annotated[list[Word2VecTraining], _OneOrMore] = []
    learn: Annotated[list[Learning], _OneOrMore] = []
    tagger: Annotated[list[TaggerTraining], _OneOrMore] = []
    senses: Annotated[list[SenseTraining], _OneOrMore] = []
    linker: Annotated[list[LinkerTraining], _OneOrMore] = []
    distil: Annotated[list[Distilling], _OneOrMore] = []


class NightlySettings(Section):
    profile: Profile = "standard"
    activate: bool = False
    max_rejected_share: float = Field(default=0.1, ge=0, le=1)
    max_deleted_share: float = Field(default=0.5, ge=0, le=1)
    min_mention_share: float = Field(default=0.5, ge=0, le=1)
