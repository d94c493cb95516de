"""Making a MeDAL-style labelled set from the corpus."""

from pathlib import Path

from medgloss.flows.ingest import build_indexes, load_terminology
from medgloss.readers.terminologies.options import TerminologyOptions
from medgloss.senses.options import SubstituteOptions
from medgloss.storage.choices import chosen_corpora
from medgloss.storage.outcomes import Ingested
from medgloss.storage.writer import writing
from medgloss.tasks.declare import flow
from medgloss.tasks.substitute import substitute_long_forms


@flow
def substitute(
    workspace: Path,
    inventory: Path,
    dataset: str,
    corpus: str | None = None,
    options: SubstituteOptions = SubstituteOptions(),
) -> list[Ingested]:
    """The inventory is loaded as a terminology too, since the set's gold concepts are its senses."""
    with writing(workspace, "substitute") as writer:
        manifest = writer.manifest
        corpora = chosen_corpora(manifest, corpus)
        loaded = load_terminology(writer, [inventory], TerminologyOptions())
        folders = [manifest.terminologies[name].folder for name in loaded.counts]
        made, notes = substitute_long_forms(
            writer.root, corpora, folders, manifest.datasets.get(dataset), options
        )
        manifest.datasets[dataset] = made
        build_indexes(writer)
        return [loaded, Ingested("labels", {dataset: made.counts()}, notes=notes)]
