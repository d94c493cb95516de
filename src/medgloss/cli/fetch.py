"""`medgloss fetch`."""

from pathlib import Path
from typing import Annotated

import typer

from medgloss.cli.parameters import with_options
from medgloss.cli.summaries import command
from medgloss.fetch.options import SOURCES, FetchOptions
from medgloss.storage.settings import DEFAULT_WORKSPACE
from medgloss.wording import counted


@with_options(
    FetchOptions,
    url="A mirror to use in place of the source's own address.",
    retries="How often to try a request again.",
    last="pubmed: only the newest so many files.",
    updates_only="pubmed: leave out the baseline.",
    query="trials: words to search for.",
    condition="trials: a condition or disease.",
    statuses=("--status", "trials: a status, such as recruiting. Can be repeated."),
    study_types=("--study-type", "trials: a type, such as interventional. Can be repeated."),
    since="trials: only those updated on or after this day, as YYYY-MM-DD.",
)
def fetch(
    source: Annotated[str, typer.Argument(help=f"One of {', '.join(SOURCES)}.")],
    options: FetchOptions,
    out: Annotated[Path, typer.Option(help="The folder to download into.")] = Path("downloads"),
) -> None:
    """Download a public terminology or corpus. Run it again to resume, or to get what is new."""
    from medgloss.fetch import sources

    fetched = sources.fetch(source, options, out)
    print(
        f"Fetched {counted(fetched.n_new, 'file')} ({fetched.n_bytes / 1e6:,.1f} MB) into {fetched.folder}; "
        f"{fetched.n_kept:,} were there already."
    )
    print(f"Next: {command(DEFAULT_WORKSPACE, 'ingest', fetched.kind, str(fetched.folder))}")
