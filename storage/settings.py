"""A workspace's `medgloss.toml`, and the corrections beside it."""

import tomllib
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from medgloss.annotation.options import AnnotationOptions
from medgloss.assertion.options import AssertionOptions
from medgloss.errors import MedglossError
from medgloss.neural.hardware import usable_cores
from medgloss.preprocess.options import PreprocessOptions
from medgloss.storage.sources import NightlySettings, Section, Sources, Trainings

WORKSPACE = "MEDGLOSS_WORKSPACE"
DEFAULT_WORKSPACE = Path("medgloss-workspace")

TEMPLATE = """\
# Settings of this workspace, shown with their defaults. An unknown key is an error.

# reader_group = ""          # a system group that may read the workspace; otherwise only its owner can
# retention_hours = 24       # how long replaced files stay, for connections that are still open
# workers = 0                # cores to use; 0 is all
# shard_characters = 2000000 # text in one unit of work
# device = "auto"            # or cpu, cuda
# precision = "auto"         # or int8, bf16, fp16, fp32
# scheduler = ""             # a Dask scheduler's address, such as tcp://head:8786

# What `medgloss nightly` reads. Paths are relative to this file.
# [sources.terminology.terms]
# path = "../terms.tsv"
# [sources.corpus.notes]
# path = "../notes"
"""


class CorpusSettings(Section):
    """Models that a corpus uses in place of the active ones, for all its documents."""

    tagger: str | None = None
    senses: str | None = None
    linker: str | None = None


class Settings(Section):
    reader_group: str = ""
    retention_hours: float = Field(24, ge=0)
    workers: int = Field(0, ge=0)
    shard_characters: int = Field(2_000_000, gt=0, le=100_000_000)
    device: Literal["auto", "cpu", "cuda"] = "auto"
    precision: Literal["auto", "int8", "bf16", "fp16", "fp32"] = "auto"
    scheduler: str = ""
    annotate: AnnotationOptions = AnnotationOptions()
    assertion: AssertionOptions = AssertionOptions()
    preprocess: PreprocessOptions = PreprocessOptions()
    label_types: dict[str, list[str]] = Field(default_factory=dict)
    corpus: dict[str, CorpusSettings] = Field(default_factory=dict)
    sources: Sources = Sources()
    train: Trainings = Trainings()
    nightly: NightlySettings = NightlySettings()

    _corrections_file: Path | None = None

    @property
    def corrections_file(self) -> Path | None:
        return self._corrections_file if self._corrections_file and self._corrections_file.exists() else None

    @cached_property
    def corrections(self) -> list[tuple[str, str | None]]:
        if not self.corrections_file:
            return []
        from medgloss.annotation.corrections import read_corrections

        return read_corrections(self.corrections_file)

    @property
    def cores(self) -> int:
        return self.workers or usable_cores()

    def device_or(self, asked: str) -> str:
        """The workspace's device, unless a command asks for a particular one."""
        return self.device if asked == "auto" else asked


def read_settings(path: Path) -> Settings:
    try:
        settings = Settings.model_validate(
            tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {}
        )
    except ValidationError as error:
        fault = error.errors()[0]
        unknown = fault["type"] in ("extra_forbidden", "unexpected_keyword_argument")
        keys = [str(key) for key in fault["loc"] if key != "options"]
        cause = f"there is no such setting{_suggestion(keys[-1])}" if unknown else fault["msg"]
        raise MedglossError(f"{path}: {'.'.join(keys)}: {cause}.") from None
    except (ValueError, MedglossError) as error:
        raise MedglossError(f"{path}: {error}") from None
    settings._corrections_file = path.with_name("corrections.csv")
    return settings


def _suggestion(key: str) -> str:
    schema = Settings.model_json_schema()
    known = {name for table in (schema, *schema["$defs"].values()) for name in table.get("properties", ())}
    if key in known:
        return " in this table"
    return "".join(f"; the nearest is {name}" for name in get_close_matches(key, known, n=1, cutoff=0.8))
