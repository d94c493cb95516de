"""The work on one shard of documents, which gives the shard's new outputs and how many rows it found.

It also runs in worker processes, which are spared the import of Prefect.
"""

from pathlib import Path

import polars as pl

from medgloss.annotation.annotator import Annotations
from medgloss.annotation.failures import around_failures
from medgloss.annotation.tagged import tag_spans
from medgloss.preprocess.options import PreprocessOptions
from medgloss.storage.changes import record_changes
from medgloss.storage.manifest import Output, Shard
from medgloss.storage.plan import Recipe, tokens_key
from medgloss.storage.shards import read_output, read_texts, write_output
from medgloss.storage.workspace import Workspace
from medgloss.tasks.loading import load_annotator, load_taggers
from medgloss.text.batch import TextBatch

ShardResult = tuple[dict[str, Output], int]


def annotate_shard(
    root: Path, shard: Shard, superseded: str | None, recipe: Recipe, run_id: int, force: bool
) -> ShardResult:
    workspace = Workspace(root)
    annotator, stored = load_annotator(workspace, recipe), shard.outputs.get("spans")
    reused = stored if stored and stored.key == recipe.spans_key and not force else None
    taggers = {} if reused else load_taggers(workspace, recipe.taggers)

    def annotate(texts: pl.DataFrame) -> tuple[pl.DataFrame | None, Annotations]:
        batch = TextBatch(texts["text"])
        spans = read_output(workspace, reused, "spans", texts) if reused else None
        spans = tag_spans(batch, taggers) if taggers else spans
        return spans, annotator.annotate(batch, spans, texts["sections"])

    (spans, found), texts, failures = around_failures(read_texts(workspace, shard, superseded), annotate)
    run = pl.lit(run_id, pl.Int64)
    mentions = found.mentions.with_columns(run_id=run)
    results = {"mentions": mentions, "abbreviations": found.abbreviations, "candidates": found.candidates}
    outputs = {}
    if len(failures):
        results["failures"] = failures.with_columns(run_id=run)
    elif spans is not None and recipe.spans_key and not reused:
        outputs["spans"] = write_output(workspace, "spans", recipe.spans_key, texts, {"spans": spans})
    outputs["annotations"] = write_output(workspace, "annotations", recipe.key, texts, results)
    return outputs | record_changes(workspace, shard, texts, mentions, run_id), len(mentions)


def preprocess_shard(
    root: Path, shard: Shard, superseded: str | None, options: PreprocessOptions
) -> ShardResult:
    from medgloss.preprocess.tokens import clean_tokens

    workspace = Workspace(root)
    texts = read_texts(workspace, shard, superseded)
    tokens = clean_tokens(texts["text"], options)
    output = write_output(workspace, "tokens", tokens_key(options), texts, {"tokens": tokens})
    return {"tokens": output}, len(tokens)
