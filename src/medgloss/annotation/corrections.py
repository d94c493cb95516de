"""A user's table of names to block, and names to pin to a concept."""

from codecs import BOM_UTF8
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from medgloss.errors import MedglossError
from medgloss.readers.sources import find_sources
from medgloss.readers.terminologies.columns import read_fields
from medgloss.terminology.build import LONGEST_NAME
from medgloss.terminology.listed import keeps_case
from medgloss.terminology.terminology import Terminology
from medgloss.terminology.terms import hash_names

# A name, and the id of the concept that it is pinned to, or None if it is blocked.
Correction = tuple[str, str | None]

# A longer list is a terminology.
MOST_CORRECTIONS = 10_000
_SPELLINGS = {
    "name": ("name", "text", "term", "mention", "名称"),
    "action": ("action", "correction", "操作"),
    "concept_id": ("concept_id", "concept", "cui", "id", "code", "编码"),
}

_NAME, _ACTION, _CONCEPT = pl.col("name"), pl.col("action"), pl.col("concept_id")


def read_corrections(path: Path, terminologies: Sequence[Terminology] | None = None) -> list[Correction]:
    """The table's corrections, sorted, or none if there is no file. Any terminologies check the ids."""
    if not path.exists() or (path.is_file() and not path.read_bytes().removeprefix(BOM_UTF8).strip()):
        return []
    rows = _read_rows(path)
    same_name = ["key", pl.when(keeps_case(_NAME)).then("cased").alias("cased")]
    faults = {
        "the row has no name. Give one, or remove the row": _NAME.is_null(),
        "the name has no letter or digit. Give a word": ~_NAME.str.contains(r"[\p{L}\d]"),
        f"the name is longer than {LONGEST_NAME} characters. Shorten it": _NAME.str.len_chars()
        > LONGEST_NAME,
        "the action is neither `block` nor `pin`. Write one of them": ~_ACTION.is_in(["block", "pin"]),
        "a pin has no concept_id. Give one, or make the action `block`": (_ACTION == "pin")
        & _CONCEPT.is_null(),
        "a block has a concept_id. A name is blocked for every concept: clear the id, or pin the right one": (
            (_ACTION == "block") & _CONCEPT.is_not_null()
        ),
        "the name is both blocked and pinned. Remove one of its rows": _ACTION.ne(
            _ACTION.first().over(same_name)
        ),
    }
    for cause, condition in faults.items():
        for place in rows.filter(condition)["place"]:
            raise MedglossError(f"{path}, {place}: {cause}.")
    if terminologies is not None:
        known = pinned_concepts(rows["concept_id"], terminologies)["given"]
        for place, given in (
            rows.filter(~_CONCEPT.is_in(known.implode())).select("place", _CONCEPT).iter_rows()
        ):
            raise MedglossError(
                f"{path}, {place}: no terminology has the concept {given[:60]!r}. Give a concept_id from the "
                "`concepts` view, or remove the row."
            )
    return rows.select(_NAME, _CONCEPT).unique().sort(pl.all()).rows()


def pinned_concepts(ids: pl.Series, terminologies: Sequence[Terminology]) -> pl.DataFrame:
    """The concept that each `given` id stands for. An id beats a code, and an earlier terminology a later."""
    columns = ["given", "concept_id", "concept_name", "semantic_type", "terminology"]
    found = [pl.DataFrame(schema=dict.fromkeys(columns, pl.String))]
    for terminology in terminologies if ids.count() else ():
        concepts = terminology.scan("concepts").join(terminology.resolve(ids).lazy(), on="concept_id")
        described = concepts.with_columns(concept_name=_NAME, terminology=pl.lit(terminology.name))
        found.append(described.select(columns).collect(engine="streaming"))
    ranked = pl.concat(found).sort(pl.col("given") != _CONCEPT, maintain_order=True)
    return ranked.unique("given", keep="first", maintain_order=True)


def _read_rows(path: Path) -> pl.DataFrame:
    with TemporaryDirectory() as scratch:
        sources = list(find_sources(path, Path(scratch)))
        if len(sources) != 1:
            raise MedglossError(f"{path}: is not one table. Save the corrections as a CSV file.")
        rows, rejects = read_fields(sources[0], _SPELLINGS, ["name"], short_rows=True)
    for _, place, reason in pl.concat(rejects).iter_rows():
        raise MedglossError(f"{path}, {place}: {reason}. Put quotes around a name that holds a comma.")
    if len(rows) > MOST_CORRECTIONS:
        raise MedglossError(
            f"{path}: has more than {MOST_CORRECTIONS:,} rows. Load so many names with `medgloss ingest "
            "terminology`."
        )
    rows = rows.filter(pl.any_horizontal(pl.col(list(_SPELLINGS)).is_not_null()))
    implied = pl.when(_CONCEPT.is_not_null()).then(pl.lit("pin")).otherwise(pl.lit(""))
    rows = rows.with_columns(_ACTION.str.to_lowercase().fill_null(implied))
    return rows.hstack(hash_names(rows["name"].fill_null("").str.head(LONGEST_NAME))[0])
