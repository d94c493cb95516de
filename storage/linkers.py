"""A workspace's linkers: the indexes that they need for each terminology, and opening them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from medgloss.storage import tables
from medgloss.storage.manifest import Model, Release, digest
from medgloss.storage.plan import INDEX_KEY, lacks_index
from medgloss.storage.terminologies import open_terminology
from medgloss.storage.workspace import Workspace

if TYPE_CHECKING:
    from medgloss.annotation.corrector import Corrector
    from medgloss.linking.column import Linkers
    from medgloss.linking.learnt import Learnt
    from medgloss.linking.links import Linker

# In a tagger's folder: the gold links of its training split, which serve for any terminology.
GOLD_LINKS = "gold_links"

# Raise the number when a change to the code changes the n-gram or the vector index.
LINK_INDEX_KEY = digest(INDEX_KEY, 3)
VECTORS = "vectors of "


def lacking_indexes(release: Release, linkers: Iterable[Model]) -> dict[str, Model | None]:
    """The outputs that linking needs and the release lacks, in order, each with the model that it is for."""
    needed = {"ngrams": None} | {
        VECTORS + model.folder: model for model in linkers if model.method == "cascade"
    }
    current = [name for name, output in release.outputs.items() if output.key == LINK_INDEX_KEY]
    return {
        name: model for name, model in needed.items() if name not in current or lacks_index(release, "index")
    }


def open_linker(
    workspace: Workspace, release: Release, model: Model | None, *, threads: int | None = None
) -> "Linker":
    """With no model, the cascade that needs no training."""
    from medgloss.linking.model import CascadeModel
    from medgloss.linking.vectors import VectorIndex

    terminology = open_terminology(workspace, release)
    if model is None:
        return CascadeModel().cascade(terminology)
    folder = workspace.data / model.folder
    if model.method == "cascade":
        vectors = VectorIndex.open(workspace.data / release.outputs[VECTORS + model.folder].folder)
        return CascadeModel.load(folder).cascade(terminology, vectors)
    from medgloss.linking.generated import Generated
    from medgloss.linking.generative.linker import GenerativeLinker

    settings = workspace.settings
    loaded = GenerativeLinker.load(
        folder, terminology, device=settings.device, threads=threads or settings.cores
    )
    return Generated(loaded, terminology.index)


def open_for_terms(
    workspace: Workspace, releases: Sequence[Release], models: Mapping[str, Model]
) -> tuple[list["Linkers"], "Corrector | None"]:
    """What `column.link_terms` needs: each terminology with its linkers, and the user's corrections."""
    from medgloss.annotation.corrections import read_corrections
    from medgloss.annotation.corrector import Corrector
    from medgloss.text.language import LANGUAGES

    linkers: list[Linkers] = [
        (
            open_terminology(workspace, release),
            {each: open_linker(workspace, release, models.get(each)) for each in LANGUAGES},
        )
        for release in releases
    ]
    if not (file := workspace.settings.corrections_file):
        return linkers, None
    loaded = [
        open_terminology(workspace, release)
        for _, release in sorted(workspace.manifest().terminologies.items())
    ]
    return linkers, Corrector(read_corrections(file, loaded), loaded)


def open_learnt(
    workspace: Workspace,
    release: Release,
    taggers: Mapping[str, Model],
    linkers: Mapping[str, Model],
    label_types: Mapping[str, Sequence[str]],
    *,
    threads: int | None = None,
) -> dict[str, "Learnt"]:
    """What `annotate` needs for each language that has a tagger or a linker."""
    learnt = {}
    for language in sorted({*taggers, *linkers}):
        from medgloss.linking.learnt import Learnt

        tagger = taggers.get(language)
        gold = tables.scan(workspace.table(tagger.folder, GOLD_LINKS)).collect() if tagger else None
        linker = open_linker(workspace, release, linkers.get(language), threads=threads)
        learnt[language] = Learnt.of(
            gold,
            open_terminology(workspace, release),
            given=label_types,
            linker=linker,
            supplements=bool(tagger and tagger.supplements),
        )
    return learnt
