"""What the definitions of a whole corpus say about its abbreviations."""

import polars as pl

from medgloss.annotation.ambiguity import candidate_ids
from medgloss.linking.cascade import Cascade
from medgloss.linking.links import KNOWN, as_queries
from medgloss.senses.spellings import Spellings
from medgloss.text.spelling import is_acronym, letters_only, plain

_SURE = 0.5
# A sense needs this many documents that define it.
_LEAST_DOCUMENTS = 2
# A short form's senses must explain this share of its definitions. "CI" is mostly no concept.
_LEAST_EXPLAINED = 0.75
# This share of the documents that use it must define it. "II" is mostly no abbreviation.
_LEAST_DEFINED = 0.05

_SPELLING = plain(pl.col("text")).alias("spelling")


def link_uses(uses: pl.DataFrame, linker: Cascade) -> pl.DataFrame:
    """The `uses` of batches, each with the `concept_id` of its long form or NULL, and whether that `is_name`.

    Where the terminology lists the short form, a long form need only be like the name of one of its senses.
    """
    pair = ["text", "long_form"]
    pairs = uses.select(pair).unique(maintain_order=True)
    long_forms = pairs["long_form"].unique(maintain_order=True)
    ranked = linker.index.describe(linker.rank(as_queries(long_forms)), "concept_id")
    rows = pairs.with_columns(listed=candidate_ids(pairs["text"], linker.index)).join(
        ranked.with_columns(long_forms.gather(ranked["query"])), on="long_form"
    )
    is_name = pl.col("method").is_in(KNOWN)
    listed = pl.col("concept_id").is_in(pl.col("listed"))
    sure = pl.col("chosen") & ~pl.col("guess") & (is_name | (pl.col("score") >= _SURE))
    alone = pl.when(listed.sum().over(pair) == 1).then(listed).otherwise(sure & (sure.sum().over(pair) == 1))
    links = rows.filter(alone).select(*pair, "concept_id", is_name=is_name)
    return uses.join(links, on=pair, how="left", maintain_order="left")


def adopt_short_forms(uses: pl.DataFrame) -> Spellings:
    """The short forms that documents define alike, with their senses.

    One wording that is merely like a name is not enough: "hepatitis B virus" is like "hepatitis B".
    """
    wording = letters_only(pl.col("long_form")).str.strip_suffix("s")
    counted = (
        uses.with_columns(_SPELLING, wording=wording)
        .filter(is_acronym(pl.col("spelling")))
        .group_by("spelling", "concept_id")
        .agg(
            n=pl.col("doc").n_unique(), is_sound=pl.col("is_name").any() | (pl.col("wording").n_unique() > 1)
        )
    )
    is_sense = pl.col("concept_id").is_not_null() & pl.col("is_sound") & (pl.col("n") >= _LEAST_DOCUMENTS)
    explained = ((pl.col("n") * is_sense).sum() / pl.sum("n")).over("spelling")
    adopted = counted.filter(is_sense, explained >= _LEAST_EXPLAINED)
    return Spellings(adopted.select("spelling", "concept_id").sort(pl.all()))


def often_defined(spellings: Spellings, uses: pl.DataFrame, undefined: pl.DataFrame) -> Spellings:
    """Those that are defined often enough, beside their `undefined` mentions."""
    defined, others = (each.group_by(_SPELLING).agg(n=pl.col("doc").n_unique()) for each in (uses, undefined))
    rare = defined.join(others, on="spelling").filter(
        pl.col("n") < _LEAST_DEFINED * (pl.col("n") + pl.col("n_right"))
    )
    return Spellings(spellings.table.join(rare, on="spelling", how="anti", maintain_order="left"))
