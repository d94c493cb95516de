"""`medgloss evaluate`."""

import json
from typing import Annotated, Any, Literal

import typer

from medgloss.cli.parameters import DatasetFlag, JsonFlag, ProfileFlag, WorkspaceFlag
from medgloss.cli.summaries import show_records, show_values
from medgloss.storage.choices import chosen_dataset
from medgloss.storage.settings import DEFAULT_WORKSPACE
from medgloss.storage.workspace import Workspace

app = typer.Typer(no_args_is_help=True, help="Score a model, or the whole pipeline, on a labelled set.")

Split = Annotated[Literal["train", "dev", "test"], typer.Option(help="The split to score on.")]
ModelFlag = Annotated[
    str | None,
    typer.Option(help="A model's id. By default the newest trained on the dataset, else the active one."),
]

_LISTED = 10


@app.command()
def tagger(
    dataset: DatasetFlag,
    split: Split = "test",
    model: ModelFlag = None,
    as_json: JsonFlag = False,
    workspace: WorkspaceFlag = DEFAULT_WORKSPACE,
) -> None:
    """Precision, recall and F1 of exact spans with their labels."""
    chosen_dataset(Workspace(workspace).manifest(), dataset, split)
    from medgloss.flows.evaluate import evaluate_tagger

    _show(evaluate_tagger(workspace, dataset, split, model), as_json=as_json)


@app.command()
def linker(
    dataset: DatasetFlag,
    split: Split = "test",
    model: ModelFlag = None,
    as_json: JsonFlag = False,
    workspace: WorkspaceFlag = DEFAULT_WORKSPACE,
) -> None:
    """How often the gold spans get exactly their concepts. It also works with no linker trained."""
    chosen_dataset(Workspace(workspace).manifest(), dataset, split)
    from medgloss.flows.evaluate import evaluate_linker

    _show(evaluate_linker(workspace, dataset, split, model), as_json=as_json)


@app.command()
def pipeline(
    dataset: DatasetFlag,
    split: Split = "test",
    profile: ProfileFlag = "standard",
    as_json: JsonFlag = False,
    workspace: WorkspaceFlag = DEFAULT_WORKSPACE,
) -> None:
    """Precision, recall and F1 of exact spans with their concept ids, as `annotate` finds them."""
    chosen_dataset(Workspace(workspace).manifest(), dataset, split)
    from medgloss.flows.evaluate import evaluate_pipeline

    _show(evaluate_pipeline(workspace, dataset, split, profile), as_json=as_json)


@app.command()
def senses(
    dataset: DatasetFlag,
    split: Split = "test",
    model: ModelFlag = None,
    profile: ProfileFlag = "standard",
    without_definitions: Annotated[
        bool,
        typer.Option("--without-definitions", help="First remove the terms' definitions from the texts."),
    ] = False,
    as_json: JsonFlag = False,
    workspace: WorkspaceFlag = DEFAULT_WORKSPACE,
) -> None:
    """Accuracy and F1 of the chosen senses, with the weakest terms and the commonest confusions."""
    chosen_dataset(Workspace(workspace).manifest(), dataset, split)
    from medgloss.flows.evaluate import evaluate_senses

    _show(evaluate_senses(workspace, dataset, split, model, profile, without_definitions), as_json=as_json)


def _show(scores: dict[str, Any], *, as_json: bool) -> None:
    if as_json:
        print(json.dumps(scores))
        return
    show_values(scores)
    parts = (
        scores.get("by_label")
        or scores.get("by_method")
        or {name: scores[name] for name in ("with_no_concept", "spans") if name in scores}
    )
    if parts:
        print()
        show_records([{"": name, **values} for name, values in parts.items()])
    for name in ("by_term", "confusions"):
        if rows := scores.get(name):
            print(f"\n{name}" + f" ({_LISTED} of {len(rows):,}; --json has all)" * (len(rows) > _LISTED))
            show_records(rows[:_LISTED])
