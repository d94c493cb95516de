"""The folder of one source's downloads. It holds only whole files, so it can be ingested at any time."""

import json
import os
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Folder:
    """Unfinished files, and notes on where each file came from, lie apart in `aside`."""

    path: Path
    aside: Path
    n_new: int = 0
    n_kept: int = 0
    n_bytes: int = 0

    def unfinished(self, name: str) -> Path:
        return self.aside / f"{name}.part"

    def finish(self, name: str) -> None:
        """Move an unfinished file into the folder."""
        self.n_new += 1
        self.n_bytes += self.unfinished(name).stat().st_size
        self.path.mkdir(parents=True, exist_ok=True)
        _swap_in(self.unfinished(name), self.path / name)

    def note(self, name: str) -> dict[str, str]:
        file = self.aside / f"{name}.json"
        return dict(json.loads(file.read_bytes())) if file.exists() else {}

    def write_note(self, name: str, **facts: str) -> None:
        draft = self.aside / "note.new"
        draft.write_text(json.dumps(facts))
        _swap_in(draft, self.aside / f"{name}.json")


def _swap_in(new: Path, target: Path) -> None:
    # Without this, a power cut can leave an empty file under the final name.
    with new.open("ab") as file:
        os.fsync(file.fileno())
    new.replace(target)
