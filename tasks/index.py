"""Building a terminology's indexes."""

from pathlib import Path

from medgloss.storage.manifest import Output, Release
from medgloss.storage.plan import INDEX_KEY
from medgloss.storage.terminologies import open_terminology
from medgloss.storage.workspace import Workspace
from medgloss.tasks.declare import task
from medgloss.terminology.build import build_index


@task
def index_names(root: Path, release: Release) -> Output:
    workspace = Workspace(root)
    folder = workspace.new_folder("index")
    build_index(workspace.data / release.folder, folder)
    return Output(folder=folder.name, key=INDEX_KEY)


@task
def index_ngrams(root: Path, release: Release) -> Output:
    from medgloss.linking.ngrams import build_ngrams

    workspace = Workspace(root)
    terminology = open_terminology(workspace, release)
    folder = workspace.new_folder("ngrams")
    build_ngrams(terminology.tables, terminology.index, folder)
    return Output(folder=folder.name, key=INDEX_KEY)
