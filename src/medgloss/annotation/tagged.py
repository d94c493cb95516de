"""A tagger's spans: finding them, linking them, and what they leave to the dictionary."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import polars as pl

from medgloss.frames import TAGGED
from medgloss.linking.learnt import Learnt, wording
from medgloss.linking.links import LINK, LINKS, nearest_links
from medgloss.terminology.index import NameIndex
from medgloss.terminology.terminology import Terminology
from medgloss.text.batch import TextBatch
from medgloss.text.spans import SPAN, without_overlaps
from medgloss.text.tokens import with_text

if TYPE_CHECKING:
    from medgloss.tagging.tagger import Tagger

_LEARNT_SCORE = pl.lit(0.9, pl.Float32)


def tag_spans(batch: TextBatch, taggers: Mapping[str, "Tagger"]) -> pl.DataFrame:
    """The spans that each language's tagger finds in the texts of that language."""
    spans = [
        pl.DataFrame(tagger.tag(batch.strings, batch.in_language(batch.sentences, language).to_arrow()))
        for language, tagger in taggers.items()
    ]
    return pl.concat(spans).cast(TAGGED)


def outside_tagged(
    mentions: pl.DataFrame, spans: pl.DataFrame, index: NameIndex, *, types: Mapping[str, Sequence[str]]
) -> pl.DataFrame:
    """The dictionary's mentions that overlap no tagged span and may be of a type with no label."""
    decided = pl.lit(sorted({name for names in types.values() for name in names}), pl.List(pl.String))
    senses = mentions.select(*SPAN, concept="candidates").explode("concept")
    undecided = index.describe(senses, "semantic_types").filter(
        pl.col("semantic_types").fill_null([]).list.set_intersection(decided).list.len() == 0
    )
    left = mentions.join(undecided, on=SPAN, how="semi")
    ranked = pl.concat([spans.select(SPAN), left], how="diagonal")
    return without_overlaps(ranked).drop_nulls("candidates")


def link_spans(
    batch: TextBatch, spans: pl.DataFrame, terminology: Terminology, learnt: Learnt, *, threshold: float
) -> pl.DataFrame:
    """Link each span within its label's types: by exact name, as in training, by n-grams, or to nothing.

    A short form that the document defines is linked as its long form.
    """
    index, types = terminology.index, learnt.types
    spans = (
        with_text(spans, batch.strings)
        .join(batch.uses.drop("text"), on=SPAN, how="left")
        .with_columns(string=pl.coalesce("long_form", "text"))
    )
    allowed = pl.DataFrame(
        {"label": list(types), "types": [list(names) for names in types.values()]},
        schema={"label": pl.String, "types": pl.List(pl.String)},
    )
    queries = spans.select("string", "label").unique().join(allowed, on="label", how="left")
    queries = queries.with_row_index("query")

    exact = nearest_links(_within_types(index.lookup(queries["string"]), queries, index))
    rest = queries.join(exact, on="query", how="anti")
    trained = rest.with_columns(wording=wording(pl.col("string"))).join(learnt.names, on=["label", "wording"])
    trained = _within_types(trained.select("query", "concept", score=_LEARNT_SCORE), queries, index)
    rest = rest.join(trained, on="query", how="anti")
    similar = terminology.ngrams.similar(rest["string"], at_least=threshold)
    similar = similar.with_columns(query=rest["query"].gather(similar["query"]))
    nearest = (
        _within_types(similar, queries, index)
        .sort("score", "concept", descending=[True, False])
        .unique("query", keep="first")
    )
    single = (
        found.with_columns(candidates=pl.concat_list("concept"), method=pl.lit(method)).select(LINKS.names())
        for method, found in (("learnt", trained), ("ngram", nearest))
    )
    links = pl.concat([exact, *single]).join(queries, on="query")
    by_definition = pl.col("long_form").is_not_null() & pl.col("method").is_not_null()
    return (
        spans.rename({"score": "span_score"})
        .join(links, on=["string", "label"], how="left")
        .with_columns(method=pl.when(by_definition).then(pl.lit("definition")).otherwise("method"))
        .select(*SPAN, *LINK, "label", "span_score")
    )


def _within_types(found: pl.DataFrame, queries: pl.DataFrame, index: NameIndex) -> pl.DataFrame:
    types = pl.col("types")
    fits = (types.list.len() == 0) | (types.list.set_intersection("semantic_types").list.len() > 0)
    typed = index.describe(found, "semantic_types").with_columns(queries["types"].gather(found["query"]))
    return typed.filter(fits).select(found.columns)
