"""Assertion beside medspaCy's ConText, on the dictionary's spans in the MTSamples notes.

ConText is given medgloss's sentences. With its own splitter, which runs on over the ".," that stands for a
line end in these notes, it is ten times slower and makes more mistakes.

It leaves `disagreements.csv` in the scratch folder: a random sample to read, from the half of the notes that
the cue lists were not developed on.
"""

import json
import time
import zlib
from collections.abc import Callable
from pathlib import Path

import polars as pl

from benchmarks import workspaces as ws
from benchmarks.peers import peer_python
from benchmarks.report import Row
from medgloss.annotation.annotator import Annotator
from medgloss.assertion.flags import with_assertions
from medgloss.assertion.layout import Layout
from medgloss.assertion.options import FLAGS
from medgloss.storage.terminologies import open_terminology
from medgloss.storage.workspace import Workspace
from medgloss.text.batch import TextBatch
from medgloss.text.spans import SPAN

# ConText has no allergy flag.
COMPARED = list(FLAGS[:-1])
ALONE = "Assertion on given spans and sentences"
WHOLE = "Assertion on given spans, from raw text"


def run(data: Path, scratch: Path) -> list[Row]:
    texts = pl.read_csv(data / "documents" / "mtsamples.csv")["text"].drop_nulls().unique(maintain_order=True)
    spans = dictionary_spans(texts, data, scratch)
    batch = TextBatch(texts)
    own = with_assertions(spans, batch)
    alone = least_seconds(lambda: with_assertions(spans, batch))
    whole = least_seconds(lambda: with_assertions(spans, TextBatch(texts)))

    places = {doc: each.select(SPAN[1:]).rows() for (doc,), each in spans.group_by("doc")}
    layout = Layout(batch)
    sentences = layout.characters_of(layout.breaks[:-1], layout.breaks[1:])
    starts = dict(sentences.group_by("doc").agg("start_char").iter_rows())
    notes = scratch / "notes.json"
    notes.write_text(
        json.dumps([(text, places.get(doc, []), starts.get(doc, [])) for doc, text in enumerate(texts)])
    )
    script = Path(__file__).with_name("medspacy_peer.py")
    peer = json.loads(ws.measured(peer_python("medspacy", "medspacy>=1.3,<1.4"), script, notes).output)
    theirs = pl.DataFrame(peer["flags"], COMPARED, orient="row")
    compared = own.with_columns(medgloss=flag_names(own), medspacy=flag_names(theirs))
    differing = compared.filter(pl.col("medgloss") != pl.col("medspacy"))
    sample(differing, texts, held_out=True).write_csv(scratch / "disagreements.csv")

    rows = []
    note = f"{len(spans):,} spans in {len(texts)} notes"
    for work, seconds, peer_seconds in (
        (ALONE, alone, peer["asserting"]),
        (WHOLE, whole, peer["tokenising"] + peer["asserting"]),
    ):
        rows += [
            Row(work, "medgloss", len(texts) / seconds, "notes per CPU second", note=note),
            Row(
                work,
                "medspaCy 1.3",
                len(texts) / peer_seconds,
                "notes per CPU second",
                peer_seconds / seconds,
            ),
        ]
    agreement = 100 * (1 - len(differing) / len(spans))
    return [*rows, Row("Spans with the same five flags as ConText's", "medgloss", agreement, "%", note=note)]


def dictionary_spans(texts: pl.Series, data: Path, scratch: Path) -> pl.DataFrame:
    path = scratch / "spans.parquet"
    if not path.exists():
        root = ws.fresh(scratch / "workspace")
        ws.medgloss(root, "ingest", "terminology", data / ws.MESH)
        workspace = Workspace(root)
        releases = workspace.manifest().terminologies.values()
        annotator = Annotator([open_terminology(workspace, release) for release in releases])
        annotator.annotate(TextBatch(texts)).mentions.select(*SPAN, "semantic_type").write_parquet(path)
    return pl.read_parquet(path)


def least_seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return min(times)


def flag_names(flags: pl.DataFrame) -> pl.Series:
    names = (pl.when(flag).then(pl.lit(flag)) for flag in COMPARED)
    return flags.select(pl.concat_str(names, separator=" ", ignore_nulls=True)).to_series()


def sample(differing: pl.DataFrame, texts: pl.Series, *, held_out: bool) -> pl.DataFrame:
    """A hundred of the mentions, each in its context. A note's checksum decides its half."""
    half = pl.Series([zlib.crc32(text.encode()) % 2 == held_out for text in texts])
    drawn = differing.filter(half.gather(differing["doc"])).sample(100, seed=0)
    contexts = [
        f"{texts[doc][max(start - 200, 0) : start]}[[{texts[doc][start:end]}]]{texts[doc][end : end + 60]}"
        for doc, start, end in drawn.select(SPAN).iter_rows()
    ]
    return drawn.select("medgloss", "medspacy", "cue", "section", context=pl.Series(contexts))
