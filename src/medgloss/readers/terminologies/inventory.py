"""Sense inventories: tables of short forms, each with the long forms that it can stand for."""

from hashlib import blake2b

import polars as pl

from medgloss.readers.sources import Source
from medgloss.readers.terminologies.columns import has_fields, items, read_fields, refused, semantic_types
from medgloss.readers.terminologies.draft import Draft

_SPELLINGS = {
    "short_form": ("short_form", "abbreviation", "preferred_ab", "acronym", "abbrev", "abbr", "sf"),
    "long_form": ("long_form", "sense", "expansion", "full_form", "meaning", "lf", "definition"),
    "variants": ("variants", "variation", "variations", "variant_ab"),
    "given_id": ("concept_id", "cui"),
    "semantic_type": ("semantic_type", "semantic_types"),
}
_REQUIRED = ("short_form", "long_form")
_CUI = r"^[Cc]\d{7}$"


def is_inventory(source: Source) -> bool:
    return has_fields(source, _SPELLINGS, _REQUIRED)


def read_inventory(source: Source) -> Draft:
    rows, rejects = read_fields(source, _SPELLINGS, _REQUIRED)
    lacking = rows.filter(pl.any_horizontal(pl.col(_REQUIRED).is_null()))
    rejects.append(refused(lacking, source, "the row lacks its short form or its long form"))
    rows = _identify(rows.drop_nulls(_REQUIRED)).with_row_index("row")

    # Each variant ends in its count, as `Pts._1` or `HL60:2`.
    variants = items(rows, "variants", "name", "row", "short_form").with_columns(
        pl.col("name").str.replace(r"(.)[_:]\d+$", "$1")
    )
    # Some inventories file `AS` under `as` and `a/p` under `a_p`: the variants are what texts really have.
    respelt = variants.filter(_letters("name") == _letters("short_form"))
    short_forms = rows.join(respelt, on="row", how="anti", maintain_order="left")
    several = items(rows.filter(pl.col("given_id").str.contains("|", literal=True)), "given_id", "code")
    return Draft(
        names=pl.concat(
            [
                rows.select("concept_id", name="long_form").with_columns(rank=0),
                short_forms.select("concept_id", name="short_form").with_columns(rank=1),
                variants.select("concept_id", "name").with_columns(rank=1),
            ]
        ),
        types=semantic_types(rows),
        codes=several.with_columns(
            _as_issued("code"), source=pl.when(pl.col("code").str.contains(_CUI)).then(pl.lit("UMLS"))
        ),
        rejects=rejects,
    )


def _identify(rows: pl.DataFrame) -> pl.DataFrame:
    """Add `concept_id`: the row's one id, else the one that its long form has elsewhere, else a digest."""
    given = pl.col("given_id")
    usable = ~given.str.contains(r"(?i)\||^(null|none|n/?a|-)$")
    sense = pl.col("long_form").str.to_lowercase().str.replace_all(r"\s+", " ")
    rows = rows.with_columns(own=pl.when(usable).then(_as_issued("given_id")), sense=sense)
    digests = ["SENSE:" + blake2b(text.encode(), digest_size=6).hexdigest() for text in rows["sense"]]
    own = pl.col("own")
    elsewhere = pl.when(own.min().over("sense") == own.max().over("sense")).then(own.min().over("sense"))
    return rows.with_columns(concept_id=pl.coalesce(own, elsewhere, pl.Series(digests, dtype=pl.String)))


def _as_issued(column: str) -> pl.Expr:
    """An id, with a CUI's capital restored so that it joins with the UMLS."""
    return pl.col(column).str.replace(r"^c(\d{7})$", "C$1")


def _letters(column: str) -> pl.Expr:
    return pl.col(column).str.to_lowercase().str.replace_all(r"[\W_]", "")
