"""Choosing among the concepts that share a name."""

from collections.abc import Collection
from typing import TYPE_CHECKING

import polars as pl

from medgloss.linking.links import LINK, nearest_links
from medgloss.senses.concepts import Glossary
from medgloss.terminology.index import NameIndex
from medgloss.terminology.matching import find_names
from medgloss.terminology.terminology import Terminology
from medgloss.terminology.terms import Terms
from medgloss.text.batch import TextBatch
from medgloss.text.spans import SPAN, apart_from, without_overlaps
from medgloss.text.tokens import with_text

if TYPE_CHECKING:
    from medgloss.senses.model import SenseModel
    from medgloss.senses.spellings import Spellings

# An acronym can have a meaning that training never saw.
_LEARNT_SCORE = 0.8


def learnt_acronyms(
    batch: TextBatch,
    terms: Terms,
    mentions: pl.DataFrame,
    spellings: "Spellings",
    terminology: Terminology,
    ignored: Collection[str],
) -> pl.DataFrame:
    """Mentions of the acronyms that only training knows, where they are undefined and touch no mention."""
    found = find_names(batch, terms, spellings.acronyms, ignored=ignored, labelled=())[0].select(SPAN)
    found = with_text(found, batch.strings)
    senses = spellings.senses(found["text"], terminology.glossary)
    concept = pl.col("concept")
    links = (
        senses.with_columns(concept=terminology.index.rows(senses["concept_id"]))
        .group_by("text")
        .agg(candidates=concept.sort(), concept=pl.when(pl.len() == 1).then(concept.first()), n=pl.len())
        .with_columns(score=(_LEARNT_SCORE / pl.col("n")).cast(pl.Float32), method=pl.lit("sense"))
    )
    taken = pl.concat([mentions.select(SPAN), batch.uses.select(SPAN)])
    free = apart_from(found.join(links, on="text"), taken).sort(
        pl.col("start_char") - pl.col("end_char"), *SPAN
    )
    return without_overlaps(free).select(*SPAN, *LINK)


def with_trained_senses(
    mentions: pl.DataFrame, texts: list[str], model: "SenseModel", index: NameIndex, glossary: Glossary
) -> pl.DataFrame:
    """Add the senses that training saw for a name, unless a definition or a tagger's label narrows it."""
    mentions = with_text(mentions, texts)
    senses = model.spellings.senses(mentions["text"], glossary)
    seen = senses.with_columns(seen=index.rows(senses["concept_id"])).group_by("text").agg("seen")
    is_open = pl.col("seen").is_not_null() & pl.col("label").is_null() & (pl.col("method") != "definition")
    widened = pl.when(is_open).then(pl.col("candidates").list.set_union("seen")).otherwise("candidates")
    return (
        mentions.join(seen, on="text", how="left", maintain_order="left")
        .with_columns(candidates=widened)
        .drop("text", "seen")
    )


def list_candidates(mentions: pl.DataFrame, index: NameIndex) -> pl.DataFrame:
    """A row for each candidate of each mention that has several, all scored alike."""
    count = pl.col("candidates").list.len()
    rows = mentions.filter(count > 1).select(*SPAN, concept="candidates", score=(1 / count).cast(pl.Float32))
    return index.describe(rows.explode("concept"), "concept_id", "concept_name")


def choose_by_document(mentions: pl.DataFrame) -> pl.DataFrame:
    """Give an undecided mention the candidate that its document names without ambiguity, if just one."""
    named = mentions.filter(pl.col("candidates").list.len() == 1).select("doc", "concept").unique()
    evident = (
        mentions.filter(pl.col("concept").is_null())
        .select(*SPAN, evident="candidates")
        .explode("evident")
        .join(named, left_on=["doc", "evident"], right_on=["doc", "concept"])
        .unique(SPAN, keep="none")
    )
    return (
        mentions.join(evident, on=SPAN, how="left")
        .with_columns(
            concept=pl.coalesce("concept", "evident"),
            method=pl.when(pl.col("evident").is_null()).then("method").otherwise(pl.lit("document")),
        )
        .drop("evident")
    )


def score_candidates(
    texts: pl.Series, candidates: pl.DataFrame, model: "SenseModel", glossary: Glossary
) -> pl.DataFrame:
    """The candidates with the model's scores. The best is `chosen`, if it reaches the model's threshold."""
    instances = candidates.group_by(SPAN, maintain_order=True).agg(candidates="concept_id")
    scores = model.score(texts, instances, glossary)
    scores = scores.hstack(instances.select(SPAN)[scores["instance"]])
    # The model also scores senses that a definition or a label has ruled out.
    share = (pl.col("score") / pl.sum("score").over("instance")).fill_nan(0)
    return (
        scores.join(candidates.drop("score"), on=[*SPAN, "concept_id"], maintain_order="left")
        .with_columns(
            share.cast(pl.Float32), chosen=pl.col("instance").is_first_distinct() & (share >= model.threshold)
        )
        .select(*candidates.columns, "chosen")
    )


def choose_by_scores(mentions: pl.DataFrame, scored: pl.DataFrame) -> pl.DataFrame:
    """Give each scored mention its chosen candidate, or no concept."""
    senses = scored.group_by(SPAN).agg(sense=pl.col("concept").filter("chosen").first(), best=pl.max("score"))
    asked = pl.col("best").is_not_null()
    return (
        mentions.join(senses, on=SPAN, how="left")
        .with_columns(
            concept=pl.when(asked).then("sense").otherwise("concept"),
            score=pl.coalesce("best", "score"),
            method=pl.when(asked).then(pl.lit("sense")).otherwise("method"),
        )
        .drop("sense", "best")
    )


def candidate_ids(strings: pl.Series, index: NameIndex) -> pl.Series:
    """For each string, the ids of the concepts that `annotate` would choose among."""
    distinct = strings.unique().to_frame("string").with_row_index("query")
    links = nearest_links(index.lookup(distinct["string"])).select("query", concept="candidates")
    ids = (
        index.describe(links.explode("concept"), "concept_id").group_by("query").agg(candidates="concept_id")
    )
    found = strings.to_frame("string").join(
        distinct.join(ids, on="query"), "string", "left", maintain_order="left"
    )
    return found["candidates"].fill_null([])
