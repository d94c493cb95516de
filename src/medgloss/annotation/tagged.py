"""What trained models do to mentions: a tagger's spans, their links, and a linker's learnt wordings."""

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING

import polars as pl

from medgloss.frames import TAGGED
from medgloss.linking.links import KNOWN, LINK
from medgloss.linking.spans import rank_spans
from medgloss.terminology.index import NameIndex
from medgloss.terminology.matching import find_names
from medgloss.terminology.terms import find_terms
from medgloss.text.batch import TextBatch
from medgloss.text.spans import SPAN, apart_from, without_overlaps
from medgloss.text.tokens import with_text

if TYPE_CHECKING:
    from medgloss.linking.learnt import Learnt
    from medgloss.tagging.tagger import Tagger


def tag_spans(batch: TextBatch, taggers: Mapping[str, "Tagger"]) -> pl.DataFrame:
    """The spans that each language's tagger finds in the texts of that language."""
    spans = [
        pl.DataFrame(tagger.tag(batch.strings, batch.in_language(batch.sentences, language).to_arrow()))
        for language, tagger in taggers.items()
    ]
    return pl.concat(spans).cast(TAGGED)


def link_mentions(
    batch: TextBatch,
    mentions: pl.DataFrame,
    tagged: pl.DataFrame | None,
    learnt: "Learnt",
    language: str,
    *,
    threshold: float,
    ignored: Collection[str] = (),
) -> pl.DataFrame:
    """The dictionary's mentions, with the work of one language's tagger and linker on its texts."""
    own = batch.in_language(mentions, language)
    spans = batch.in_language(TAGGED.to_frame() if tagged is None else tagged, language)
    if learnt.wordings:
        found = find_names(batch, find_terms(batch.tokens), learnt.wordings, ignored=ignored, labelled=())[0]
        short = batch.uses[learnt.wordings.lookup(batch.uses["long_form"])["query"]]
        found = pl.concat([found.select(SPAN), short.select(SPAN)]).unique()
        own = _with_wordings(batch, own, batch.in_language(found, language), learnt, threshold=threshold)
    if learnt.supplements:
        own = _supplemented(batch, own, spans, learnt, threshold=threshold)
    else:
        linked = _or_learnt_acronyms(_link_spans(batch, spans, learnt, threshold=threshold), own)
        own = pl.concat([_outside_tagged(own, spans, learnt.index, types=learnt.types), linked])
    return pl.concat([batch.in_language(mentions, language, invert=True), own])


def _supplemented(
    batch: TextBatch, mentions: pl.DataFrame, spans: pl.DataFrame, learnt: "Learnt", *, threshold: float
) -> pl.DataFrame:
    """The dictionary's mentions, and the tagger's spans that touch none of them and are whole words."""
    new = with_text(apart_from(spans, mentions), batch.strings)
    new = new.filter(pl.col("text").str.contains(r"^\w(?s:.*[\w)\]+])?$")).drop("text")
    return pl.concat([mentions, _link_spans(batch, new, learnt, threshold=threshold)])


def _or_learnt_acronyms(linked: pl.DataFrame, mentions: pl.DataFrame) -> pl.DataFrame:
    """A tagged span that the linker leaves open takes the senses that a sense model has for it."""
    open_spans = linked.filter(pl.col("candidates").is_null()).drop(LINK)
    filled = open_spans.join(mentions.filter(method="sense").select(*SPAN, *LINK), on=SPAN)
    return pl.concat([linked.join(filled, on=[*SPAN, "label"], how="anti"), filled.select(linked.columns)])


def _outside_tagged(
    mentions: pl.DataFrame, spans: pl.DataFrame, index: NameIndex, *, types: Mapping[str, Sequence[str]]
) -> pl.DataFrame:
    """The dictionary's mentions that overlap no tagged span and may be of a type with no label."""
    decided = pl.lit(sorted({name for names in types.values() for name in names}), pl.List(pl.String))
    senses = mentions.select(*SPAN, concept="candidates").explode("concept")
    undecided = index.describe(senses, "semantic_types").filter(
        pl.col("semantic_types").fill_null([]).list.set_intersection(decided).list.len() == 0
    )
    return apart_from(mentions.join(undecided, on=SPAN, how="semi"), spans)


def _link_spans(batch: TextBatch, spans: pl.DataFrame, learnt: "Learnt", *, threshold: float) -> pl.DataFrame:
    """A row for each span and concept, within its label's types. A span with no concept keeps one row.

    Of the concepts that share a name, none is taken on a guess: they are left as `candidates` for context.
    """
    allowed = pl.DataFrame(
        {"label": list(learnt.types), "types": [list(names) for names in learnt.types.values()]},
        schema={"label": pl.String, "types": pl.List(pl.String)},
    )
    spans = with_text(spans, batch.strings).join(allowed, on="label", how="left", maintain_order="left")
    ranked = rank_spans(batch, spans.with_columns(pl.col("types").fill_null([])), learnt.linker)
    concept, chosen = pl.col("concept"), pl.col("chosen")
    shared = ranked.filter(
        pl.col("shared") | chosen, pl.col("shared").any().over("query"), chosen.sum().over("query") == 1
    )
    links = (
        ranked.filter(
            chosen, pl.col("method").is_in(KNOWN) | pl.col("shared") | (pl.col("score") >= threshold)
        )
        .join(shared.group_by("query").agg(candidates=concept.sort()), on="query", how="left")
        .with_columns(
            candidates=pl.coalesce("candidates", pl.concat_list(concept)),
            concept=pl.when(~pl.col("guess")).then(concept),
        )
    )
    return (
        spans.rename({"score": "span_score"})
        .with_row_index("query")
        .join(links, on="query", how="left")
        .select(*SPAN, *LINK, "label", "span_score")
    )


def _with_wordings(
    batch: TextBatch, mentions: pl.DataFrame, found: pl.DataFrame, learnt: "Learnt", *, threshold: float
) -> pl.DataFrame:
    """The longest of the mentions and the learnt wordings, with the linker's answer for the wordings."""
    length = pl.col("end_char") - pl.col("start_char")
    kept = without_overlaps(pl.concat([mentions.select(SPAN), found]).unique().sort(-length, *SPAN))
    spans = found.join(kept, on=SPAN, how="semi").sort(SPAN)
    spans = spans.with_columns(label=pl.lit(None, pl.String), score=pl.lit(None, pl.Float32))
    linked = _link_spans(batch, spans, learnt, threshold=threshold).drop_nulls("candidates")
    return pl.concat([mentions.join(kept, on=SPAN, how="semi").join(linked, on=SPAN, how="anti"), linked])
