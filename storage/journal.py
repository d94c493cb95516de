"""Shards' results since the manifest was last written, a line each.

Writing the manifest for every shard would take time that grows with the square of their number.
"""

import os
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from medgloss.storage.files import protect, sync
from medgloss.storage.manifest import Manifest, Output, Run, Shard


class _Entry(BaseModel):
    edition: int
    shard: int
    outputs: dict[str, Output]
    run: Run


def append(path: Path, manifest: Manifest, shard: Shard) -> None:
    entry = _Entry(
        edition=manifest.edition, shard=shard.first_key, outputs=shard.outputs, run=manifest.runs[-1]
    )
    if not path.exists():
        path.touch(0o600)
        protect(path, manifest.reader_group)
        sync(path.parent)
    with path.open("ab") as file:
        # The break comes first, so that a line cut short by a full disk never spoils the next.
        file.write(b"\n" + entry.model_dump_json().encode())
        file.flush()
        os.fsync(file.fileno())


def replay(path: Path, manifest: Manifest) -> None:
    """Bring the manifest up to date. A line that was cut short was never committed."""
    try:
        lines = path.read_bytes().splitlines()
    except FileNotFoundError:
        return
    shards = {shard.first_key: shard for shard in manifest.shards}
    for line in lines:
        with suppress(ValidationError):
            entry = _Entry.model_validate_json(line)
            if entry.edition == manifest.edition:
                shard = shards[entry.shard]
                replaced = (old for stage, old in shard.outputs.items() if entry.outputs[stage] != old)
                # The published views may still read these.
                manifest.retired |= dict.fromkeys(output.folder for output in replaced)
                shard.outputs = entry.outputs
                manifest.runs[-1] = entry.run
