"""brat standoff: a folder with `ID.txt` and `ID.ann` for each document, and the settings that brat needs."""

import re
from pathlib import Path

import polars as pl
from duckdb import DuckDBPyConnection

from medgloss.assertion.options import FLAGS
from medgloss.export.batches import Batch, read_batches
from medgloss.export.spelling import concept_fields, one_line, printable, safe_id
from medgloss.readers.labels.brat import SETTINGS, label_comment
from medgloss.readers.labels.concept_ids import OWN_PREFIX

_HEADING = "# Written by medgloss export.\n"
# Beside what no file name may hold: hidden names, and those that Windows keeps for devices.
_UNSAFE = re.compile(r"[^\w.-]|^[.-]|^(?=(?i:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)).")
_GAP = re.compile(r"(?<=\S)\s*[\t\n]\s*(?=\S)")
_TWINS = """
    SELECT corpus, doc_id FROM chosen_documents
    QUALIFY count(*) OVER (PARTITION BY lower(corpus), lower(nfc_normalize(doc_id))) > 1"""


def is_brat_export(folder: Path) -> bool:
    """Whether the folder holds an export's kinds of file, and nothing else."""
    settings = folder / SETTINGS
    if not settings.is_file() or not settings.read_bytes().startswith(_HEADING.encode()):
        return False
    return all(
        path == settings
        or (path.suffix in (".txt", ".ann") and all(path.with_suffix(s).is_file() for s in (".txt", ".ann")))
        for path in folder.iterdir()
    )


def write_brat(database: DuckDBPyConnection, folder: Path) -> None:
    folder.mkdir()
    # Ids that differ only in letter case name one file on macOS and Windows.
    twins = set(database.execute(_TWINS).fetchall())
    types: dict[str, str] = {}
    for batch in read_batches(database):
        _add_types(types, batch.spans["label"].unique().sort().to_list())
        # Editors, git and many readers drop carriage returns, which would move every later offset.
        text = printable(pl.col("text")).str.replace_many(["\r\n", "\r"], [" \n", "\n"], leftmost=True)
        documents = batch.documents.select("corpus", "doc_id", "id", text)
        standoff = _standoff(batch, documents["text"], types)
        for corpus, doc_id, unique_id, *contents in documents.with_columns(standoff).iter_rows():
            name = safe_id(unique_id, _UNSAFE, marked=(corpus, doc_id) in twins)
            for suffix, content in zip((".txt", ".ann"), contents, strict=True):
                with (folder / f"{name}{suffix}").open("xb") as file:
                    file.write(content.encode())
    (folder / SETTINGS).write_text(_settings(types), "utf-8")


def _add_types(types: dict[str, str], labels: list[str]) -> None:
    """Give each new label a type of its own, in the characters that brat allows."""
    for label in labels:
        if label not in types:
            name = re.sub(r"[^A-Za-z0-9_-]+", "_", label).strip("_-") or "Type"
            taken = set(types.values())
            names = (name, *(f"{name}_{number}" for number in range(2, len(taken) + 2)))
            types[label] = next(each for each in names if each not in taken)


def _standoff(batch: Batch, texts: pl.Series, types: dict[str, str]) -> pl.Series:
    spans = batch.spans.with_columns(batch.quotes(texts), field=concept_fields(batch.spans)).with_row_index()
    broken = spans.filter(pl.col("text").str.contains(r"[\t\n]"))
    places = spans.select(pl.format("{} {}", "start_char", "end_char")).to_series()
    places.scatter(broken["index"], list(map(_fragments, broken["start_char"], broken["text"])))
    quotes = spans["text"].clone().scatter(broken["index"], [_GAP.sub(" ", text) for text in broken["text"]])
    kind = pl.col("label").replace(types)
    entities = spans.select(
        "index", line=pl.format("T{}\t{} {}\t{}\n", "number", kind, places, one_line(pl.lit(quotes)))
    )

    number = pl.int_range(1, pl.len() + 1).over("doc")
    field = pl.col("field")
    # brat writes an id as VOCABULARY:CODE.
    reference = pl.when(field.str.contains(".:.")).then(field).otherwise(OWN_PREFIX + field)
    named = (
        pl.when(pl.col("concept_name").list.len() > 0).then("concept_name").otherwise(pl.lit(["no concept"]))
    )
    concepts = spans.with_columns(field.str.split(","), name=named).explode("field", "name")
    name = one_line(pl.col("name").fill_null(field))
    links = concepts.select(
        "index", line=pl.format("N{}\tReference T{} {}\t{}\n", number, "number", reference, name)
    )

    flags = (
        spans.unpivot(FLAGS, index=["index", "doc", "number"])
        .filter("value")
        .sort("index", maintain_order=True)
    )
    flag = pl.col("variable").str.to_titlecase()
    attributes = flags.select("index", line=pl.format("A{}\t{} T{}\n", number, flag, "number"))

    lines = pl.concat([entities, links, attributes]).group_by("index", maintain_order=True).agg("line")
    return batch.by_document(lines["line"].list.join("")).list.join("")


def _fragments(start: int, text: str) -> str:
    """A span cannot hold a line's end or a tab, so it is given as the parts between them."""
    edges = [0, *(edge for gap in _GAP.finditer(text) for edge in gap.span()), len(text)]
    return ";".join(f"{start + a} {start + b}" for a, b in zip(edges[::2], edges[1::2], strict=True))


def _settings(types: dict[str, str]) -> str:
    lines = [
        *(label_comment(name, label) for label, name in types.items() if name != label),
        "[entities]",
        *sorted(types.values()),
        "[relations]",
        "<OVERLAP>\tArg1:<ENTITY>, Arg2:<ENTITY>, <OVL-TYPE>:<ANY>",
        "[events]",
        "[attributes]",
        *(f"{flag.title()}\tArg:<ENTITY>" for flag in FLAGS),
    ]
    return _HEADING + "\n".join(lines) + "\n"
