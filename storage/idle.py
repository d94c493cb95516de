"""Runs with nothing to do, which are recorded without the seconds that it takes to start Prefect."""

from collections.abc import Sequence
from pathlib import Path

from medgloss.storage.arrivals import Arrivals
from medgloss.storage.choices import chosen_corpora
from medgloss.storage.compaction import compact
from medgloss.storage.guards import quiet_sources
from medgloss.storage.manifest import Manifest
from medgloss.storage.outcomes import Ingested, Night, Processed
from medgloss.storage.plan import stale_shards, tokens_key, unannotated
from medgloss.storage.receipts import Ingest, draft_receipt, forget_refused, standing_receipt
from medgloss.storage.sources import Profile
from medgloss.storage.workspace import Workspace
from medgloss.storage.writer import writing


def idle_ingest(root: Path, flow: str, ingest: Ingest) -> Ingested | None:
    workspace = Workspace(root)
    repeats = _repeats(workspace, [ingest])
    if repeats:
        _record(root, flow, [ingest])
    return repeats[0] if repeats else None


def idle_run(
    root: Path, ingests: Sequence[Ingest], profile: Profile
) -> tuple[list[Ingested], Processed] | None:
    """The last of the ingests is that of the documents."""
    workspace = Workspace(root)
    repeats = _repeats(workspace, ingests)
    annotated = repeats and _annotated(workspace, list(repeats[-1].counts), profile)
    if not annotated:
        return None
    _record(root, "run", ingests)
    return repeats, annotated


def idle_annotate(root: Path, corpus: str | None, profile: Profile, *, force: bool) -> Processed | None:
    workspace = Workspace(root)
    corpora = chosen_corpora(workspace.manifest(), corpus)
    annotated = None if force else _annotated(workspace, corpora, profile)
    if annotated:
        _record(root, "annotate")
    return annotated


def idle_preprocess(root: Path, corpus: str | None, *, force: bool) -> Processed | None:
    workspace = Workspace(root)
    manifest = workspace.manifest()
    corpora = chosen_corpora(manifest, corpus)
    if force or stale_shards(manifest, corpora, "tokens", tokens_key(workspace.settings.preprocess)):
        return None
    _record(root, "preprocess")
    return Processed.nothing(manifest, corpora)


def idle_nightly(workspace: Workspace) -> Night | None:
    """For a night with no stale stage. One that was left unfinished must still face its guards."""
    manifest = workspace.manifest()
    if manifest.last_good or not manifest.terminologies:
        return None
    with writing(workspace.root, "nightly") as writer:
        manifest, sources = writer.manifest, workspace.settings.sources
        forget_refused(manifest)
        for name, source in sources.corpus.items():
            state = manifest.sources[f"corpus.{name}"]
            arrivals = Arrivals.find(workspace, source, state, 0, whole=False)
            # Renewed stamps spare hashing touched files again.
            if arrivals.is_restamped and arrivals.new.is_empty():
                state.files = arrivals.store(workspace)
        compact(writer)
        writer.run.warnings += quiet_sources(manifest, sources)
    return Night([], Processed.nothing(manifest, list(manifest.corpora)), writer.run.warnings)


def _repeats(workspace: Workspace, ingests: Sequence[Ingest]) -> list[Ingested]:
    """What each ingest stored before, if all of them are repeats."""
    for ingest in ingests:
        ingest.check()
    manifest = workspace.manifest() if workspace.exists() else Manifest()
    if not manifest.receipts:
        return []
    receipts = [standing_receipt(manifest, draft_receipt(manifest, ingest)) for ingest in ingests]
    return [Ingested.repeat(receipt) for receipt in receipts if receipt] if all(receipts) else []


def _annotated(workspace: Workspace, corpora: list[str], profile: Profile) -> Processed | None:
    manifest = workspace.manifest()
    if any(unannotated(manifest, workspace.settings, profile, corpus) for corpus in corpora):
        return None
    return Processed.nothing(manifest, corpora)


def _record(root: Path, flow: str, ingests: Sequence[Ingest] = ()) -> None:
    with writing(root, flow) as writer:
        # This renews the stamps of files that were touched but not changed, which spares hashing them again.
        for ingest in ingests:
            standing_receipt(writer.manifest, draft_receipt(writer.manifest, ingest))
