"""Merging small files and dropping superseded rows, without annotating anything again."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import polars as pl

from medgloss.storage import tables
from medgloss.storage.manifest import Shard
from medgloss.storage.packs import clash, pack_characters
from medgloss.storage.rejects import pack_rejects
from medgloss.storage.repacking import Repacking, made_from, pack_outputs
from medgloss.storage.workspace import Workspace
from medgloss.storage.writer import Writer

# A pack is written again once this share of its rows is dead. Even edits wear all packs out in the same
# week, so a run takes on only a share of the corpus, and those packs that are half dead.
_WORN = 0.125
_SHARE_OF_CORPUS = 0.02
_COMMIT_SECONDS = 30
# Each holds a pack's results in memory.
_MOST_THREADS = 4


@dataclass(frozen=True)
class Compacted:
    """How many folders held the documents and their results, and how many superseded rows have gone."""

    n_before: int
    n_after: int
    n_dropped: int


@dataclass(frozen=True)
class _Pack:
    shards: list[Shard]

    @property
    def dead(self) -> float:
        return sum(shard.n_dead for shard in self.shards) / sum(shard.n_rows for shard in self.shards)

    @property
    def size(self) -> float:
        return sum(shard.n_characters for shard in self.shards) * (1 - self.dead)


def compact(writer: Writer, *, thorough: bool = False) -> Compacted:
    """A `thorough` compaction drops every superseded row and merges every small file, whatever the cost."""
    workspace, manifest = writer.workspace, writer.manifest
    n_before, n_rows = _totals(manifest.shards)
    repacking = Repacking(workspace, manifest)
    due = time.monotonic() + _COMMIT_SECONDS

    def commit() -> None:
        nonlocal due
        repacking.finish()
        writer.commit()
        # This run's own small files go now, so that the disk never holds its results twice.
        writer.sweep()
        due = time.monotonic() + _COMMIT_SECONDS

    changed = pack_rejects(workspace, manifest)
    for shards in _plan(workspace, list(map(_Pack, manifest.packs().values())), thorough=thorough):
        repacking.rewrite(shards)
        changed = True
        if time.monotonic() > due:
            commit()
    repacking.finish()
    packs, threads = list(manifest.packs().values()), min(workspace.settings.cores, _MOST_THREADS)
    with ThreadPoolExecutor(threads) as pool:
        # No pack is half done when the manifest is committed.
        for at in range(0, len(packs), threads):
            changed |= sum(pool.map(partial(pack_outputs, workspace), packs[at : at + threads])) > 0
            if time.monotonic() > due:
                commit()
    if changed:
        commit()
    n_after, n_left = _totals(manifest.shards)
    return Compacted(n_before, n_after, n_rows - n_left)


def _totals(shards: Sequence[Shard]) -> tuple[int, int]:
    folders = {shard.folder for shard in shards} | {out.folder for s in shards for out in s.outputs.values()}
    return len(folders), sum(shard.n_rows for shard in shards)


def _plan(workspace: Workspace, packs: list[_Pack], *, thorough: bool) -> Iterator[list[Shard]]:
    """The shards of the packs to write as one, a new pack at a time."""
    full = pack_characters(workspace)
    worn = {id(pack) for pack in packs if pack.dead} if thorough else set(map(id, _worn(packs, full)))
    alike = defaultdict(list)
    for pack in packs:
        recipes = frozenset(made_from(shard) for shard in pack.shards if shard.n_texts)
        alike[pack.shards[0].corpus, recipes].append(pack)
    for group in alike.values():
        small = sorted((pack for pack in group if pack.size < full / 2), key=lambda pack: pack.size)
        merged = small if thorough else _outgrown(small, workspace.settings.shard_characters)
        chosen = worn | set(map(id, merged))
        for together in _bins(workspace, [pack for pack in group if id(pack) in chosen], full):
            if len(together) > 1 or id(together[0]) in worn:
                yield [shard for pack in together for shard in pack.shards]


def _worn(packs: list[_Pack], full: int) -> Iterator[_Pack]:
    allowance = max(full, _SHARE_OF_CORPUS * sum(pack.size for pack in packs))
    for pack in sorted(packs, key=lambda pack: -pack.dead):
        if pack.dead >= 0.5 or (pack.dead >= _WORN and allowance >= pack.size / 2):
            allowance -= pack.size
            yield pack


def _outgrown(small: list[_Pack], floor: int) -> list[_Pack]:
    """The smallest packs, up to the last that is at most twice all before it.

    Sizes are left in a geometric series: the files are few, and a row is written only a few times.
    """
    count, total = 0, 0.0
    for at, pack in enumerate(small, 1):
        if pack.size <= max(floor, 2 * total):
            count = at
        total += pack.size
    return small[:count]


def _bins(workspace: Workspace, packs: list[_Pack], full: int) -> list[list[_Pack]]:
    """Packs whose columns clash stay apart."""
    bins: list[list[_Pack]] = []
    unfilled: list[tuple[list[_Pack], dict[str, pl.DataType], float]] = []
    for pack in packs if len(packs) > 1 else ():
        own = tables.scan(workspace.table(pack.shards[0].folder, "documents")).collect_schema()
        fits = (
            at
            for at, (_, columns, size) in enumerate(unfilled)
            if not clash(columns, own) and size + pack.size <= 1.25 * full
        )
        at = next(fits, None)
        together, columns, size = ([], {}, 0.0) if at is None else unfilled.pop(at)
        if not together:
            bins.append(together)
        together.append(pack)
        if size + pack.size < full:
            unfilled.append((together, columns | dict(own), size + pack.size))
    return bins or [[pack] for pack in packs]
