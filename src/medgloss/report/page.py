"""The report: one HTML file that loads nothing."""

import base64
import hashlib
from dataclasses import asdict
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

from duckdb import DuckDBPyConnection
from jinja2 import Environment, PackageLoader, StrictUndefined

from medgloss.assertion.options import FLAGS
from medgloss.export.destination import new_file
from medgloss.export.options import Selection
from medgloss.export.selection import choose, value_of
from medgloss.report import counts, curves, documents, highlight, runs
from medgloss.report.models import models
from medgloss.report.rows import rows_of

_SIGNATURE = b'<meta name="generator" content="medgloss report">'
# Longer names are cut, which bounds the size of the page.
_NAME_CHARACTERS = 160


def write_report(
    database: DuckDBPyConnection,
    out: Path,
    selection: Selection,
    *,
    with_text: bool,
    replace: bool = False,
    n_unannotated: int = 0,
) -> str:
    """Write the page, in place of any earlier report, and give the sentence that says what it shows."""
    with new_file(out, replace=replace or _is_report(out)) as new:
        choose(database, selection)
        totals, labels = counts.totals(database), counts.labels(database)
        colours = highlight.colours_of(label["name"] for label in labels)
        shown = documents.shown_documents(database, colours) if with_text else None
        scope = _scope(shown, totals["documents"])
        script = _asset("search.js")
        page = _environment().get_template("report.html")
        page.stream(
            style=_asset("report.css") + highlight.style(),
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            version=version("medgloss"),
            now=datetime.now(UTC),
            filters=_filters(selection, with_text),
            n_unannotated=n_unannotated,
            totals=totals,
            flags=FLAGS,
            labels=labels,
            colours=colours,
            corpora=counts.corpora(database),
            terminologies=rows_of(database, "FROM terminologies ORDER BY n_concepts DESC LIMIT 12"),
            concepts=counts.concepts(database),
            methods=counts.methods(database),
            periods=counts.periods(database),
            unlinked=counts.unlinked(database) if with_text else [],
            latest=runs.latest(database, with_text=with_text),
            history=runs.history(database),
            models=models(database, with_text=with_text),
            n_models=value_of(database, "SELECT count(*) FROM models"),
            plot=curves,
            shown=shown,
            scope=scope,
            max_characters=documents.MAX_CHARACTERS,
        ).dump(str(new), "utf-8")
    return scope


def _is_report(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _SIGNATURE in file.read(256)


def _asset(name: str) -> str:
    return (files("medgloss.report") / name).read_text("utf-8")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("medgloss.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "n": lambda count: f"{count or 0:,}",
        "share": lambda part, whole: f"{100 * part / (whole or 1):.1f}%",
        "short": lambda name: environment.call_filter("truncate", str(name), [_NAME_CHARACTERS, True, "…"]),
    }
    return environment


def _scope(shown: documents.Shown | None, n_documents: int) -> str:
    if shown is None:
        return "No document, and no string or id from one, is included. To add them, give --with-text."
    if (n_shown := len(shown.documents)) == n_documents:
        scope = f"Every document is included: {n_documents:,} in all."
    else:
        scope = (
            f"A random sample of {n_shown:,} of the {n_documents:,} documents is included, and search covers "
            "only those. The counts and plots cover them all."
        )
    if shown.n_cut:
        scope += f" Shown only up to {documents.MAX_CHARACTERS:,} characters: {shown.n_cut:,}."
    return scope


def _filters(selection: Selection, with_text: bool) -> dict[str, str]:
    """The filters that were given, in words."""
    given = {name: value for name, value in asdict(selection).items() if value not in (None, (), False)}
    if not with_text:
        given |= {name: f"{len(given[name]):,} given" for name in ("ids", "patients") if name in given}
    return {
        name.replace("_", " "): ", ".join(value)
        if isinstance(value, tuple)
        else "only"
        if value is True
        else str(value)
        for name, value in given.items()
    }
