"""The scheduled run. Analysts see none of its work until all of it has passed the guards."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from medgloss.errors import MedglossError
from medgloss.flows.annotate import annotate_corpora
from medgloss.flows.ingest import build_indexes, ensure_terminology
from medgloss.flows.learn import run_job
from medgloss.flows.preprocess import preprocess_corpora
from medgloss.flows.sources import load_source
from medgloss.storage.compaction import compact
from medgloss.storage.guards import bad_annotations, bad_ingest, quiet_sources
from medgloss.storage.jobs import scheduled_jobs
from medgloss.storage.manifest import Manifest
from medgloss.storage.outcomes import Night
from medgloss.storage.plan import count_documents
from medgloss.storage.receipts import forget_refused, refused_receipts
from medgloss.storage.stages import Stage, check_night, with_dependants
from medgloss.storage.workspace import Workspace
from medgloss.storage.writer import Writer, writing
from medgloss.tasks.declare import flow


@flow
def nightly(
    workspace: Path,
    retrain: bool = False,
    force: Sequence[Stage] = (),
    accept: bool = False,
    scheduler: str | None = None,
) -> Night:
    """Fetch and ingest what is new, annotate what is stale, compact, and publish.

    With `retrain`, also preprocess and train what is stale. With `accept`, a guard only warns.
    """
    check_night(Workspace(workspace))
    forced = with_dependants(force)
    with writing(workspace, "nightly", create=True, on_trial=True) as writer:
        manifest, settings = writer.manifest, writer.workspace.settings
        forget_refused(manifest)
        ingested = []
        for label, name, source in settings.sources.listed():
            n_before = count_documents(manifest, name)
            ingested.append(load_source(writer, label, name, source, force="ingest" in forced))
            _guard(writer, bad_ingest(label, ingested[-1], n_before, settings.nightly), accept=accept)
            writer.commit()
        ingested += ensure_terminology(writer)
        build_indexes(writer, force="index" in forced)

        corpora = sorted(manifest.corpora)
        preprocessed = None
        if retrain or "preprocess" in forced:
            preprocessed = preprocess_corpora(
                writer, corpora, force="preprocess" in forced, scheduler=scheduler
            )
        trained = [
            each
            for job in scheduled_jobs(manifest, settings)
            if job.step in forced or (retrain and job.why_stale(manifest, settings))
            for each in run_job(writer, job, may_activate=settings.nightly.activate)
        ]

        annotated = annotate_corpora(
            writer, corpora, settings.nightly.profile, force="annotate" in forced, scheduler=scheduler
        )
        _guard(
            writer, bad_annotations(writer.last_good or Manifest(), manifest, settings.nightly), accept=accept
        )
        compact(writer)
        writer.run.warnings += quiet_sources(manifest, settings.sources)
        return Night(ingested, annotated, writer.run.warnings, preprocessed, trained)


def _guard(writer: Writer, signs: Iterable[str], *, accept: bool) -> None:
    """Undo a bad night, all but its rejects, which show what went wrong."""
    found = list(signs)
    if accept:
        writer.run.warnings += found
    elif found:
        refused = refused_receipts(writer.manifest)
        writer.roll_back()
        forget_refused(writer.manifest)
        writer.manifest.receipts += refused
        writer.commit()
        raise MedglossError(
            f"{' '.join(found)} The previous results stay published. Mend the cause, or if all is well, run "
            "`medgloss nightly --accept`."
        )
