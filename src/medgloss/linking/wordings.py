"""The wordings that labels teach, as names beside a terminology's own."""

import polars as pl

from medgloss.frames import schema
from medgloss.linking.words import normalised
from medgloss.terminology.terminology import Terminology
from medgloss.text.spelling import is_acronym, plain

# How often labels gave a wording these concepts. Ids outlive a release of the terminology, where rows do not.
WORDINGS = schema(
    {"key": pl.String, "concept_ids": pl.List(pl.String), "count": pl.Float32, "text": pl.String}
)

_KEY, _IDS = pl.col("key"), pl.col("concept_ids")


def keys(strings: pl.Series) -> pl.Series:
    """What the spellings of one wording share. An acronym keeps its case."""
    string = pl.col("string")
    key = pl.when(is_acronym(string)).then(plain(string.str.strip_chars())).otherwise(normalised(strings))
    return strings.to_frame("string").select(key=key).to_series()


def count_wordings(strings: pl.Series, concept_ids: pl.Series) -> pl.DataFrame:
    rows = pl.DataFrame({"key": keys(strings), "concept_ids": concept_ids.list.sort(), "text": strings})
    counted = (
        rows.drop_nulls()
        .filter(_KEY != "")
        .group_by("key", "concept_ids")
        .agg(count=pl.len(), text=pl.min("text"))
    )
    return counted.sort("key", _IDS.list.join("|")).cast(WORDINGS)


def in_terminology(wordings: pl.DataFrame, terminology: Terminology) -> pl.DataFrame:
    """Each `key`'s commonest `concepts`, as rows of the index, with their `count` and the key's `total`.

    A wording whose concepts have left the terminology keeps an empty list, which holds look-alikes off. Where
    most are missing, this is another terminology, of which the labels say nothing.
    """
    known = terminology.resolve(wordings["concept_ids"].explode())
    rows = dict(zip(known["given"], terminology.index.rows(known["concept_id"]), strict=True))
    concepts = [
        sorted({rows[each] for each in ids if rows.get(each) is not None})
        for ids in wordings["concept_ids"].to_list()
    ]
    found = wordings.with_columns(concepts=pl.Series(concepts, dtype=pl.List(pl.UInt32)))
    present = pl.col("concepts").list.len() > 0
    if 2 * len(found.filter(present)) < len(found.filter(_IDS.list.len() > 0)):
        found = found.filter(present)
    return (
        found.group_by("key", "concepts", maintain_order=True)
        .agg(pl.sum("count"), pl.min("text"))
        .with_columns(total=pl.sum("count").over("key"))
        .sort("key", -pl.col("count"), maintain_order=True)
        .unique("key", keep="first", maintain_order=True)
    )
