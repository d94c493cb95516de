"""Each mention's section, its flags, and the cues that caused them."""

import numpy as np
import polars as pl

from medgloss.assertion.headings import find_headings
from medgloss.assertion.layout import Layout, Mask
from medgloss.assertion.lexicon import Lexicon, load_lexicon
from medgloss.assertion.options import FLAGS, AssertionOptions
from medgloss.assertion.phrases import spellings
from medgloss.assertion.scope import Scopes, Spans
from medgloss.assertion.sections import sections_of
from medgloss.text.batch import TextBatch
from medgloss.text.spans import SPAN
from medgloss.text.tokens import with_text

ASSERTIONS = pl.Schema({"section": pl.String, **dict.fromkeys(FLAGS, pl.Boolean), "cue": pl.String})
CUE_SEPARATOR = "; "

_FAR = np.iinfo(np.intp).max


def with_assertions(
    mentions: pl.DataFrame,
    batch: TextBatch,
    sections: pl.Series | None = None,
    options: AssertionOptions | None = None,
) -> pl.DataFrame:
    """Add the columns of `ASSERTIONS`. Mentions may come in any order, nest, and share a span.

    `sections` are those that the source gives each text. A mention's `semantic_type` or `label`, if it has
    one, tells a drug from a reaction.
    """
    if mentions.is_empty() or not len(batch.tokens):
        nothing = (
            pl.lit(False if name in FLAGS else None, kind).alias(name) for name, kind in ASSERTIONS.items()
        )
        return mentions.with_columns(nothing)
    lexicon = load_lexicon(options or AssertionOptions())
    ordered = mentions.with_row_index("row").sort(SPAN)
    layout, spelt = Layout(batch), spellings(batch.tokens)
    spans = _as_tokens(ordered, layout)
    scopes = Scopes(layout, spelt, lexicon, spans, _as_tokens(batch.uses, layout))
    kinds = _kinds(ordered, lexicon)
    headings = find_headings(layout, spelt, lexicon, spans.first)
    placed = sections_of(ordered, with_text(headings, batch.strings), sections, lexicon)

    # By flag: the tokens of each mention's nearest cue, and its distance.
    nearest = {flag: np.full((3, len(ordered)), _FAR) for flag in FLAGS}
    exempt = {flag: np.zeros(len(ordered), dtype=np.bool_) for flag in FLAGS}
    for found in scopes.reached():
        flag = str(found.rule.flag)
        if not found.rule.is_cue:
            exempt[flag][found.mention] = True
            continue
        distance = np.maximum(
            spans.first[found.mention] - found.stop, found.first - spans.stop[found.mention]
        )
        for kind in found.rule.spares:
            distance[kinds[kind][found.mention]] = _FAR
        np.minimum.at(nearest[flag][2], found.mention, distance)
        best = (distance == nearest[flag][2][found.mention]) & (distance < _FAR)
        nearest[flag][:2, found.mention[best]] = found.first[best], found.stop[best]

    cues = {}
    for flag, (first, stop, distance) in nearest.items():
        rows = np.flatnonzero(distance < _FAR)
        written = with_text(layout.spans(first[rows], stop[rows]), batch.strings)["text"]
        cue = pl.repeat(None, len(ordered), dtype=pl.String, eager=True).scatter(rows, written)
        cues[flag] = pl.coalesce(
            cue, pl.when(pl.col("implied") == flag, pl.Series(~exempt[flag])).then("heading")
        )
    no_allergen = (
        kinds["problem"]
        | kinds["procedure"]
        | kinds["anatomy"]
        | scopes.naming("reaction") & ~kinds["substance"]
    )
    caused = placed.select("section", **cues).with_columns(
        # "No shadow suspicious for tumour" leaves no doubt.
        uncertain=pl.when(pl.col("negated").is_null()).then("uncertain"),
        allergy=pl.when(pl.Series(~no_allergen)).then("allergy"),
    )
    return mentions.hstack(_summary(caused)[ordered["row"].arg_sort()])


def _as_tokens(spans: pl.DataFrame, layout: Layout) -> Spans:
    """The tokens that each span touches. A tagger's span may start inside one."""
    first = np.maximum(layout.place(spans["doc"], spans["start_char"] + 1) - 1, 0)
    before = (layout.tokens.doc[first] != spans["doc"].to_numpy()) | (
        layout.tokens.end[first] <= spans["start_char"].to_numpy()
    )
    first = np.minimum(first + before, layout.size - 1)
    return Spans(first, np.maximum(layout.place(spans["doc"], spans["end_char"]), first + 1))


def _kinds(mentions: pl.DataFrame, lexicon: Lexicon) -> dict[str, Mask]:
    """Whether each mention is of each kind, as far as the name of its type shows. The first to fit holds."""
    types = [pl.col(name) for name in ("semantic_type", "label") if name in mentions.columns]
    named = mentions.with_columns(type=pl.coalesce(*types, pl.lit("")))["type"]
    distinct = named.unique().to_frame()
    fits = (
        pl.when(pl.col("type").str.contains(f"(?i){words}")).then(pl.lit(kind))
        for kind, words in lexicon.kinds.items()
    )
    kind = named.replace_strict(distinct["type"], distinct.select(pl.coalesce(*fits, pl.lit(""))).to_series())
    return {name: (kind == name).to_numpy() for name in lexicon.kinds}


def _summary(caused: pl.DataFrame) -> pl.DataFrame:
    """Flags in place of their cues, which are joined in one column."""
    rows = caused.select(pl.any_horizontal(pl.col(FLAGS).is_not_null()).arg_true()).to_series()
    written = pl.col(FLAGS).str.to_lowercase().str.replace_all(r"\s+", " ")
    tidy = written.str.replace(r"^[\s:：,，?？=\-–—]*(\w(?:.*[^\s:：,，])?)[\s:：,，]*$", "$1")
    listed = pl.concat_list(tidy).list.drop_nulls().list.unique(maintain_order=True).list.join(CUE_SEPARATOR)
    cue = pl.repeat(None, len(caused), dtype=pl.String, eager=True).scatter(
        rows, caused[rows].select(listed).to_series()
    )
    return caused.select("section", pl.col(FLAGS).is_not_null(), cue=cue)
