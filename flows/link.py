"""Getting a workspace ready to link."""

from collections.abc import Iterable
from pathlib import Path

from medgloss.flows.ingest import build_indexes, ensure_terminology
from medgloss.storage.linkers import VECTORS, lacking_indexes
from medgloss.storage.manifest import Model
from medgloss.storage.models import models_for_corpus
from medgloss.storage.outcomes import Ingested
from medgloss.storage.writer import Writer, writing
from medgloss.tasks.declare import flow
from medgloss.tasks.link import index_for_linking


@flow
def prepare_linking(workspace: Path, terminologies: list[Path] | None = None) -> list[Ingested]:
    """Load these terminologies, or the default if there is none, and index all for the active linkers."""
    with writing(workspace, "link", create=True) as writer:
        loaded = ensure_terminology(writer, terminologies)
        build_link_indexes(
            writer, models_for_corpus(writer.manifest, writer.workspace.settings, "linker", None).values()
        )
        return loaded


def build_link_indexes(writer: Writer, linkers: Iterable[Model] = ()) -> None:
    """Every terminology's name and n-gram indexes, and its vectors under these linkers."""
    build_indexes(writer)
    linkers, kept = list(linkers), {VECTORS + model.folder for model in writer.manifest.models.values()}
    for release in writer.manifest.terminologies.values():
        for name, model in lacking_indexes(release, linkers).items():
            release.outputs[name] = index_for_linking(writer.root, release, model)
        release.outputs = {
            name: each
            for name, each in release.outputs.items()
            if name in kept or not name.startswith(VECTORS)
        }
    writer.commit()
