"""Building a terminology's index of names."""

from pathlib import Path

from medgloss.storage.manifest import Output, Release
from medgloss.storage.plan import INDEX_KEY
from medgloss.storage.workspace import Workspace
from medgloss.tasks.declare import task
from medgloss.terminology.build import build_index


@task
def index_names(root: Path, release: Release) -> Output:
    workspace = Workspace(root)
    folder = workspace.new_folder("index")
    build_index(workspace.data / release.folder, folder)
    return Output(folder=folder.name, key=INDEX_KEY)
