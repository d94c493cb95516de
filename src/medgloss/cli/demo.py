"""`medgloss demo`."""

from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from medgloss.cli.annotate import annotate_paths
from medgloss.cli.report import make_report
from medgloss.cli.sql import sql
from medgloss.cli.summaries import command
from medgloss.export.options import Selection
from medgloss.readers.documents.options import DocumentOptions
from medgloss.storage.settings import WORKSPACE
from medgloss.storage.workspace import Workspace

_COMMONEST = """\
SELECT concept_id, concept_name, count(DISTINCT doc_id) AS documents,
       string_agg(DISTINCT lower(text), ', ' ORDER BY lower(text)) AS written_as
FROM mentions WHERE corpus = 'demo' AND concept_id IS NOT NULL
GROUP BY ALL ORDER BY documents DESC, concept_id LIMIT 10"""


def demo(
    workspace: Annotated[
        Path, typer.Option("--workspace", "-w", envvar=WORKSPACE, help="The workspace's folder.")
    ] = Path("medgloss-demo"),
) -> None:
    """Annotate some sample notes and abstracts, in a workspace of their own, and write a report."""
    samples = Path(str(files("medgloss.demo") / "documents.jsonl"))
    annotate_paths(workspace, [samples], None, "demo", "standard", DocumentOptions())
    print(f"\n{_COMMONEST};", flush=True)
    sql(_COMMONEST, "table", workspace)
    # The workspace may hold the user's own notes too, and their text goes into no report unasked.
    others = Workspace(workspace).manifest().corpora.keys() - {"demo"}
    make_report(workspace, None, Selection(corpora=("demo",) if others else ()), with_text=True)
    print("Try next:")
    for words in (
        ("sql", "SELECT doc_id, text, concept_name, section FROM mentions LIMIT 20"),
        ("sql", "FROM abbreviations"),
        ("export", "--out", "demo-mentions.csv"),
        ("status",),
    ):
        print(f"  {command(workspace, *words)}")
    print("  medgloss run YOUR_DOCUMENTS --terminology YOUR_TERMINOLOGY")
