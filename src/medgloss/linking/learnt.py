"""What training gives `annotate` for one terminology and language: each label's types, and a linker."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from medgloss.linking.cascade import Cascade
from medgloss.linking.label_types import label_types
from medgloss.linking.links import Linker
from medgloss.linking.model import CascadeModel
from medgloss.linking.wordings import count_wordings, in_terminology
from medgloss.terminology.index import NameIndex
from medgloss.terminology.listed import ListedNames
from medgloss.terminology.terminology import Terminology

# A tagger's training set teaches a wording if at least this share of its gold spans have the same concepts.
_AGREEMENT = 2 / 3


@dataclass(frozen=True)
class Learnt:
    """`wordings` are a trained linker's, and are looked for in text as the terminology's names are.

    A tagger that `supplements` learnt from the dictionary, and so does not overrule it.
    """

    index: NameIndex
    linker: Linker
    types: Mapping[str, Sequence[str]] = field(default_factory=dict)
    wordings: ListedNames | None = None
    supplements: bool = False

    @classmethod
    def of(
        cls,
        gold: pl.DataFrame | None,
        terminology: Terminology,
        *,
        given: Mapping[str, Sequence[str]],
        linker: Linker | None = None,
        supplements: bool = False,
    ) -> "Learnt":
        """`gold` is a tagger's, from `gold_links`, and `given` has the types that a setting gives."""
        linker = linker or CascadeModel().cascade(terminology)
        learnt = cls(terminology.index, linker, supplements=supplements)
        if isinstance(linker, Cascade):
            texts = linker.finder.wordings.filter(pl.col("concepts").list.len() > 0)["text"]
            learnt = replace(learnt, wordings=ListedNames(texts) if len(texts) else None)
        if gold is None:
            return learnt
        ids = gold.group_by("label").agg(pl.col("concept_ids").list.explode().drop_nulls().unique())
        learnt = replace(learnt, types=label_types(dict(ids.rows()), terminology, given=given))
        return (
            replace(learnt, linker=_taught(linker, gold, terminology))
            if isinstance(linker, Cascade)
            else learnt
        )


def _taught(cascade: Cascade, gold: pl.DataFrame, terminology: Terminology) -> Cascade:
    """The cascade with the tagger's wordings too, but for those that it knows or that are names."""
    gold = gold.drop_nulls(["wording", "concept_ids"])
    wordings = in_terminology(count_wordings(gold["wording"], gold["concept_ids"]), terminology)
    named = terminology.index.lookup(wordings["text"])["query"]
    own = cascade.finder.wordings
    new = wordings.filter(
        ~pl.int_range(pl.len()).is_in(named.implode()), pl.col("count") >= _AGREEMENT * pl.col("total")
    )
    new = new.join(own, on="key", how="anti", maintain_order="left")
    return replace(cascade, finder=replace(cascade.finder, wordings=pl.concat([own, new])))
