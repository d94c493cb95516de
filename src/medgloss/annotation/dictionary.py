"""Mentions that the terminology's names and the document's own definitions give, with no model."""

from collections.abc import Collection

import polars as pl

from medgloss.linking.links import LINK, nearest_links
from medgloss.terminology.index import NameIndex
from medgloss.terminology.matching import find_names
from medgloss.terminology.terms import Terms
from medgloss.text.batch import TextBatch
from medgloss.text.spans import SPAN, without_overlaps


def dictionary_mentions(
    batch: TextBatch, terms: Terms, index: NameIndex, *, ignored: Collection[str], labelled: Collection[str]
) -> pl.DataFrame:
    """The longest names and defined short forms that do not overlap, each with its link."""
    spans, candidates = find_names(batch, terms, index, ignored=ignored, labelled=labelled)
    names = spans.join(nearest_links(candidates), on="query", maintain_order="left").select(*SPAN, *LINK)
    defined = ["text", "long_form"]
    uses = batch.uses.join(_link_definitions(batch.uses.select(defined).unique(), index), defined, how="left")
    # A short form that the document defines holds its place even where its long form has no concept.
    ranked = pl.concat([uses.select(names.columns), names]).sort(
        pl.col("start_char") - pl.col("end_char"), maintain_order=True
    )
    return without_overlaps(ranked).drop_nulls("candidates")


def _link_definitions(pairs: pl.DataFrame, index: NameIndex) -> pl.DataFrame:
    """Link each short form, `text`, as its `long_form` is linked.

    Where the terminology lacks that wording, the short form's own concept will do if its name is mostly the
    same words: "chronic obstructive lung disease (COPD)".
    """
    pairs = pairs.with_row_index("query")
    stems, name_stems = (
        pl.col(name).str.to_lowercase().str.extract_all(r"\w+").list.eval(pl.element().str.head(5))
        for name in ("long_form", "concept_name")
    )
    shared = stems.list.set_intersection(name_stems).list.len() / stems.list.set_union(name_stems).list.len()
    query, found = pl.col("query"), index.lookup(pl.concat([pairs["long_form"], pairs["text"]]))
    of_long_form = found.filter(query < len(pairs))
    of_short_form = found.filter(query >= len(pairs)).with_columns(query - len(pairs))
    of_short_form = of_short_form.join(of_long_form, on="query", how="anti")
    alike = index.describe(of_short_form, "concept_name").join(pairs, on="query").filter(shared > 0.5)
    links = nearest_links(pl.concat([of_long_form, alike.select(of_long_form.columns)]))
    return pairs.join(links, on="query").with_columns(method=pl.lit("definition"))
