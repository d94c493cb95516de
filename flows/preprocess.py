"""Cleaning documents into tokens."""

from pathlib import Path

from medgloss.flows.shards import over_shards
from medgloss.storage.choices import chosen_corpora
from medgloss.storage.compaction import compact
from medgloss.storage.outcomes import Processed
from medgloss.storage.plan import stale_shards, tokens_key
from medgloss.storage.writer import Writer, writing
from medgloss.tasks.declare import flow
from medgloss.tasks.shards import preprocess_shard

# In characters. Cleaning is quick, and each process must import NLTK.
_THREADS_UP_TO = 100_000_000


@flow
def preprocess(
    workspace: Path, corpus: str | None = None, force: bool = False, scheduler: str | None = None
) -> Processed:
    with writing(workspace, "preprocess") as writer:
        corpora = chosen_corpora(writer.manifest, corpus)
        preprocessed = preprocess_corpora(writer, corpora, force=force, scheduler=scheduler)
        compact(writer)
        return preprocessed


def preprocess_corpora(
    writer: Writer, corpora: list[str], *, force: bool, scheduler: str | None = None
) -> Processed:
    options = writer.workspace.settings.preprocess
    stale = stale_shards(writer.manifest, corpora, "tokens", None if force else tokens_key(options))
    return over_shards(
        writer,
        corpora,
        stale,
        preprocess_shard,
        lambda _: {"options": options},
        "Preprocessing",
        scheduler=scheduler,
        threads_up_to=_THREADS_UP_TO,
    )
