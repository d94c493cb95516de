"""Uses of ambiguous terms in a corpus, some of whose senses a definition or a synonym gives away."""

import polars as pl

from medgloss.annotation.ambiguity import candidate_ids
from medgloss.learning.survey import Survey
from medgloss.senses.cases import term_keys
from medgloss.senses.instances import Examples
from medgloss.senses.rewriting import abbreviate
from medgloss.senses.spellings import Spellings
from medgloss.terminology.terminology import Terminology
from medgloss.text.spans import SPAN
from medgloss.text.tokens import with_text

_LEAST_USES, _MOST_USES, _SYNONYMS_OF_SENSE = 5, 600, 10
_MOST_EXAMPLES = 60_000

_TURN, _IS_AMBIGUOUS = pl.int_range(pl.len()), pl.col("candidates").list.len() > 1


def mine_examples(survey: Survey) -> Examples:
    """One instance for each text and term. Its `origin` is `definition`, `synonym` or else `context`.

    The texts are in a random order, and where there are too many the first are taken.
    """
    texts, mentions, uses = survey.texts, survey.mentions, survey.uses
    free = mentions.join(uses, on=SPAN, how="anti")
    named = pl.concat(
        [
            uses.drop_nulls("concept_id").select(
                *SPAN, "text", gold="concept_id", origin=pl.lit("definition")
            ),
            free.select(*SPAN, "text", gold=pl.lit(None, pl.String), origin=pl.lit("context")),
        ]
    )
    forms = _forms(named["text"].unique(), survey.adopted, survey.terminology)
    rows = (
        named.join(forms.filter(_IS_AMBIGUOUS), on="text")
        .filter(pl.col("gold").is_in(pl.col("candidates")).fill_null(True))
        .sort(SPAN)
        .unique(["doc", "term"], keep="first", maintain_order=True)
        .filter(pl.len().over("term") >= _LEAST_USES, _TURN.over("term") < _MOST_USES)
    )
    synonyms = free.join(forms.filter(~_IS_AMBIGUOUS), on="text", how="semi").drop_nulls("concept_id")
    texts, substituted = _substituted(texts, rows, synonyms)
    # The commonest terms come first, and each keeps all its examples or none.
    rows = (
        pl.concat([rows, substituted.select(rows.columns)])
        .sort(-pl.len().over("term").cast(pl.Int64), "term", *SPAN)
        .with_columns(turn=_TURN)
        .filter(pl.min("turn").over("term") < _MOST_EXAMPLES)
    )
    return Examples(texts, rows.select(*SPAN, "text", "candidates", "origin"), rows["gold"])


def with_labelled(mined: Examples, labelled: Examples) -> Examples:
    """The labelled instances too. They take the place of those mined from the same texts."""
    kept = ~mined.texts.is_in(labelled.texts.implode()).gather(mined.instances["doc"])
    added = with_text(labelled.instances, labelled.texts.to_list())
    added = added.with_columns(pl.col("doc") + len(mined.texts), origin=pl.lit("label"))
    instances = pl.concat([mined.instances.filter(kept), added.select(mined.instances.columns)])
    gold = pl.concat([mined.gold.filter(kept), labelled.gold])
    return Examples(pl.concat([mined.texts, labelled.texts]), instances, gold)


def _forms(written: pl.Series, adopted: Spellings, terminology: Terminology) -> pl.DataFrame:
    """Each `text` with its `term` and its `candidates`."""
    seen = adopted.senses(written, terminology.glossary).group_by("text").agg(seen="concept_id")
    return (
        pl.DataFrame([written, term_keys(written), candidate_ids(written, terminology.index)])
        .join(seen, on="text", how="left")
        .select("text", "term", pl.col("candidates").list.set_union(pl.col("seen").fill_null([])).list.sort())
    )


def _substituted(
    texts: pl.Series, rows: pl.DataFrame, synonyms: pl.DataFrame
) -> tuple[pl.Series, pl.DataFrame]:
    """More texts and rows, in which a term stands in place of an unambiguous name of one of its senses."""
    senses = (
        rows.group_by("text", "term", "candidates")
        .len()
        .with_columns(concept_id="candidates")
        .explode("concept_id")
        .sort("len", "text", descending=True)
        .unique(["term", "concept_id"], keep="first")
    )
    chosen = (
        synonyms.sort(SPAN)
        .group_by("doc", "concept_id", maintain_order=True)
        .agg("start_char", "end_char")
        .filter(_TURN.over("concept_id") < _MOST_USES)
        .join(senses, on="concept_id")
        .join(rows, on=["doc", "term"], how="anti")
        .unique(["doc", "term"], keep="none")
        .sort("doc", "term")
        .filter(_TURN.over("term", "concept_id") < _SYNONYMS_OF_SENSE)
    )
    rewritten = [
        abbreviate(texts[doc], ((start, end, term) for start, end in zip(starts, ends, strict=True)))
        for doc, starts, ends, term in chosen.select(*SPAN, "text").iter_rows()
    ]
    start = pl.Series([starts[0] for _, starts in rewritten], dtype=pl.Int32)
    made = chosen.with_columns(
        doc=(_TURN + len(texts)).cast(pl.Int32),
        start_char=start,
        end_char=pl.col("text").str.len_chars().cast(pl.Int32) + start,
        gold="concept_id",
        origin=pl.lit("synonym"),
    )
    return pl.concat([texts, pl.Series([text for text, _ in rewritten], dtype=pl.String)]), made
