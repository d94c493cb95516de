"""Which of a terminology's semantic types each of a tagger's labels stands for."""

import re
from collections.abc import Mapping, Sequence

import polars as pl

from medgloss.terminology.terminology import Terminology

# A type counts for a label if this share of the label's gold concepts have it, and no other label has more.
_SHARE = 0.005


def label_types(
    gold_ids: Mapping[str, Sequence[str]], terminology: Terminology, *, given: Mapping[str, Sequence[str]]
) -> dict[str, list[str]]:
    """Each label's types: those `given`, else those of its gold concepts, else those that have its name."""
    concepts = terminology.scan("concepts").select("concept_id", type="semantic_types").explode("type")
    gold = pl.DataFrame(
        [(label, given_id) for label, ids in gold_ids.items() for given_id in ids],
        schema={"label": pl.String, "given": pl.String},
        orient="row",
    )
    count = pl.col("len")
    learnt = (
        concepts.join(gold.join(terminology.resolve(gold["given"]), on="given").lazy(), on="concept_id")
        .drop_nulls("type")
        .group_by("label", "type")
        .len()
        .filter(count >= _SHARE * count.sum().over("label"), count * 4 >= count.max().over("type"))
        .collect()
    )
    types = (
        concepts.select("type")
        .unique()
        .drop_nulls()
        .join(terminology.scan("semantic_types"), left_on="type", right_on="name", how="left")
        .collect()
    )
    groups: dict[str, str | None] = dict(types.select("type", "semantic_group").rows())
    return {
        label: sorted(
            given[label]
            if label in given
            else learnt.filter(label=label)["type"].to_list() or _named(label, groups)
        )
        for label in gold_ids
    }


def _named(label: str, groups: Mapping[str, str | None]) -> list[str]:
    """The types whose names hold the label's words, with the rest of their semantic groups."""
    words = _words(label)
    named = {name for name, group in groups.items() if words and words <= _words(f"{name} {group or ''}")}
    named_groups = {groups[name] for name in named} - {None}
    return [name for name, group in groups.items() if name in named or group in named_groups]


def _words(name: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"[^\W_]+", name.lower())}
