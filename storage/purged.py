"""What purges keep out of a workspace, recorded as keyed hashes in place of the ids and texts."""

import hashlib
import secrets
from typing import Literal

import polars as pl
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from medgloss.errors import MedglossError
from medgloss.storage.files import write_whole
from medgloss.storage.workspace import Workspace

Subject = Literal["document", "patient", "text"]


class Bar(BaseModel):
    """Keeps out what has this `mark`, in the one `corpus` or with the one `content` if those are given.

    `request` is the mark of the id that the user named.
    """

    model_config = ConfigDict(frozen=True)

    request: str
    mark: str
    corpus: str | None = None
    content: int | None = None


_BARS = pl.Schema({"request": pl.String, "mark": pl.String, "corpus": pl.String, "content": pl.UInt64})


class Purged(BaseModel):
    """This stands apart from the manifest, so that no return to an earlier state undoes it."""

    key: str = Field(default_factory=lambda: secrets.token_hex(32))
    bars: set[Bar] = set()
    model_folders: set[str] = set()
    # For each request, the models that may have learnt from it, and why.
    learners: dict[str, dict[str, str]] = {}

    @classmethod
    def read(cls, workspace: Workspace) -> "Purged":
        if not workspace.purged_file.exists():
            return cls()
        try:
            return cls.model_validate_json(workspace.purged_file.read_bytes())
        except ValidationError:
            raise MedglossError(f"{workspace.purged_file} is damaged. Restore it from a backup.") from None

    def write(self, workspace: Workspace) -> None:
        write_whole(workspace.purged_file, self.model_dump_json(), workspace.settings.reader_group)

    def marks(self, subject: Subject, values: pl.Series) -> pl.Series:
        keyed = hashlib.blake2b(key=bytes.fromhex(self.key), person=subject.encode(), digest_size=16)

        def mark(value: str) -> str:
            hashed = keyed.copy()
            hashed.update(value.encode())
            return hashed.hexdigest()

        return pl.Series("mark", [value and mark(value) for value in values.to_list()], pl.String)

    def covers(self, subject: Subject, values: pl.Series) -> pl.Series:
        return self.marks(subject, values).is_in([bar.mark for bar in self.bars])

    def covers_documents(self, rows: pl.DataFrame) -> pl.Series:
        """`rows` has the columns corpus, doc_id, patient_id and content."""
        if not self.bars:
            return pl.repeat(False, len(rows), eager=True)
        bars = pl.DataFrame([bar.model_dump() for bar in self.bars], _BARS)
        numbered = rows.select("corpus", "content").with_row_index()
        marked = pl.concat(
            [
                numbered.with_columns(self.marks("document", rows["doc_id"])),
                numbered.with_columns(self.marks("patient", rows["patient_id"])),
            ]
        )
        fits = [(pl.col(name) == pl.col(f"{name}_right")).fill_null(True) for name in ("corpus", "content")]
        return numbered["index"].is_in(marked.join(bars, on="mark").filter(fits)["index"].implode())
