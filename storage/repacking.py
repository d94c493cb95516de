"""Writing shards again, with their results, into fewer files that hold only what is still needed."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import polars as pl

from medgloss.storage import tables
from medgloss.storage.manifest import Manifest, Output, Shard
from medgloss.storage.packs import scan_keys, scan_superseded, with_roles, write_pack, write_superseded
from medgloss.storage.shards import first_table, in_shard, output_folders
from medgloss.storage.workspace import Workspace

_KEY = pl.col("doc_key")
# All that a row is still read for once a later one has taken over its text.
_OF_TEXT = ("doc_key", "corpus", "doc_id", "text", "sections")


def made_from(shard: Shard) -> frozenset[tuple[str, str]]:
    """Texts can share a shard only if their results are current or stale together."""
    outputs = shard.outputs if shard.n_texts else {}
    return frozenset((stage, output.key) for stage, output in outputs.items() if stage != "changes")


class Repacking:
    """Rows keep their keys. The manifest changes at `finish`."""

    def __init__(self, workspace: Workspace, manifest: Manifest) -> None:
        self._workspace, self._manifest = workspace, manifest
        self._old: set[str] = set()
        self._new: list[Shard] = []
        self._dropped: list[pl.Series] = []

    def rewrite(self, shards: Sequence[Shard]) -> None:
        """`shards` are all those of some folders of one corpus, whose columns do not clash."""
        alike = defaultdict(list)
        usual = next((made_from(shard) for shard in shards if shard.n_texts), frozenset())
        for shard in shards:
            alike[made_from(shard) if shard.n_texts else usual].append(shard)
        for group in alike.values():
            self._rewrite_alike(group)
        self._old |= {shard.folder for shard in shards}

    def finish(self) -> None:
        manifest = self._manifest
        manifest.shards = [shard for shard in manifest.shards if shard.folder not in self._old] + self._new
        if self._dropped:
            kept = ~_KEY.is_in(pl.concat(self._dropped).implode())
            superseded = scan_superseded(self._workspace, manifest.superseded).filter(kept).collect()
            manifest.superseded = write_superseded(self._workspace, superseded)
        self._old, self._new, self._dropped = set(), [], []

    def _rewrite_alike(self, shards: list[Shard]) -> None:
        workspace = self._workspace
        folders: dict[str, list[Shard]] = defaultdict(list)
        for shard in shards:
            folders[shard.folder].append(shard)
        keys = pl.concat(
            scan_keys(workspace, own).filter(pl.any_horizontal(map(in_shard, own))).collect()
            for own in folders.values()
        ).sort(_KEY)
        near = _KEY.is_between(keys["doc_key"][0], keys["doc_key"][-1])
        keys = with_roles(keys, scan_superseded(workspace, self._manifest.superseded).filter(near).collect())
        needed = keys["is_current"] | keys["holds_text"]
        if not needed.all():
            self._dropped.append(keys["doc_key"].filter(~needed))
        if not needed.any():
            return
        parts = [_rows(workspace, folder, "documents", own) for folder, own in folders.items()]
        documents = pl.concat(parts, how="diagonal").sort(_KEY).filter(needed)
        keys = keys.filter(needed)
        if not keys["is_current"].all():
            documents = documents.with_columns(
                pl.when(keys["is_current"]).then(pl.exclude(_OF_TEXT)).name.keep()
            )
        new = write_pack(workspace, keys, documents)
        annotated = [shard for shard in shards if shard.n_texts]
        for stage, key in {
            stage: out.key for each in annotated for stage, out in each.outputs.items()
        }.items():
            heirs = [shard for shard in new if shard.n_texts]
            found = _gather(workspace, annotated, stage, keys["doc_key"].filter(keys["holds_text"]))
            for heir, output in zip(heirs, _write_shared(workspace, stage, found, heirs), strict=True):
                heir.outputs[stage] = output.model_copy(update={"key": key})
        self._new += new


def pack_outputs(workspace: Workspace, shards: Sequence[Shard]) -> bool:
    """Put each stage's results for one pack in one folder, and say whether any were not."""
    changed = False
    for stage in sorted({stage for shard in shards for stage in shard.outputs}):
        first, *others = output_folders(shards, stage).values()
        if not others and len(first) == first[0].outputs[stage].n_shards:
            continue
        changed = True
        heirs = [shard for shard in shards if stage in shard.outputs and shard.n_texts]
        written = _write_shared(workspace, stage, _gather(workspace, heirs, stage), heirs) if heirs else []
        for heir, output in zip(heirs, written, strict=True):
            heir.outputs[stage] = heir.outputs[stage].model_copy(
                update={"folder": output.folder, "n_shards": output.n_shards}
            )
        for shard in shards:
            if not shard.n_texts:
                shard.outputs.pop(stage, None)
    return changed


def _rows(workspace: Workspace, folder: str, name: str, shards: Sequence[Shard]) -> pl.DataFrame:
    rows = tables.scan(workspace.table(folder, name)).collect()
    return rows.filter(pl.any_horizontal(map(in_shard, shards)))


def _gather(
    workspace: Workspace, shards: Sequence[Shard], stage: str, texts: pl.Series | None = None
) -> dict[str, pl.DataFrame]:
    """Every table of a stage's results, for all the shards' texts or only for some."""
    parts = defaultdict(list)
    for folder, own in output_folders(shards, stage).items():
        for path in (workspace.data / folder).glob("*.parquet"):
            rows = _rows(workspace, folder, path.stem, own)
            parts[path.stem].append(rows if texts is None else rows.filter(_KEY.is_in(texts.implode())))
    return {
        name: pl.concat(own, how="diagonal").sort(_KEY, maintain_order=True) for name, own in parts.items()
    }


def _write_shared(
    workspace: Workspace, stage: str, found: dict[str, pl.DataFrame], shards: Sequence[Shard]
) -> list[Output]:
    folder = workspace.new_folder(stage)
    for name, rows in found.items():
        write = tables.write_for_queries if name == "mentions" else tables.write
        write(rows, folder, name)

    def count(name: str, shard: Shard) -> int:
        keys = found[name]["doc_key"].to_numpy() if name in found else np.empty(0)
        start, end = np.searchsorted(keys, [shard.first_key, shard.last_key + 1])
        return int(end - start)

    return [
        Output(
            folder=folder.name,
            key="",
            n_texts=shard.n_texts,
            n_rows=count(first_table(stage), shard),
            n_failed=count("failures", shard),
            n_shards=len(shards),
        )
        for shard in shards
    ]
