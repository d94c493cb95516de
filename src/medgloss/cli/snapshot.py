"""`medgloss snapshot`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from medgloss.cli.parameters import JsonFlag, WorkspaceFlag
from medgloss.cli.summaries import command, show_records
from medgloss.storage import snapshots
from medgloss.storage.settings import DEFAULT_WORKSPACE
from medgloss.storage.workspace import Workspace

app = typer.Typer(
    help="Take, list, restore and delete unchanging copies of the workspace.", no_args_is_help=True
)

Name = Annotated[str, typer.Argument(help="The snapshot's name.")]


@app.command()
def create(
    name: Name,
    to: Annotated[
        Path | None,
        typer.Option(help="A new folder for a full copy, as a backup. By default, the workspace."),
    ] = None,
    workspace: WorkspaceFlag = DEFAULT_WORKSPACE,
) -> None:
    """Keep the workspace as it is now, whatever later runs do."""
    snapshot = snapshots.take_snapshot(Workspace(workspace), name, to)
    print(f"Took the snapshot {name}. Its database: {snapshot.database}")
    print(f"  Query it: {command(snapshot.root, 'sql', 'SELECT count(*) FROM mentions')}")


@app.command("list")
def list_(as_json: JsonFlag = False, workspace: WorkspaceFlag = DEFAULT_WORKSPACE) -> None:
    """Show the snapshots that were taken of the workspace."""
    records = [_record(name, each) for name, each in snapshots.list_snapshots(Workspace(workspace)).items()]
    if as_json:
        print(json.dumps({"snapshots": records}))
    elif records:
        show_records(records)
    else:
        print(f"There are no snapshots. Take one: {command(workspace, 'snapshot', 'create', 'NAME')}")


@app.command()
def restore(
    name: Annotated[str, typer.Argument(help="A snapshot's name, or its folder.")],
    workspace: WorkspaceFlag = DEFAULT_WORKSPACE,
) -> None:
    """Bring the workspace back to a snapshot, or make a new workspace from one."""
    opened = Workspace(workspace)
    kept_as = snapshots.restore(snapshots.find_snapshot(opened, name), workspace)
    print(f"Restored {name} to {opened.root}.")
    if kept_as:
        print(f"  What it held before is kept as the snapshot {kept_as}.")


@app.command()
def delete(name: Name, workspace: WorkspaceFlag = DEFAULT_WORKSPACE) -> None:
    """Delete a snapshot that is in the workspace, or forget one that is elsewhere."""
    left = snapshots.delete_snapshot(Workspace(workspace), name)
    print(
        f"Forgot the snapshot {name}. Its files stay in {left}." if left else f"Deleted the snapshot {name}."
    )


def _record(name: str, snapshot: Workspace) -> dict[str, Any]:
    record = {"name": name, "taken": None, "last_run": None, "documents": None, "folder": str(snapshot.root)}
    manifest = snapshot.manifest() if snapshot.exists() else None
    if not manifest or not manifest.snapshot:
        return record
    return record | {
        "taken": f"{manifest.snapshot.taken_at:%Y-%m-%d %H:%M} UTC",
        "last_run": manifest.runs[-1].run_id,
        "documents": sum(shard.n_documents for shard in manifest.shards),
    }
