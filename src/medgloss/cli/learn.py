"""`medgloss learn` and `medgloss distil`."""

from pathlib import Path

from medgloss.cli.parameters import WorkspaceFlag, with_options
from medgloss.cli.summaries import command, show_trained
from medgloss.learning.options import DistilOptions, LearnOptions
from medgloss.storage.choices import check_learning
from medgloss.storage.models import chosen_teacher
from medgloss.storage.outcomes import Learning
from medgloss.storage.settings import DEFAULT_WORKSPACE
from medgloss.storage.workspace import Workspace

_SHARED = {
    "corpus": "Learn only from this corpus. By default, from all.",
    "seed": "The seed of every random choice.",
    "device": "auto, cpu or cuda.",
}


@with_options(
    LearnOptions,
    minutes="The time budget. More minutes read more of the corpus.",
    dataset="Learn from this labelled set's training split too.",
    terminology="The name of the loaded terminology to learn from. By default, the largest.",
    tagger="Learn a tagger, which finds names that the terminology lacks and makes `annotate` slower.",
    encoder="A Hugging Face model's name or a folder, to fine-tune in place of a small new encoder.",
    **_SHARED,
)
def learn(options: LearnOptions, workspace: WorkspaceFlag = DEFAULT_WORKSPACE) -> None:
    """Learn senses, a tagger and a linker from the documents and the terminology, with no labels."""
    check_learning(Workspace(workspace).manifest(), options)
    from medgloss.flows import learn as flows

    _show(workspace, flows.learn(workspace, options))


@with_options(
    DistilOptions,
    teacher="The id of the tagger to learn from. By default, the active one.",
    tolerance="Activate the student only if 1 minus its F1 against the teacher's spans is at most this.",
    characters="How much of the corpus the teacher tags.",
    width="The student's width.",
    layers="The student's layers.",
    epochs="Passes over the text. By default, chosen to suit it.",
    **_SHARED,
)
def distil(options: DistilOptions, workspace: WorkspaceFlag = DEFAULT_WORKSPACE) -> None:
    """Train a small, fast student of the active tagger on the documents."""
    manifest = Workspace(workspace).manifest()
    chosen_teacher(manifest, options.teacher)
    check_learning(manifest, options)
    from medgloss.flows import learn as flows

    _show(workspace, flows.distil(workspace, options))


def _show(workspace: Path, learning: Learning) -> None:
    for trained in learning.trained:
        show_trained(trained)
    for note in learning.notes:
        print(note)
    print(f"That took {learning.seconds / 60:.1f} minutes.")
    print(f"To apply the active models: {command(workspace, 'annotate')}")
