"""The work on one shard of documents. Each task gives the shard's new outputs, and how many rows it found."""

from pathlib import Path

import polars as pl

from medgloss.annotation.sections import with_sections
from medgloss.annotation.tagged import tag_spans
from medgloss.preprocess.options import PreprocessOptions
from medgloss.storage.manifest import Output, Shard
from medgloss.storage.plan import Recipe, tokens_key
from medgloss.storage.shards import read_output, read_texts, write_output
from medgloss.storage.workspace import Workspace
from medgloss.tasks.declare import task
from medgloss.tasks.loading import load_annotator, load_taggers
from medgloss.text.batch import TextBatch

ShardResult = tuple[dict[str, Output], int]


@task
def annotate_shard(
    root: Path, shard: Shard, superseded: str | None, recipe: Recipe, run_id: int, force: bool
) -> ShardResult:
    workspace = Workspace(root)
    texts = read_texts(workspace, shard, superseded)
    batch = TextBatch(texts["text"])
    outputs = {}
    spans, stored = None, shard.outputs.get("spans")
    if stored and stored.key == recipe.spans_key and not force:
        spans = read_output(workspace, stored, "spans", texts)
    elif recipe.spans_key:
        spans = tag_spans(batch, load_taggers(workspace, recipe.taggers))
        outputs["spans"] = write_output(workspace, "spans", recipe.spans_key, texts, {"spans": spans})
    found = load_annotator(workspace, recipe).annotate(batch, spans)
    mentions = with_sections(found.mentions.drop("section"), texts["sections"]).select(found.mentions.columns)
    mentions = mentions.with_columns(run_id=pl.lit(run_id, pl.Int64))
    results = {"mentions": mentions, "abbreviations": found.abbreviations, "candidates": found.candidates}
    outputs["annotations"] = write_output(workspace, "annotations", recipe.key, texts, results)
    return outputs, len(mentions)


@task
def preprocess_shard(
    root: Path, shard: Shard, superseded: str | None, options: PreprocessOptions
) -> ShardResult:
    from medgloss.preprocess.tokens import clean_tokens

    workspace = Workspace(root)
    texts = read_texts(workspace, shard, superseded)
    tokens = clean_tokens(texts["text"], options)
    return {"tokens": write_output(workspace, "tokens", tokens_key(options), texts, {"tokens": tokens})}, len(
        tokens
    )
