"""What annotating the same texts again did to their mentions."""

import polars as pl

from medgloss.storage import tables
from medgloss.storage.manifest import Output, Shard
from medgloss.storage.shards import read_output, write_output
from medgloss.storage.workspace import Workspace

# Each text keeps the changes of this many runs.
_RUNS = 5
_SPAN = ["doc", "start_char", "end_char", "text"]
_LINK = ["concept_id", "concept_name", "terminology", "run_id"]


def record_changes(
    workspace: Workspace, shard: Shard, texts: pl.DataFrame, mentions: pl.DataFrame, run_id: int
) -> dict[str, Output]:
    """The shard's new output of changes, if `mentions` differ from those that it has."""
    if "annotations" not in shard.outputs:
        return {}
    old = read_output(workspace, shard.outputs["annotations"], "mentions", texts)
    changes = _differences(old, mentions.with_columns(run_id=pl.lit(run_id, pl.Int64)), run_id)
    if changes.is_empty():
        return {}
    if "changes" in shard.outputs:
        changes = pl.concat([read_output(workspace, shard.outputs["changes"], "changes", texts), changes])
    recent = pl.col("run_id").rank("dense", descending=True).over("doc") <= _RUNS
    changes = changes.filter(recent).sort("doc", maintain_order=True)
    return {"changes": write_output(workspace, "changes", "", texts, {"changes": changes})}


def _differences(old: pl.DataFrame, new: pl.DataFrame, run_id: int) -> pl.DataFrame:
    """Where a span has lost one concept and gained another, the two make one row."""

    def only_in(these: pl.DataFrame, those: pl.DataFrame) -> pl.DataFrame:
        own = these.select(*_SPAN, *_LINK).join(
            those, on=[*_SPAN, "concept_id"], how="anti", nulls_equal=True
        )
        return own.sort(*_SPAN, "concept_id").with_columns(nth=pl.int_range(pl.len()).over(_SPAN))

    lost = only_in(old, new).rename({name: f"old_{name}" for name in _LINK})
    paired = only_in(new, old).join(lost, on=[*_SPAN, "nth"], how="full", coalesce=True)
    change = (
        pl.when(pl.col("old_run_id").is_null())
        .then(pl.lit("added"))
        .when(pl.col("run_id").is_null())
        .then(pl.lit("removed"))
        .otherwise(pl.lit("relinked"))
    )
    changes = paired.with_columns(change=change, run_id=pl.lit(run_id, pl.Int64))
    return changes.sort(*_SPAN, "nth").select(tables.CHANGES.names())
