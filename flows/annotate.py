"""Annotating what is stale, alone or after an ingest."""

from pathlib import Path

from medgloss.flows.ingest import build_indexes, ensure_terminology, load_corpus, load_terminology
from medgloss.flows.link import build_link_indexes
from medgloss.flows.shards import over_shards
from medgloss.readers.documents.options import DocumentOptions
from medgloss.readers.terminologies.options import TerminologyOptions
from medgloss.storage.choices import chosen_corpora
from medgloss.storage.compaction import compact
from medgloss.storage.manifest import Shard
from medgloss.storage.outcomes import Ingested, Processed
from medgloss.storage.plan import Recipe, stale_shards
from medgloss.storage.sources import Profile
from medgloss.storage.writer import Writer, writing
from medgloss.tasks.declare import flow
from medgloss.tasks.shards import annotate_shard

# In characters: about 10,000 abstracts.
_THREADS_UP_TO = 16_000_000


@flow
def run(
    workspace: Path,
    paths: list[Path],
    terminologies: list[Path] | None = None,
    corpus: str | None = None,
    profile: Profile = "standard",
    options: DocumentOptions = DocumentOptions(),
    scheduler: str | None = None,
) -> tuple[list[Ingested], Processed]:
    """Ingest terminologies and documents, then annotate the corpora that the documents belong to."""
    with writing(workspace, "run", create=True) as writer:
        loaded = [load_terminology(writer, terminologies, TerminologyOptions())] if terminologies else []
        documents = load_corpus(writer, paths, corpus, options)
        ingested = [*loaded, *ensure_terminology(writer), documents]
        corpora = list(documents.counts)
        annotated = annotate_corpora(writer, corpora, profile, force=False, scheduler=scheduler)
        compact(writer)
        return ingested, annotated


@flow
def annotate(
    workspace: Path,
    corpus: str | None = None,
    profile: Profile = "standard",
    force: bool = False,
    scheduler: str | None = None,
) -> tuple[list[Ingested], Processed]:
    """Annotate the documents whose text, terminologies, models or settings have changed."""
    with writing(workspace, "annotate") as writer:
        corpora = chosen_corpora(writer.manifest, corpus)
        ingested = ensure_terminology(writer)
        annotated = annotate_corpora(writer, corpora, profile, force=force, scheduler=scheduler)
        compact(writer)
        return ingested, annotated


def annotate_corpora(
    writer: Writer, corpora: list[str], profile: Profile, *, force: bool, scheduler: str | None
) -> Processed:
    manifest, settings = writer.manifest, writer.workspace.settings
    recipes = {corpus: Recipe.for_corpus(manifest, settings, profile, corpus) for corpus in corpora}
    for recipe in recipes.values():
        build_indexes_for(writer, recipe)
    stale = [
        shard
        for corpus, recipe in recipes.items()
        for shard in stale_shards(manifest, [corpus], "annotations", None if force else recipe.key)
    ]

    for corpus in sorted({shard.corpus for shard in stale}):
        writer.run.inputs += recipes[corpus].traced(corpus)

    def parameters(shard: Shard) -> dict[str, object]:
        return {"recipe": recipes[shard.corpus], "run_id": writer.run.run_id, "force": force}

    return over_shards(
        writer,
        corpora,
        stale,
        annotate_shard,
        parameters,
        "Annotating",
        threads_up_to=_THREADS_UP_TO,
        scheduler=scheduler,
        transformer=any(recipe.uses_transformer for recipe in recipes.values()),
    )


def build_indexes_for(writer: Writer, recipe: Recipe) -> None:
    """The recipe shares its releases with the manifest, and so gains their indexes."""
    if recipe.links_loosely:
        build_link_indexes(writer, recipe.linkers.values())
    else:
        build_indexes(writer)
