"""What a tagger's training set teaches about linking: each label's types, and names the terminology lacks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from medgloss.linking.examples import gold_links as gold_links
from medgloss.linking.label_types import label_types
from medgloss.terminology.terminology import Terminology
from medgloss.text.spelling import is_acronym, letters_only

# A wording stands for a concept if at least this share of its gold spans have that one alone.
_AGREEMENT = 2 / 3


def wording(string: pl.Expr) -> pl.Expr:
    return pl.when(is_acronym(string)).then(string).otherwise(letters_only(string))


@dataclass(frozen=True)
class Learnt:
    """For one terminology: each label's `types`, and in `names` a `concept` by `label` and `wording`."""

    types: Mapping[str, Sequence[str]]
    names: pl.DataFrame

    @classmethod
    def of(
        cls, gold: pl.DataFrame, terminology: Terminology, *, given: Mapping[str, Sequence[str]]
    ) -> "Learnt":
        """`gold` is from `gold_links`, and `given` has the types that a setting gives to labels."""
        ids, name = pl.col("concept_ids"), ["label", "wording"]
        gold_ids = gold.group_by("label").agg(ids.list.explode().drop_nulls().unique())
        agreed = (
            gold.drop_nulls("concept_ids")
            .with_columns(wording(pl.col("wording")).alias("wording"))
            .filter(pl.col("wording") != "", pl.len().over(*name, ids) >= _AGREEMENT * pl.len().over(name))
            .filter(ids.list.len() == 1)
            .select(*name, given=ids.list.first())
            .unique()
        )
        names = agreed.join(terminology.resolve(agreed["given"]), on="given")
        return cls(
            label_types(dict(gold_ids.rows()), terminology, given=given),
            names.select(*name, concept=terminology.index.rows(names["concept_id"])).drop_nulls(),
        )
