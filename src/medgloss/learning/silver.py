"""A tagger's training set from the dictionary's mentions."""

import polars as pl

from medgloss.learning.parts import SIZE
from medgloss.learning.survey import Survey
from medgloss.text.spans import SPAN

LEAST_MENTIONS = 500

_MOST_LABELS = 12
# A label needs this many different names, or the tagger can only learn them by heart.
_LEAST_NAMES = 20
# There is one sentence without a mention for so many names.
_NAMES_A_PLAIN_SENTENCE = 20

_NAME = pl.col("text").str.to_lowercase()


def silver_spans(survey: Survey) -> pl.DataFrame:
    """The linked mentions of the commonest kinds, each with its `label`.

    That is its semantic group, else its semantic type, else the terminology's name.
    """
    types = survey.terminology.scan("semantic_types").select(semantic_type="name", group="semantic_group")
    spans = (
        survey.mentions.drop_nulls("concept_id")
        .join(types.collect().unique("semantic_type", keep="first"), on="semantic_type", how="left")
        .with_columns(label=pl.coalesce("group", "semantic_type", pl.lit(survey.terminology.name)))
    )
    common = (
        spans.group_by("label")
        .agg(n_names=_NAME.n_unique().cast(pl.Int64))
        .filter(pl.col("n_names") >= _LEAST_NAMES)
        .sort(-pl.col("n_names"), "label")
        .head(_MOST_LABELS)
    )
    return spans.join(common, on="label", how="semi").sort(*SPAN, "concept_id")


def unsure_stretches(survey: Survey, spans: pl.DataFrame) -> pl.DataFrame:
    """Ambiguous names, and a long form that only ends in a name, with its short form."""
    long_forms = survey.long_forms.join(spans, on=["doc", "end_char"], how="semi")
    short_forms = survey.uses.join(long_forms, on=["doc", "long_form"], how="semi")
    ambiguous = survey.mentions.filter(pl.col("concept_id").is_null())
    return pl.concat(each.select(SPAN) for each in (long_forms, short_forms, ambiguous))


def most_varied(sentences: pl.DataFrame, spans: pl.DataFrame, characters: int) -> pl.DataFrame:
    """About so much of the sentences. Every name gets its first one before any name gets its second."""
    numbered = sentences.with_row_index("sentence")
    turn = pl.col("turn")
    turns = (
        spans.with_columns(turn=pl.int_range(pl.len()).over(_NAME))
        .join_asof(numbered, on="start_char", by="doc", check_sortedness=False)
        .filter(pl.col("start_char") < pl.col("end_char_right"))
        .group_by("sentence")
        .agg(turn.min())
    )
    n_names = spans.select(_NAME.n_unique()).item()
    plain_turn = pl.int_range(pl.len()).over(turn.is_null()) * _NAMES_A_PLAIN_SENTENCE // n_names
    return (
        numbered.join(turns, on="sentence", how="left", maintain_order="left")
        .sort(turn.fill_null(plain_turn), "sentence")
        .filter(SIZE.cum_sum() - SIZE < characters)
        .select(SPAN)
    )
