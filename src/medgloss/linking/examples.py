"""Gold spans as a linker learns from them and is scored on them."""

from collections.abc import Sequence

import polars as pl

from medgloss.linking.expansion import expanded
from medgloss.terminology.terminology import Terminology
from medgloss.text.batch import TextBatch

_IDS, _NAMES = pl.col("concept_ids"), pl.col("concept_names")


def gold_links(batch: TextBatch, labels: pl.DataFrame) -> pl.DataFrame:
    """Each gold span's `label`, concepts and `text`, and its `wording`, in which short forms are expanded."""
    return expanded(batch, labels).select("label", _IDS, _NAMES, "text", wording="string")


def with_gold(links: pl.DataFrame, terminology: Terminology) -> pl.DataFrame:
    """The rows that state their concepts, with those as the terminology's own ids in `concept_ids`.

    A concept that the terminology lacks keeps its given id or name, and is listed in `absent` too. A name
    with several codes stands for the one that linking prefers.
    """
    links = links.filter(_IDS.is_not_null() | _NAMES.is_not_null())
    ids, names = (links[name].explode().drop_nulls().unique() for name in ("concept_ids", "concept_names"))
    by_id, by_name = dict(terminology.resolve(ids).rows()), _named(names, terminology)
    gold, absent = [], []
    for given_ids, given_names in links.select(_IDS, _NAMES).iter_rows():
        given, known = (given_names, by_name) if given_ids is None else (given_ids, by_id)
        gold.append(list(dict.fromkeys(known.get(each, each) for each in given)))
        absent.append([each for each in given if each not in known])
    kind = pl.List(pl.String)
    return links.with_columns(
        by_name=_IDS.is_null(), concept_ids=pl.Series(gold, dtype=kind), absent=pl.Series(absent, dtype=kind)
    )


def resolved(links: pl.DataFrame, terminology: Terminology) -> pl.DataFrame:
    """Each `string` with those of its `concept_ids` that the terminology has."""
    return with_gold(links, terminology).select(
        string="wording", concept_ids=_IDS.list.set_difference("absent")
    )


def fitting_terminology(links: pl.DataFrame, terminologies: Sequence[Terminology]) -> Terminology | None:
    """The terminology that has the most of the gold concepts, if any has one."""
    counts = [resolved(links, each)["concept_ids"].list.len().sum() for each in terminologies]
    return terminologies[counts.index(max(counts))] if any(counts) else None


def _named(names: pl.Series, terminology: Terminology) -> dict[str, str]:
    found = terminology.index.describe(terminology.index.lookup(names), "concept_id", "concept_name")
    found = found.with_columns(given=names.gather(found["query"])).filter(pl.col("distance") <= 2)
    inexact, concept_id = pl.col("concept_name") != pl.col("given"), pl.col("concept_id")
    best = found.sort(inexact, "distance", "origin", *tie_order(concept_id)).unique("given", keep="first")
    return dict(best.select("given", concept_id).rows())


def tie_order(concept_id: pl.Expr) -> list[pl.Expr]:
    """Among equals, the longest id, which in a code list is the most specific, and then the first."""
    return [-concept_id.str.len_chars().cast(pl.Int32), concept_id]
