"""The last good state, which analysts see for as long as later work is on trial."""

from medgloss.storage.manifest import Manifest
from medgloss.storage.workspace import Workspace

# These describe the workspace itself, and stay when its contents go back to an earlier state.
_LASTING = (
    "edition",
    "next_key",
    "runs",
    "catalog",
    "published_in",
    "published_with",
    "retired",
    "owns_root",
    "reader_group",
)


def save_last_good(workspace: Workspace, manifest: Manifest) -> str:
    folder = workspace.new_folder("last-good")
    (folder / "manifest.json").write_text(manifest.model_dump_json(exclude=set(_LASTING)), encoding="utf-8")
    return folder.name


def read_last_good(workspace: Workspace, manifest: Manifest) -> Manifest | None:
    if manifest.last_good is None:
        return None
    return Manifest.model_validate_json((workspace.data / manifest.last_good / "manifest.json").read_bytes())


def with_contents(manifest: Manifest, earlier: Manifest | None) -> Manifest:
    """The manifest with the documents, results and models of an earlier one, if there is one."""
    if earlier is None:
        return manifest
    return earlier.model_copy(update={name: getattr(manifest, name) for name in _LASTING})


def shown(workspace: Workspace) -> Manifest:
    """The committed state, less any work on trial."""
    manifest = workspace.manifest()
    return with_contents(manifest, read_last_good(workspace, manifest))
